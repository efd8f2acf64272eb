"""Adapting a pose network, on renders that imitate the footage, and on its own averaged answers for the footage."""

import functools
from pathlib import Path
from typing import NamedTuple

import cv2
import keras
import msgspec
import numpy as np
from keras import ops

from hpe_tf.adaptation.flaws import Film, filming
from hpe_tf.adaptation.guide import feature_loss, features
from hpe_tf.adaptation.renders import posed_like, render_streams
from hpe_tf.adaptation.survey import CONTEXT, Survey
from hpe_tf.adaptation.tones import Tones
from hpe_tf.nets.saving import load_network
from hpe_tf.nets.variants import twin
from hpe_tf.runtime.info import ModelInfo
from hpe_tf.training.augment import plain_view
from hpe_tf.training.backend import Tensor
from hpe_tf.training.batches import Stream
from hpe_tf.training.consistency import ConsistencyModel
from hpe_tf.training.job import Job
from hpe_tf.training.labelling import Labeller
from hpe_tf.training.losses import Answer
from hpe_tf.training.randomness import Draws, Random
from hpe_tf.training.settings import Augmentation, Consistency, Loss, Training
from hpe_tf.training.trainer import Batch
from hpe_tf.training.views import View


class Lesson(NamedTuple):
    augmentation: Augmentation
    loss: Loss


LEARNING = Lesson(
    Augmentation(
        colour=0.2, blur=0.1, scale=0.07, translation=0.035, rotation=15.0,
        loose=0.1, miss=0.08, occluder=0.08, light=0.35, sharpen=0.3, noise=0.1,
    ),
    Loss(squared=False, score=15.0),
)  # fmt: skip
SCOUTING = Lesson(
    msgspec.structs.replace(LEARNING.augmentation, scale=0.12, translation=0.06, loose=0.3, miss=0.35),
    Loss(squared=False, score=30.0),
)
"""For a network whose job is to tell a poor detector's faces from its mistakes."""
USUAL_TURN = np.radians(70.0)  # the poses expected until some have been seen
GUIDE_WEIGHT = 200.0
TRUSTED_SHARE = 0.9
FEWEST_TO_LEARN = 20


class PoseAdapter(ConsistencyModel):
    """A batch also holds "camera", crops whose look the source takes. A "target" must bring a teacher's answers.

    `guide` is the network before adapting.
    """

    def __init__(
        self, network: keras.Model, guide: Path, film: Film, lesson: Lesson, margin: float, average: float
    ) -> None:
        consistency = Consistency(method="teacher", weighted=False, clip_norm=0.0)
        super().__init__(network, consistency, *lesson, margin=margin, context=CONTEXT, average=average)
        frozen = twin(network)
        frozen.set_weights(load_network(guide)[0].get_weights())
        frozen.trainable = False
        tapped, guiding = (keras.Model(each.input, [each.output, *features(each)]) for each in (network, frozen))
        # As partial functions they are not tracked, so their weights stay out of the checkpoint.
        self._tapped = functools.partial(tapped, training=True)
        self._guide = functools.partial(guiding, training=False)
        self._film = film

    def objective(self, batch: Batch, random: Random) -> dict[str, Tensor]:
        looks = self._references(batch["camera"]["image"], random.fork("camera"))
        clean, truth, is_face = self._labelled_views(
            batch["source"], batch["backgrounds"]["image"], random.fork("source")
        )
        pixels, count, judge = self._film(clean, looks, random.fork("film")), clean.shape[0], None
        if "target" in batch:
            # Occluders and views without a face come from the footage too, upside down.
            tiles = ops.cast(ops.flip(looks, axis=(1, 2)), "uint8")
            views, judge = self._against_teacher(batch["target"], tiles, random.fork("target"))
            # One batch, since BatchNorm on the footage alone would take its mean pose out of the features.
            pixels = ops.concatenate([pixels, views])
        output, *found = keras.tree.flatten(self._tapped(pixels))
        supervised = self._compare(Answer.from_output(output[:count]), truth, is_face)
        consistency = judge(Answer.from_output(output[count:])) if judge else 0.0
        guided = feature_loss(found, keras.tree.flatten(self._guide(clean))[1:])
        loss = supervised + consistency + GUIDE_WEIGHT * guided
        return {"loss": loss, "supervised": supervised, "consistency": consistency}

    def _references(self, crops: Tensor, random: Random) -> Tensor:
        """They are turned too, or a sensor's stripes would tell the network by how much a view was turned."""
        draws = Draws(random, ops.shape(crops)[0], 8)
        reach = draws.uniform(0.8, 1.15) / self.context
        return plain_view(crops, View(draws.around(0.1, 2), reach, draws.around(12.0), draws.chance(0.5)), self.size)


def scout_job(
    survey: Survey, guide: Path, tones: Tones, network: keras.Model, info: ModelInfo, training: Training
) -> Job:
    """Learn from renders alone, in the survey's looks. No face need have been found."""
    opaque = np.array([cv2.cvtColor(look, cv2.COLOR_RGB2RGBA) for look in survey.looks])
    trainer = PoseAdapter(network, guide, filming(survey.looks, tones), SCOUTING, info.crop_margin, training.average)
    return Job(trainer, _streams(opaque, tones.negative, info, training.batch_size), info)


def pose_job(
    survey: Survey, guide: Path, tones: Tones, network: keras.Model, info: ModelInfo, training: Training
) -> Job:
    """Learn from renders in the look and the poses of the survey's crops, and from those crops.

    At each report, the averaged network labels them anew. Those on which it disagrees most with itself sit out.
    """
    trainer = PoseAdapter(network, guide, filming(survey.inputs, tones), LEARNING, info.crop_margin, training.average)
    streams = _streams(survey.crops, tones.negative, info, training.batch_size)
    teacher = Labeller(trainer.averaged, info.crop_margin, CONTEXT)

    @functools.lru_cache(1)
    def labelled(report: int) -> dict[str, Stream]:
        labels = teacher(survey.crops)
        faces = np.flatnonzero(labels.pop("logit", np.ones(len(survey.crops))) > 0)
        if len(faces) < FEWEST_TO_LEARN:
            return {}
        trusted = faces[np.argsort(labels.pop("scatter")[faces])[: round(TRUSTED_SHARE * len(faces))]]
        return {
            "source": posed_like(streams["source"], labels["rotation"][faces]),
            "target": Stream(labels | {"image": survey.crops}, training.batch_size, rows=trusted),
        }

    return Job(trainer, streams, info, fresh_streams=lambda step: labelled(step // training.report_every))


def _streams(camera: np.ndarray, negative: bool, info: ModelInfo, count: int) -> dict[str, Stream]:
    size = info.input_size
    streams = render_streams(round(size * CONTEXT), info.crop_margin * CONTEXT, size, count, negative)
    rotations = np.asarray(streams["source"].arrays["rotation"])
    source = posed_like(streams["source"], rotations[rotations[:, 2, 2] > np.cos(USUAL_TURN)])
    return streams | {"source": source, "camera": Stream({"image": camera}, count)}
