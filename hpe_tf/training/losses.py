"""A pose network's output, and how far two of them lie apart."""

from typing import NamedTuple

from keras import ops

from hpe_tf.errors import HpeError
from hpe_tf.geometry.euler import DEGREES, matrix_to_euler
from hpe_tf.geometry.landmarks import LANDMARK_COUNT
from hpe_tf.geometry.rotations import six_d_to_matrix
from hpe_tf.runtime.info import LANDMARKS, POSE_OUTPUTS, SCORE, SIX_D
from hpe_tf.training.backend import Tensor, mean_over_replicas
from hpe_tf.training.settings import Loss
from hpe_tf.training.views import View


class Answer(NamedTuple):
    """A batch of predictions or labels."""

    pose: Tensor
    """(N, 3) yaw, pitch, roll in the "biwi+" convention, or (N, 3, 3) rotations."""
    landmarks: Tensor | None = None
    logit: Tensor | None = None

    @classmethod
    def from_output(cls, output: Tensor) -> "Answer":
        output = ops.cast(output, "float32")
        kind = POSE_OUTPUTS.get(output.shape[-1])
        if kind is None or len(output.shape) != 2:
            raise HpeError(
                f"a pose network gives 3 angles, a 6D rotation or {SCORE + 1} values, not {output.shape[1:]}"
            )
        if kind == "angles":
            return cls(output)
        rotation = six_d_to_matrix(output[:, SIX_D], ops)
        if kind == "rotation":
            return cls(rotation)
        return cls(rotation, ops.reshape(output[:, LANDMARKS], (-1, LANDMARK_COUNT, 2)), output[:, SCORE])

    @property
    def has_angles(self) -> bool:
        return len(self.pose.shape) == 2

    def angles(self) -> Tensor:
        return self.pose if self.has_angles else matrix_to_euler(self.pose, "biwi+", ops)

    def to_view(self, view: View) -> "Answer":
        pose = view.angles_to_view(self.pose) if self.has_angles else view.rotation_to_view(self.pose)
        return Answer(pose, None if self.landmarks is None else view.landmarks_to_view(self.landmarks), self.logit)

    def to_crop(self, view: View) -> "Answer":
        pose = view.angles_to_crop(self.pose) if self.has_angles else view.rotation_to_crop(self.pose)
        return Answer(pose, None if self.landmarks is None else view.landmarks_to_crop(self.landmarks), self.logit)


def squared_errors(a: Answer, b: Answer) -> Tensor:
    """Return (N, 3) squared differences in degrees², for yaw, pitch and roll.

    Between rotations, they are the parts of the squared chord about the camera's y, x and z axes. Those have no
    gimbal lock, and keep growing up to 180°.
    """
    if a.has_angles or b.has_angles:
        return ops.square(a.angles() - b.angles())
    diagonal = ops.sum(a.pose * b.pose, axis=-1)
    about_axes = 1 + 2 * diagonal - ops.sum(diagonal, axis=-1, keepdims=True)
    return ops.maximum(ops.take(about_axes, [1, 0, 2], axis=1), 0.0) * DEGREES**2


def rarity_weights(angles: Tensor) -> Tensor:
    """Equations 5 and 6: (N, 3) weights of mean one that grow with an angle's distance from the batch's mean.

    The paper prints the exponent without its minus sign.
    """
    angles = ops.stop_gradient(angles)
    squares = ops.square(angles - mean_over_replicas(ops.mean(angles, axis=0)))
    # The small terms give equal weights to a batch of equal angles.
    weights = 1 - ops.exp(-squares / (mean_over_replicas(ops.mean(squares, axis=0)) + 1e-6)) + 1e-6
    return weights / mean_over_replicas(ops.mean(weights, axis=0))


def disagreement(a: Answer, b: Answer, counted: Tensor, settings: Loss, weights: Tensor = 1.0) -> Tensor:
    """Return the mean loss between two answers, over a batch in which only the (N,) `counted` ones add to it."""
    errors = squared_errors(a, b) * weights
    losses = ops.mean(errors, axis=-1) if settings.squared else ops.sqrt(ops.sum(errors, axis=-1) + 0.01)
    losses *= settings.pose
    if a.landmarks is not None and b.landmarks is not None:
        losses += settings.landmarks * ops.mean(ops.abs(a.landmarks - b.landmarks), axis=(1, 2))
    return ops.mean(losses * counted)


def score_loss(answer: Answer, is_face: Tensor, settings: Loss) -> Tensor:
    if answer.logit is None:
        return 0.0
    return settings.score * ops.mean(ops.binary_crossentropy(is_face, answer.logit, from_logits=True))
