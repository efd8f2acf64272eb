#include "detector.h"

#include <algorithm>
#include <cmath>

namespace {

constexpr int kStride = 16, kCell = 8, kCellValues = 5, kGutter = 8, kLastLevel = 48;
constexpr double kSmallestFace = 16, kTypicalFace = 32;
constexpr double kDefaultPixels = 1e6, kMaxPixels = 16e6;
constexpr double kMinSideFinest = 14.5, kMinSideCoarser = 20;
constexpr double kSameFace = 0.3;
constexpr size_t kMaxCandidates = 8192;

struct Level {
  Image image;
  int left, top;
};

std::vector<Level> Pyramid(const Image& image, double scale) {
  const int doublings = std::max(std::floor(-std::log2(scale)), 0.0);
  Image first =
      Resize(image, std::lrint(image.width * scale) << doublings, std::lrint(image.height * scale) << doublings);
  for (int i = 0; i < doublings; ++i) first = Halve(first);
  std::vector<Level> levels;
  levels.push_back({std::move(first), 0, 0});
  for (int top = 0; std::min(levels.back().image.width, levels.back().image.height) > kLastLevel;) {
    levels.push_back({Halve(levels.back().image), levels[0].image.width + kGutter, top});
    top += levels.back().image.height + kGutter;
  }
  return levels;
}

Image Mosaic(const std::vector<Level>& levels) {
  int width = 0, height = 0;
  for (const auto& [image, left, top] : levels) {
    width = std::max(width, left + image.width);
    height = std::max(height, top + image.height);
  }
  Image mosaic((width + kStride - 1) / kStride * kStride, (height + kStride - 1) / kStride * kStride);
  for (const auto& [image, left, top] : levels) {
    for (int y = 0; y < image.height; ++y) std::copy(image.Row(y), image.Row(y + 1), mosaic.Row(top + y) + 3 * left);
  }
  return mosaic;
}

// Add the cells of one level that score above a half, with their boxes in the pixels of `image`.
void Collect(const std::vector<float>& maps, int positions_per_row, const Level& level, double min_side,
             const Image& image, std::vector<Proposal>& found) {
  const double zoom_x = double(image.width) / level.image.width, zoom_y = double(image.height) / level.image.height;
  const auto first_cell = [](int pixel) { return (pixel + kCell / 2 - 1) / kCell; };  // with its centre at or past it
  for (int row = first_cell(level.top); row < first_cell(level.top + level.image.height); ++row) {
    for (int column = first_cell(level.left); column < first_cell(level.left + level.image.width); ++column) {
      const int position = row / 2 * positions_per_row + column / 2;
      const float* values = &maps.at((4 * position + row % 2 * 2 + column % 2) * kCellValues);
      if (!(values[0] > 0)) continue;
      const double x = (column + 0.5 + values[1]) * kCell - level.left, y = (row + 0.5 + values[2]) * kCell - level.top;
      const double rx = kTypicalFace / 2 * std::exp(values[3]), ry = kTypicalFace / 2 * std::exp(values[4]);
      const Box box{(x - rx) * zoom_x, (y - ry) * zoom_y, (x + rx) * zoom_x, (y + ry) * zoom_y};
      if (2 * std::max(rx, ry) >= min_side) found.push_back({box, Logistic(values[0])});
    }
  }
}

// Replace each cluster by its score-weighted mean and its best score.
std::vector<Proposal> Merge(std::vector<Proposal> found) {
  std::stable_sort(found.begin(), found.end(), [](auto& a, auto& b) { return a.score > b.score; });
  found.resize(std::min(found.size(), kMaxCandidates));
  std::vector<Proposal> merged;
  while (!found.empty()) {
    std::vector<Proposal> rest;
    Box sum{};
    double total = 0;
    for (const Proposal& other : found) {
      if (&other == &found[0] || Overlap(found[0].box, other.box) > kSameFace) {
        for (int i = 0; i < 4; ++i) sum[i] += other.score * other.score * other.box[i];
        total += other.score * other.score;
      } else {
        rest.push_back(other);
      }
    }
    merged.push_back({{sum[0] / total, sum[1] / total, sum[2] / total, sum[3] / total}, found[0].score});
    found = std::move(rest);
  }
  return merged;
}

}  // namespace

std::vector<Proposal> Detect(Network& detector, const Image& image, double min_face) {
  const double budget = (min_face ? kMaxPixels : kDefaultPixels) / (double(image.width) * image.height);
  const double scale = std::min(min_face ? kSmallestFace / min_face : 1, std::sqrt(budget));
  if (scale * std::min(image.width, image.height) < kCell) return {};
  const std::vector<Level> levels = Pyramid(image, scale);
  const Image mosaic = Mosaic(levels);
  const std::vector<float> maps = detector.Run(mosaic);
  std::vector<Proposal> found;
  for (const Level& level : levels) {
    Collect(maps, mosaic.width / kStride, level, level.left ? kMinSideCoarser : kMinSideFinest, image, found);
  }
  return Merge(std::move(found));
}
