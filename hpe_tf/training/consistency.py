"""Relative pose consistency (Kuhnke and Ostermann, 2023), and its form with a teacher."""

from collections.abc import Callable

import keras
from keras import ops

from hpe_tf.errors import HpeError
from hpe_tf.geometry.boxes import box_around, centre_and_side
from hpe_tf.runtime.info import POSE_OUTPUTS
from hpe_tf.training.augment import augment, plain_view
from hpe_tf.training.backend import Tensor
from hpe_tf.training.losses import Answer, disagreement, rarity_weights, score_loss
from hpe_tf.training.randomness import Draws, Random
from hpe_tf.training.settings import Augmentation, Consistency, Loss
from hpe_tf.training.trainer import Batch, Trainer
from hpe_tf.training.views import View

LEAST_VISIBLE = 0.12  # share of the landmarks
BACK_VIEW = -0.4  # cosine of the angle between the nose and the camera, below which a head shows no face

Exercise = tuple[Tensor, Callable[[Answer], Tensor]]
"""Augmented views of unlabelled faces, and what turns the network's answer for them into a loss."""


class ConsistencyModel(Trainer):
    """Trains any network that maps (N, S, S, 3) raw pixels to a pose, on labelled and unlabelled faces.

    The network returns yaw, pitch and roll in degrees in the "biwi+" convention, a 6D rotation, or the "face" output
    of `ModelInfo`. A batch holds crops from `load_crops` as "source", unlabelled ones as "target" if there are any, and
    as many `background_tiles` under "backgrounds". The crops span `context` times the network's `margin`.
    """

    def __init__(
        self,
        network: keras.Model,
        consistency: Consistency = Consistency(),  # noqa: B008
        augmentation: Augmentation = Augmentation(),  # noqa: B008
        losses: Loss = Loss(),  # noqa: B008
        *,
        margin: float = 1.3,
        context: float = 1.0,
        average: float = 0.0,
        seed: int = 0,
    ) -> None:
        super().__init__(network, ("supervised", "consistency"), average, seed)
        self.consistency, self.augmentation, self.loss_settings = consistency, augmentation, losses
        self.margin, self.context, self.size = margin, context, network.input_shape[1]

    def objective(self, batch: Batch, random: Random) -> dict[str, Tensor]:
        """Equation 2."""
        tiles, consistency = batch["backgrounds"]["image"], 0.0
        pixels, truth, is_face = self._labelled_views(batch["source"], tiles, random.fork("source"))
        if "target" not in batch:
            output = self.network(pixels, training=True)
        else:
            term = self._two_views if self.consistency.method == "two-views" else self._against_teacher
            views, judge = term(batch["target"], ops.flip(tiles, axis=2), random.fork("target"))
            output, unlabelled = self._pass_both(pixels, views)
            consistency = judge(Answer.from_output(unlabelled))
        supervised = self._compare(Answer.from_output(output), truth, is_face)
        ramp = (ops.cast(self.step, "float32") + 1 - self.consistency.start) / max(self.consistency.ramp, 1)
        loss = supervised + self.consistency.weight * ops.clip(ramp, 0.0, 1.0) * consistency
        return {"loss": loss, "supervised": supervised, "consistency": consistency}

    def gradient_limit(self, batch: Batch) -> float:
        return self.consistency.clip_norm if "target" in batch else 0.0

    def _pass_both(self, source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        if self.consistency.mixed:
            both, count = self.network(ops.concatenate([source, target]), training=True), ops.shape(source)[0]
            return both[:count], both[count:]
        # The target goes first, so it meets the running statistics as they were before this step.
        unlabelled = self.network(target, training=self.consistency.target_batchnorm)
        return self.network(source, training=True), unlabelled

    def _labelled_views(
        self, source: dict[str, Tensor], tiles: Tensor, random: Random
    ) -> tuple[Tensor, Answer, Tensor]:
        """Return augmented pixels, their labels, and (N,) ones where they show a face."""
        truth = Answer(source["rotation"], source.get("landmarks"))
        pixels, view, is_face = self._augment(source["image"], tiles, random, roll=truth.angles()[:, 2])
        # Euler angles jump by 180° as a head turns past its profile.
        gives_angles = POSE_OUTPUTS.get(self.network.output_shape[-1]) == "angles"
        is_face *= ops.cast(truth.pose[:, 2, 2] > (0.0 if gives_angles else BACK_VIEW), "float32")
        if "visible" in source:
            is_face *= ops.cast(source["visible"] >= LEAST_VISIBLE, "float32")
        return pixels, truth.to_view(view), is_face

    def _two_views(self, target: dict[str, Tensor], tiles: Tensor, random: Random) -> Exercise:
        """Equations 3 and 4, with both views mapped back to the crop, and gradients through both."""
        pixels, view, present = self._augment(ops.repeat(target["image"], 2, 0), ops.repeat(tiles, 2, 0), random)

        def judge(answer: Answer) -> Tensor:
            both = answer.to_crop(view)
            a, b = (Answer(*(None if part is None else part[first::2] for part in both)) for first in (0, 1))
            weights = rarity_weights((a.angles() + b.angles()) / 2) if self.consistency.weighted else 1.0
            return disagreement(a, b, present[::2] * present[1::2], self.loss_settings, weights)

        return pixels, judge

    def _against_teacher(self, target: dict[str, Tensor], tiles: Tensor, random: Random) -> Exercise:
        """The teacher is the averaged network, unless the batch brings a teacher's answers with it."""
        crops = target["image"]
        if "rotation" in target:
            teacher = Answer(target["rotation"], target.get("landmarks"))
        else:
            flip = Draws(random.fork("teacher"), ops.shape(crops)[0], 1).chance(self.augmentation.flip)
            teacher = self._ask_teacher(crops, self._centred(crops)._replace(flip=flip))
            if teacher.landmarks is not None:  # the boxes of unlabelled faces are rough, so it looks again
                teacher = self._ask_teacher(crops, self._around(crops, teacher)._replace(flip=flip))
        around = self._around(crops, teacher)
        pixels, view, present = self._augment(crops, tiles, random, around=around)
        weights = rarity_weights(teacher.angles()) if self.consistency.weighted else 1.0
        return pixels, lambda answer: self._compare(answer, teacher.to_view(view), present, weights)

    def _ask_teacher(self, crops: Tensor, view: View) -> Answer:
        output = self.averaged(plain_view(crops, view, self.size), training=False)
        return Answer.from_output(ops.stop_gradient(output)).to_crop(view)

    def _around(self, crops: Tensor, answer: Answer) -> View:
        if answer.landmarks is None:
            return self._centred(crops)
        return view_of_landmarks(answer.landmarks, self.margin, self.context)

    def _compare(self, answer: Answer, truth: Answer, is_face: Tensor, weights: Tensor = 1.0) -> Tensor:
        settings = self.loss_settings
        return disagreement(answer, truth, is_face, settings, weights) + score_loss(answer, is_face, settings)

    def _centred(self, crops: Tensor) -> View:
        count = ops.shape(crops)[0]
        return View.upright(ops.zeros((count, 2)), ops.ones((count,)) / self.context)

    def _augment(
        self, crops: Tensor, tiles: Tensor, random: Random, around: View | None = None, roll: Tensor = None
    ) -> tuple[Tensor, View, Tensor]:
        if tiles.shape[1] != self.size:
            raise HpeError(f"the background tiles are {tiles.shape[1]} px, and the network takes {self.size} px")
        around = self._centred(crops) if around is None else around
        return augment(
            crops, tiles, around, around.angle if roll is None else roll, random, self.augmentation, self.size
        )


def view_of_landmarks(landmarks: Tensor, margin: float, context: float) -> View:
    """Return the crop that inference would make for (N, 68, 2) predicted landmarks, kept near the given box's."""
    centre, side = centre_and_side(box_around(landmarks, ops), ops)
    return View.upright(
        ops.clip(centre, -0.7 / context, 0.7 / context), ops.clip(side * margin / 2, 0.5 / context, 1.5 / context)
    )
