#include "estimator.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "detector.h"

namespace {

constexpr int kLandmarkCount = 68, kMaxPasses = 3;
constexpr double kMinScore = 0.5, kPriorOdds = 1.0 / 250, kMaxDetectorScore = 0.999;
constexpr double kHopelessScore = 0.05, kRecropError = 0.08;
constexpr double kSameFaceOverlap = 0.4, kPartShare = 0.9;

std::string DetectorFor(const Network& pose, std::string given) {
  if (pose.Info("output") == "detections") throw std::runtime_error("the model is a face detector, not a pose model");
  if (given.empty()) given = pose.Metadata("hpe_tf.detector");
  if (given.empty()) throw std::runtime_error("the model carries no detector; name one with --detector");
  return given;
}

bool Moved(const Box& old, const Box& fitted) {
  const double error = std::max({std::abs(Centre(fitted, 0) - Centre(old, 0)),
                                 std::abs(Centre(fitted, 1) - Centre(old, 1)), std::abs(Side(fitted) - Side(old)) / 2});
  return Side(fitted) >= 1 && error > kRecropError * Side(fitted);
}

double JointScore(double detected, double verified) {
  detected = std::min(detected, kMaxDetectorScore);
  const double face = kPriorOdds * detected * verified;
  return face / (face + (1 - detected) * (1 - verified));
}

// Where several boxes have settled on one face, or on a part of it, keep the one that scores best.
std::vector<Face> Distinct(std::vector<Face> faces) {
  std::stable_sort(faces.begin(), faces.end(), [](auto& a, auto& b) { return a.score > b.score; });
  std::vector<Face> kept;
  for (const Face& face : faces) {
    const auto same = [&a = face.box](const Face& other) {
      const Box& b = other.box;
      return Overlap(a, b) >= kSameFaceOverlap || (Area(a) < Area(b) && SharedArea(a, b) >= kPartShare * Area(a));
    };
    if (std::none_of(kept.begin(), kept.end(), same)) kept.push_back(face);
  }
  return kept;
}

}  // namespace

Estimator::Estimator(std::string pose, std::string detector)
    : pose_(std::move(pose)),
      detector_(DetectorFor(pose_, std::move(detector))),
      output_(pose_.Info("output")),
      size_(std::stoi(pose_.Info("input_size"))),
      margin_(std::stod(pose_.Info("crop_margin"))),
      biwi_plus_(pose_.Info("convention") == "biwi+") {
  if (detector_.Info("output") != "detections") throw std::runtime_error("the detector is a pose model");
}

std::vector<Face> Estimator::Predict(const Image& image, double min_face) {
  std::vector<Face> faces;
  for (const auto& [box, score] : Detect(detector_, image, min_face)) {
    Face face = Follow(image, box);
    face.score = output_ == "face" ? JointScore(score, face.score) : score;
    if (face.score >= kMinScore) faces.push_back(face);
  }
  faces = Distinct(std::move(faces));
  std::stable_sort(faces.begin(), faces.end(), [](auto& a, auto& b) { return Side(a.box) > Side(b.box); });
  return faces;
}

Face Estimator::Estimate(const Image& image, const Box& box) {
  const std::vector<float> output = pose_.Run(Crop(image, box, size_, margin_));
  if (output_ == "angles") return {box, 1, AnglesToRotation(output.data(), biwi_plus_)};
  if (output_ == "rotation") return {box, 1, SixDToRotation(output.data())};
  Box fitted{INFINITY, INFINITY, -INFINITY, -INFINITY};
  for (int i = 0; i < 2 * kLandmarkCount; ++i) {
    const int axis = i % 2;
    const double pixel = Centre(box, axis) + output.at(6 + i) * Side(box) * margin_ / 2;
    fitted[axis] = std::min(fitted[axis], pixel);
    fitted[axis + 2] = std::max(fitted[axis + 2], pixel);
  }
  return {fitted, Logistic(output.back()), SixDToRotation(output.data())};
}

// Fit a rough box to its face. One that was far off is cropped again.
Face Estimator::Follow(const Image& image, Box box) {
  for (int passes = 1;; ++passes) {
    const Face face = Estimate(image, box);
    if (passes == kMaxPasses || !(face.score > kHopelessScore && Moved(box, face.box))) return face;
    box = face.box;
  }
}
