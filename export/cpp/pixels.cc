#include "pixels.h"

#include <algorithm>
#include <cmath>

namespace {

constexpr double kSupersampleAbove[] = {1.5, 4.5};
constexpr int kStrideSteps = 256, kCornerSteps = 16, kResizeSteps = 2048;

// Two neighbouring source indices and their weights.
struct Tap {
  Tap(int first, int length, int low_weight, int high_weight)
      : low(std::clamp(first, 0, length - 1)),
        high(std::clamp(first + 1, 0, length - 1)),
        a(low_weight),
        b(high_weight) {}
  int low, high, a, b;
};

// Weigh two rows along x, then `mix` them with their weights into a byte.
template <typename Mix>
Image Sample(const Image& image, const std::vector<Tap>& xs, const std::vector<Tap>& ys, Mix mix) {
  Image result(xs.size(), ys.size());
  uint8_t* out = result.rgb.data();
  for (const Tap y : ys) {
    const uint8_t *upper = image.Row(y.low), *lower = image.Row(y.high);
    for (const Tap x : xs) {
      for (int channel = 0; channel < 3; ++channel) {
        const int left = 3 * x.low + channel, right = 3 * x.high + channel;
        *out++ = mix(upper[left] * x.a + upper[right] * x.b, y.a, lower[left] * x.a + lower[right] * x.b, y.b);
      }
    }
  }
  return result;
}

std::vector<Tap> CropTaps(int count, int length, double centre, double stride) {
  const double first = std::floor(kCornerSteps * (centre - (stride * (count - 1) + 1) / 2) + 0.5) / kCornerSteps;
  const auto inside = [&](int index) { return index >= 0 && index < length; };
  std::vector<Tap> taps;
  for (int i = 0; i < count; ++i) {
    const double position = std::clamp<double>(first + i * stride, -1, length);
    const int low = std::floor(position), share = (position - low) * kStrideSteps;
    taps.emplace_back(low, length, inside(low) ? kStrideSteps - share : 0, inside(low + 1) ? share : 0);
  }
  return taps;
}

std::vector<Tap> ResizeTaps(int count, int length, bool flat_ends) {
  std::vector<Tap> taps;
  for (int i = 0; i < count; ++i) {
    const float position = (i + 0.5) * (1 / (double(count) / length)) - 0.5;
    const int low = std::floor(position);
    const float share = flat_ends && (low < 0 || low >= length - 1) ? 0 : position - low;
    taps.emplace_back(low, length, std::lrint((1 - share) * kResizeSteps), std::lrint(share * kResizeSteps));
  }
  return taps;
}

}  // namespace

Image Crop(const Image& image, const Box& box, int size, double margin) {
  const double extent = margin * Side(box);
  int count = size;
  for (const double limit : kSupersampleAbove) count <<= extent > size * limit;
  const double stride = std::floor(kStrideSteps * extent / count + 0.5) / kStrideSteps;
  const auto half_to_even = [](int upper, int a, int lower, int b) {
    const int sum = upper * a + lower * b;  // 16 fractional bits
    return (sum + 0x7fff + (sum >> 16 & 1)) >> 16;
  };
  Image square = Sample(image, CropTaps(count, image.width, Centre(box, 0), stride),
                        CropTaps(count, image.height, Centre(box, 1), stride), half_to_even);
  while (square.width > size) square = Halve(square);
  return square;
}

Image Resize(const Image& image, int width, int height) {
  if (width == image.width && height == image.height) return image;
  const auto mix = [](int upper, int a, int lower, int b) {
    return (((upper >> 4) * a >> 16) + ((lower >> 4) * b >> 16) + 2) >> 2;
  };
  return Sample(image, ResizeTaps(width, image.width, true), ResizeTaps(height, image.height, false), mix);
}

Image Halve(const Image& image) {
  if (image.width % 2 || image.height % 2) return Resize(image, image.width / 2, image.height / 2);
  Image result(image.width / 2, image.height / 2);  // what Resize gives for even sides, several times faster
  for (int y = 0; y < result.height; ++y) {
    const uint8_t *upper = image.Row(2 * y), *lower = image.Row(2 * y + 1);
    for (uint8_t *out = result.Row(y), *end = result.Row(y + 1); out < end; upper += 6, lower += 6) {
      for (int i = 0; i < 3; ++i) *out++ = (upper[i] + upper[i + 3] + lower[i] + lower[i + 3] + 2) >> 2;
    }
  }
  return result;
}
