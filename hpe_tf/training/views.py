"""Geometric changes to a batch of crops, and what they do to the labels."""

from typing import NamedTuple

from keras import ops

from hpe_tf.geometry.euler import DEGREES
from hpe_tf.geometry.landmarks import MIRRORED
from hpe_tf.geometry.rotations import MIRROR_SIGNS
from hpe_tf.training.backend import Tensor, computed_once


class View(NamedTuple):
    """A square cut from each crop, then turned, then flipped. Lengths are in the crop's coordinates."""

    centre: Tensor
    """(N, 2)"""
    reach: Tensor
    """(N,) half of the square's side."""
    angle: Tensor
    """(N,) degrees by which the picture turns clockwise."""
    flip: Tensor
    """(N,) 1 where the picture is flipped left to right, else 0."""

    @classmethod
    def upright(cls, centre: Tensor, reach: Tensor) -> "View":
        return cls(centre, reach, ops.zeros_like(reach), ops.zeros_like(reach))

    def points_to_view(self, points: Tensor) -> Tensor:
        """Map (N, K, 2) points from the crop's coordinates to the view's."""
        offsets = (points - self.centre[:, None]) / self.reach[:, None, None]
        x, y = _turn(offsets[..., 0], offsets[..., 1], self.angle[:, None])
        return ops.stack([x * (1 - 2 * self.flip[:, None]), y], axis=-1)

    def to_crop(self, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        """Map (N, K) coordinates from the view to the crop."""
        x, y = _turn(x * (1 - 2 * self.flip[:, None]), y, -self.angle[:, None])
        return x * self.reach[:, None] + self.centre[:, :1], y * self.reach[:, None] + self.centre[:, 1:]

    def landmarks_to_view(self, landmarks: Tensor) -> Tensor:
        """Map (N, 68, 2) landmarks. A flip also swaps left for right."""
        return self.points_to_view(self._swap_sides(landmarks))

    def landmarks_to_crop(self, landmarks: Tensor) -> Tensor:
        return self._swap_sides(ops.stack(self.to_crop(landmarks[..., 0], landmarks[..., 1]), axis=-1))

    def rotation_to_view(self, rotation: Tensor) -> Tensor:
        """Return the (N, 3, 3) poses as the view shows them."""
        return self._mirror(_turn_rotation(rotation, self.angle))

    def rotation_to_crop(self, rotation: Tensor) -> Tensor:
        return _turn_rotation(self._mirror(rotation), -self.angle)

    def angles_to_view(self, angles: Tensor) -> Tensor:
        """Equation 4, for (N, 3) angles in the "biwi+" convention, whose roll is anticlockwise."""
        return (angles - self._roll()) * self._signs()

    def angles_to_crop(self, angles: Tensor) -> Tensor:
        return angles * self._signs() + self._roll()

    def _roll(self) -> Tensor:
        return self.angle[:, None] * ops.convert_to_tensor([0.0, 0.0, 1.0])

    def _signs(self) -> Tensor:
        return 1 - self.flip[:, None] * ops.convert_to_tensor([2.0, 0.0, 2.0])

    def _mirror(self, rotation: Tensor) -> Tensor:
        return ops.where(self.flip[:, None, None] > 0, rotation * MIRROR_SIGNS, rotation)

    def _swap_sides(self, landmarks: Tensor) -> Tensor:
        return ops.where(self.flip[:, None, None] > 0, ops.take(landmarks, MIRRORED, axis=1), landmarks)


def _turn(x: Tensor, y: Tensor, degrees: Tensor) -> tuple[Tensor, Tensor]:
    sine, cosine = computed_once((ops.sin(degrees / DEGREES), ops.cos(degrees / DEGREES)))
    return cosine * x - sine * y, sine * x + cosine * y


def _turn_rotation(rotation: Tensor, degrees: Tensor) -> Tensor:
    """Rz(degrees) times the rotation, written out because a GPU's matrix product rounds to ten bits."""
    return ops.stack([*_turn(rotation[:, 0], rotation[:, 1], degrees[:, None]), rotation[:, 2]], axis=1)


def pixel_centres(size: int) -> Tensor:
    """Return the (size,) coordinates of a crop's rows or columns."""
    return (ops.arange(size, dtype="float32") + 0.5) * (2 / size) - 1


def warp(crops: Tensor, view: View, size: int) -> Tensor:
    """Sample (N, S, S, 4) uint8 crops bilinearly into (N, 4, size, size) values from 0 to 1, and 0 outside the crop.

    The channels come first because all later arithmetic then runs along whole rows.
    """
    source = crops.shape[1]
    # As one word, a pixel takes one look-up instead of four.
    words = ops.reshape(ops.view(crops, "int32"), (-1,))
    first = ops.arange(ops.shape(crops)[0], dtype="int32")[:, None] * source**2
    centres = pixel_centres(size)
    x, y = view.to_crop(ops.tile(centres, size)[None], ops.repeat(centres, size)[None])

    def neighbours(coordinate: Tensor) -> list[tuple[Tensor, Tensor]]:
        position = (coordinate + 1) * (source / 2) - 0.5
        below = ops.floor(position)
        return [
            (
                ops.cast(ops.clip(pixel, 0, source - 1), "int32"),
                ops.where(ops.logical_and(pixel >= 0, pixel < source), 1 - ops.abs(position - pixel), 0.0),
            )
            for pixel in (below, below + 1)
        ]

    shifts = ops.reshape(ops.arange(4, dtype="int32") * 8, (1, 4, 1))
    total, columns = 0.0, neighbours(x)
    for row, row_weight in neighbours(y):
        for column, column_weight in columns:
            word = ops.take(words, first + row * source + column, axis=0)[:, None]
            channels = ops.cast(ops.bitwise_and(ops.right_shift(word, shifts), 255), "float32")
            total += channels * (row_weight * column_weight / 255)[:, None]
    return computed_once(ops.reshape(total, (-1, 4, size, size)))
