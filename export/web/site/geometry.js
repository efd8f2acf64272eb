// Boxes are [x0, y0, x1, y1] in pixels. A rotation is its three columns, and maps head to camera.

const DEGREES = 180 / Math.PI;

export const centre = ([x0, y0, x1, y1]) => [(x0 + x1) / 2, (y0 + y1) / 2];
export const side = ([x0, y0, x1, y1]) => Math.max(x1 - x0, y1 - y0);
export const area = ([x0, y0, x1, y1]) => Math.max(x1 - x0, 0) * Math.max(y1 - y0, 0);
export const shared = (a, b) => area(a.map((value, i) => (i < 2 ? Math.max : Math.min)(value, b[i])));
export const overlap = (a, b) => shared(a, b) / (area(a) + area(b) - shared(a, b));
export const logistic = (logit) => 1 / (1 + Math.exp(-logit));

export function boxAround(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

/** Gram-Schmidt on rough first and second columns. */
export function sixDToRotation(values) {
  const unit = (vector) => vector.map((value) => value / Math.hypot(...vector));
  const x = unit(values.slice(0, 3));
  const along = x[0] * values[3] + x[1] * values[4] + x[2] * values[5];
  const y = unit(x.map((value, i) => values[3 + i] - along * value));
  return [x, y, [x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0]]];
}

/** From yaw, pitch and roll in degrees. The "biwi+" convention gives the transpose. */
export function anglesToRotation(angles, convention) {
  const [sy, sp, sr] = angles.map((angle) => Math.sin(angle / DEGREES));
  const [cy, cp, cr] = angles.map((angle) => Math.cos(angle / DEGREES));
  const rows = [
    [cy * cr, -cy * sr, sy],
    [cp * sr - sp * sy * cr, cp * cr + sp * sy * sr, sp * cy],
    [-sp * sr - cp * sy * cr, cp * sy * sr - sp * cr, cp * cy],
  ];
  return convention === "biwi+" ? rows : rows.map((_, column) => rows.map((row) => row[column]));
}

/** To yaw, pitch and roll in degrees, with rotation = Rx(-pitch) Ry(yaw) Rz(roll). */
export function rotationToAngles([x, y, z]) {
  const yaw = Math.atan2(z[0], Math.hypot(x[0], y[0]));
  const roll = Math.atan2(-y[0], x[0]);
  const [sr, cr] = [Math.sin(roll), Math.cos(roll)];
  const pitch = Math.atan2(-x[2] * sr - y[2] * cr, x[1] * sr + y[1] * cr);
  return [yaw, pitch, roll].map((angle) => angle * DEGREES);
}
