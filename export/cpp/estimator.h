// Poses from one image, as the Python package's Estimator finds them. See docs/contract.md.
#pragma once

#include "network.h"

struct Face {
  Box box;
  double score;
  Rotation rotation;
};

// For one thread at a time.
class Estimator {
 public:
  // From the content of two .tflite files. With an empty `detector`, the pose model must carry its own.
  Estimator(std::string pose, std::string detector);

  // Find the faces, largest first. `min_face` is the side in pixels of the smallest to look for, or 0.
  std::vector<Face> Predict(const Image& image, double min_face = 0);
  // One pass of the pose network. If it predicts landmarks, the face's box is the one around them.
  Face Estimate(const Image& image, const Box& box);

 private:
  Face Follow(const Image& image, Box box);

  Network pose_, detector_;
  const std::string output_;
  const int size_;
  const double margin_;
  const bool biwi_plus_;
};
