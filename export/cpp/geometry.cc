#include "geometry.h"

#include <algorithm>
#include <cmath>

namespace {

constexpr double kDegrees = 180 / M_PI;

Vector Unit(const Vector& v) {
  const double length = std::hypot(v[0], v[1], v[2]);
  return {v[0] / length, v[1] / length, v[2] / length};
}

}  // namespace

double Centre(const Box& box, int axis) { return (box[axis] + box[axis + 2]) / 2; }
double Side(const Box& box) { return std::max(box[2] - box[0], box[3] - box[1]); }
double Area(const Box& box) { return std::max(box[2] - box[0], 0.0) * std::max(box[3] - box[1], 0.0); }
double Overlap(const Box& a, const Box& b) { return SharedArea(a, b) / (Area(a) + Area(b) - SharedArea(a, b)); }
double Logistic(double logit) { return 1 / (1 + std::exp(-logit)); }

double SharedArea(const Box& a, const Box& b) {
  return Area({std::max(a[0], b[0]), std::max(a[1], b[1]), std::min(a[2], b[2]), std::min(a[3], b[3])});
}

Rotation SixDToRotation(const float* values) {
  const Vector x = Unit({values[0], values[1], values[2]});
  const double along = x[0] * values[3] + x[1] * values[4] + x[2] * values[5];
  const Vector y = Unit({values[3] - along * x[0], values[4] - along * x[1], values[5] - along * x[2]});
  return {x, y, {x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0]}};
}

Rotation AnglesToRotation(const float* values, bool biwi_plus) {
  const double yaw = values[0] / kDegrees, pitch = values[1] / kDegrees, roll = values[2] / kDegrees;
  const double sy = std::sin(yaw), sp = std::sin(pitch), sr = std::sin(roll);
  const double cy = std::cos(yaw), cp = std::cos(pitch), cr = std::cos(roll);
  const Vector a{cy * cr, -cy * sr, sy};
  const Vector b{cp * sr - sp * sy * cr, cp * cr + sp * sy * sr, sp * cy};
  const Vector c{-sp * sr - cp * sy * cr, cp * sy * sr - sp * cr, cp * cy};
  return biwi_plus ? Rotation{a, b, c} : Rotation{{{a[0], b[0], c[0]}, {a[1], b[1], c[1]}, {a[2], b[2], c[2]}}};
}

Vector RotationToAngles(const Rotation& rotation) {
  const auto& [x, y, z] = rotation;
  const double yaw = std::atan2(z[0], std::hypot(x[0], y[0])), roll = std::atan2(-y[0], x[0]);
  const double sr = std::sin(roll), cr = std::cos(roll);
  const double pitch = std::atan2(-x[2] * sr - y[2] * cr, x[1] * sr + y[1] * cr);
  return {yaw * kDegrees, pitch * kDegrees, roll * kDegrees};
}
