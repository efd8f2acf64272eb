// Resampling that gives the same bytes as the Python package.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "geometry.h"

struct Image {
  Image(int width, int height) : width(width), height(height), rgb(size_t{3} * width * height) {}
  uint8_t* Row(int y) { return rgb.data() + size_t{3} * width * y; }
  const uint8_t* Row(int y) const { return rgb.data() + size_t{3} * width * y; }

  int width, height;
  std::vector<uint8_t> rgb;
};

// Cut a square of `size` pixels, `margin` times the box's longer side, about its centre. Outside the image is black.
Image Crop(const Image& image, const Box& box, int size, double margin);
// OpenCV's bilinear resize, with its fixed-point rounding.
Image Resize(const Image& image, int width, int height);
Image Halve(const Image& image);
