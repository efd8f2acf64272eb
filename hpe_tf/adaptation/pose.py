"""Adapting a pose network, on renders that imitate the footage, and on its own averaged answers for the footage."""

import cv2
import keras
import msgspec
import numpy as np
from keras import ops

from hpe_tf.adaptation.imitation import imitate
from hpe_tf.adaptation.renders import render_streams
from hpe_tf.adaptation.survey import CONTEXT
from hpe_tf.runtime.info import ModelInfo
from hpe_tf.training.augment import plain_view
from hpe_tf.training.backend import Tensor
from hpe_tf.training.batches import Stream
from hpe_tf.training.consistency import ConsistencyModel, Exercise
from hpe_tf.training.job import Job
from hpe_tf.training.labelling import Labeller
from hpe_tf.training.losses import Answer
from hpe_tf.training.randomness import Draws, Random
from hpe_tf.training.settings import Augmentation, Consistency, Loss, Training
from hpe_tf.training.trainer import Batch
from hpe_tf.training.views import View

AUGMENTATION = Augmentation(
    colour=0.2, blur=0.1, scale=0.12, translation=0.06, rotation=25.0,
    loose=0.12, miss=0.1, occluder=0.12, light=0.35, sharpen=0.3, noise=0.1,
)  # fmt: skip
SCOUTING = msgspec.structs.replace(AUGMENTATION, loose=0.3, miss=0.35)
"""For a network whose job is to tell a poor detector's faces from its mistakes."""
CONSISTENCY = Consistency(method="teacher", weight=1.0, ramp=0, weighted=False, mixed=True, clip_norm=0.0)
"""Mixed, since BatchNorm on the footage alone would take its mean pose out of the features."""
TRUSTED_SHARE = 0.9
FEWEST_TO_LEARN = 20


class PoseAdapter(ConsistencyModel):
    """A batch also holds "camera", crops whose look the source takes. A "target" must bring a teacher's answers."""

    def objective(self, batch: Batch, random: Random) -> dict[str, Tensor]:
        looks = {"looks": self._references(batch["camera"]["image"], random.fork("camera"))}
        return super().objective({name: stream | looks for name, stream in batch.items()}, random)

    def _labelled_views(
        self, source: dict[str, Tensor], tiles: Tensor, random: Random
    ) -> tuple[Tensor, Answer, Tensor]:
        pixels, truth, is_face = super()._labelled_views(source, tiles, random)
        return imitate(pixels, source["looks"], random.fork("imitate")), truth, is_face

    def _against_teacher(self, target: dict[str, Tensor], tiles: Tensor, random: Random) -> Exercise:
        """Occluders and views without a face come from the footage too, upside down."""
        return super()._against_teacher(target, ops.cast(ops.flip(target["looks"], axis=(1, 2)), "uint8"), random)

    def _references(self, crops: Tensor, random: Random) -> Tensor:
        """They are turned too, or a sensor's stripes would tell the network by how much a view was turned."""
        draws = Draws(random, ops.shape(crops)[0], 8)
        reach = draws.uniform(0.8, 1.15) / self.context
        return plain_view(crops, View(draws.around(0.1, 2), reach, draws.around(12.0), draws.chance(0.5)), self.size)


def scout_job(looks: np.ndarray, negative: bool, network: keras.Model, info: ModelInfo, training: Training) -> Job:
    """Learn from renders alone, in the `looks` of a `Survey`. No face need have been found."""
    opaque = np.array([cv2.cvtColor(look, cv2.COLOR_RGB2RGBA) for look in looks])
    return Job(
        *_trainer_and_streams(opaque, negative, network, info, training, SCOUTING, Loss(squared=False, score=30.0)),
        info,
    )


def pose_job(crops: np.ndarray, negative: bool, network: keras.Model, info: ModelInfo, training: Training) -> Job:
    """Learn from renders in the look of a `Survey`'s crops, and from those crops.

    At each report, the averaged network labels them anew. Those on which it disagrees most with itself sit out.
    """
    trainer, streams = _trainer_and_streams(
        crops, negative, network, info, training, AUGMENTATION, Loss(squared=False, score=15.0)
    )
    teacher = Labeller(trainer.averaged, info.crop_margin, CONTEXT)

    def labelled(step: int) -> dict[str, Stream]:
        labels = teacher(crops)
        faces = np.flatnonzero(labels.pop("logit", np.ones(len(crops))) > 0)
        if len(faces) < FEWEST_TO_LEARN:
            return {}
        rows = faces[np.argsort(labels.pop("scatter")[faces])[: round(TRUSTED_SHARE * len(faces))]]
        arrays = {name: values[rows] for name, values in (labels | {"image": crops}).items()}
        return {"target": Stream(arrays, training.batch_size)}

    return Job(trainer, streams, info, fresh_streams=labelled)


def _trainer_and_streams(
    camera: np.ndarray,
    negative: bool,
    network: keras.Model,
    info: ModelInfo,
    training: Training,
    augmentation: Augmentation,
    loss: Loss,
) -> tuple[PoseAdapter, dict[str, Stream]]:
    size, count = info.input_size, training.batch_size
    streams = render_streams(round(size * CONTEXT), info.crop_margin * CONTEXT, size, count, negative)
    trainer = PoseAdapter(
        network,
        CONSISTENCY,
        augmentation,
        loss,
        margin=info.crop_margin,
        context=CONTEXT,
        average=training.average,
    )
    return trainer, streams | {"camera": Stream({"image": camera}, count)}
