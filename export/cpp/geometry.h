// Boxes and rotations. The camera frame has x right, y down and z forward.
#pragma once

#include <array>

using Box = std::array<double, 4>;  // x0, y0, x1, y1 in pixels
using Vector = std::array<double, 3>;
using Rotation = std::array<Vector, 3>;  // the columns; it maps head to camera

double Centre(const Box& box, int axis);
double Side(const Box& box);  // the longer one
double Area(const Box& box);
double SharedArea(const Box& a, const Box& b);
double Overlap(const Box& a, const Box& b);  // intersection over union
double Logistic(double logit);

// Gram-Schmidt on six values: rough first and second columns.
Rotation SixDToRotation(const float* values);
// From three values: yaw, pitch and roll in degrees. The "biwi+" convention gives the transpose.
Rotation AnglesToRotation(const float* values, bool biwi_plus);
// To yaw, pitch and roll in degrees, with rotation = Rx(-pitch) Ry(yaw) Rz(roll).
Vector RotationToAngles(const Rotation& rotation);
