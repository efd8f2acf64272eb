"""Adapting the face detector, on renders that imitate the footage, and on the footage's faces once some are found."""

import math

import keras
import numpy as np
from keras import ops

from hpe_tf.adaptation.flaws import Film, filming
from hpe_tf.adaptation.renders import render_streams
from hpe_tf.adaptation.tones import Tones
from hpe_tf.adaptation.windows import WINDOW, Scene
from hpe_tf.geometry.boxes import box_around
from hpe_tf.runtime.detector import LARGEST_FACE, SMALLEST_FACE
from hpe_tf.runtime.info import ModelInfo
from hpe_tf.training.augment import augment
from hpe_tf.training.backend import Tensor
from hpe_tf.training.batches import Stream
from hpe_tf.training.detection import DetectionModel, clearly_seen
from hpe_tf.training.job import Job
from hpe_tf.training.randomness import Draws, Random
from hpe_tf.training.scenes import CROP_MARGIN, Scenes, bands, mean_inside
from hpe_tf.training.settings import Augmentation, Training
from hpe_tf.training.trainer import Batch
from hpe_tf.training.views import View

AUGMENTATION = Augmentation(colour=0.3, blur=0.0, scale=0.0, translation=0.22, rotation=25.0, occluder=0.1, light=0.4)
CLOSE_SHARE = 0.12  # views of a face too large to find, whose eyes and ears are negatives
CLOSE_SIDES = 1.5 * LARGEST_FACE, 3.0 * LARGEST_FACE
GUTTER_SHARE = 0.2


class DetectorAdapter(DetectionModel):
    """Puts each render of "source" on one of "backgrounds", in a look from "camera". "target" holds real scenes."""

    def __init__(self, network: keras.Model, film: Film, average: float) -> None:
        super().__init__(network, AUGMENTATION, average)
        self._film = film

    def scenes(self, batch: Batch, random: Random) -> Scenes:
        rendered = self._rendered(batch, random)
        if "target" not in batch:
            return rendered
        images, boxes, present, sure = (batch["target"][name] for name in Scene._fields)
        images = ops.cast(images, "float32")
        real = Scenes(images, boxes, present, sure * mean_inside(ops.ones_like(images[:, None, ..., 0]), boxes))
        spare = boxes.shape[1] - 1
        rendered = rendered._replace(
            boxes=ops.repeat(rendered.boxes, 1 + spare, axis=1),
            present=ops.pad(rendered.present, [(0, 0), (0, spare)]),
            seen=ops.repeat(rendered.seen, 1 + spare, axis=1),
        )
        return Scenes(*map(ops.concatenate, map(list, zip(rendered, real, strict=True))))

    def _rendered(self, batch: Batch, random: Random) -> Scenes:
        source, tiles = batch["source"], batch["backgrounds"]["image"]
        draws = Draws(random.fork("size"), ops.shape(tiles)[0], 12)
        side: Tensor = ops.exp(draws.uniform(math.log(SMALLEST_FACE + 2), math.log(LARGEST_FACE)))
        side = ops.where(draws.chance(CLOSE_SHARE) > 0, draws.uniform(*CLOSE_SIDES), side)
        around = View.upright(ops.zeros((tiles.shape[0], 2)), WINDOW / (CROP_MARGIN * side))
        pixels, view, present = augment(source["image"], tiles, around, around.angle, random, self.augmentation, WINDOW)
        pixels = self._film(pixels, ops.cast(batch["camera"]["image"], "float32"), random.fork("film"))
        shown = 1 - bands(draws, GUTTER_SHARE, WINDOW)  # the pyramid's gutters are black, whatever the camera
        boxes = (box_around(view.points_to_view(source["landmarks"]), ops)[:, None] + 1) * (WINDOW / 2)
        seen = source["visible"][:, None] * mean_inside(shown, boxes)
        return Scenes(pixels * ops.transpose(shown, (0, 2, 3, 1)), boxes, present[:, None], seen)


def detector_job(
    looks: np.ndarray,
    scenes: dict[str, np.ndarray],
    tones: Tones,
    network: keras.Model,
    info: ModelInfo,
    training: Training,
) -> Job:
    """`looks` and `scenes` are a `Survey`'s."""
    count = training.batch_size // 2 if scenes else training.batch_size
    streams = render_streams(WINDOW, CROP_MARGIN, WINDOW, count, tones.negative)
    crops = dict(streams["source"].arrays)
    streams |= {"source": Stream(crops | {"visible": clearly_seen(crops)}, count)}
    streams |= {"camera": Stream({"image": looks}, count)}
    if scenes:
        streams["target"] = Stream(scenes, training.batch_size)
    return Job(DetectorAdapter(network, filming(looks, tones), training.average), streams, info)
