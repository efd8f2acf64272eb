"""Network inputs on which to calibrate and check an export."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hpe_tf.data.backgrounds import background_tiles
from hpe_tf.data.cache import load_crops
from hpe_tf.data.faces import Faces
from hpe_tf.data.readers import read_faces
from hpe_tf.data.renders import bundled_renders
from hpe_tf.errors import HpeError
from hpe_tf.files import replacing
from hpe_tf.geometry.crop import crop
from hpe_tf.runtime.detector import LARGEST_FACE, pyramid, searched
from hpe_tf.runtime.estimator import Estimator
from hpe_tf.runtime.info import ModelInfo
from hpe_tf.runtime.model_file import blamed_on, check_unpacked_size
from hpe_tf.runtime.video import VIDEO_SUFFIXES, Video

COUNT = 400
OWN_SHARE, HIDDEN_SHARE = 0.75, 0.05
MAX_FRAMES = 40
MIN_VISIBLE = 0.3
SCENE_MARGIN = 2
GAINS = 0.5, 1.5
RUN_SAMPLES = "calibration.npz"
"""In a run folder: the `Samples` on which its exports calibrate."""

Images = np.ndarray | Sequence[np.ndarray]
"""(H, W, 3) uint8 RGB images, stacked or in a list. Those for a detector may differ in size."""


@dataclass(frozen=True)
class Samples:
    """A camera's own pixels. They are thinned evenly if there are more than an export needs."""

    crops: Images = ()
    """The pose network's inputs."""
    frames: Images = ()
    """Whole frames, at the size at which the detector searches them."""

    def thinned(self) -> "Samples":
        return Samples(_thinned(self.crops, round(OWN_SHARE * COUNT)), _thinned(self.frames, MAX_FRAMES))

    def save(self, run: Path) -> None:
        """Store them in a run folder, so that its later exports calibrate on them."""
        few = self.thinned()
        with replacing(run / RUN_SAMPLES) as partial:
            np.savez_compressed(partial, *few.frames, crops=np.array(few.crops, np.uint8))

    @classmethod
    def load(cls, run: Path) -> "Samples | None":
        path = run / RUN_SAMPLES
        if not path.is_file():
            return None
        with (
            blamed_on(path, "it is damaged; delete it, or give --calibration"),
            np.load(path, allow_pickle=False) as arrays,
        ):
            check_unpacked_size(arrays.zip)
            return cls(arrays["crops"], [arrays[name] for name in arrays if name != "crops"])


def sample_inputs(
    info: ModelInfo, data: str | Path | Samples | None = None, finder: str | Path = "default"
) -> list[np.ndarray]:
    """Return about COUNT (H, W, 3) uint8 inputs: bundled renders, mixed with those of `data` if it is given.

    Some renders always take part, so that a model calibrated on dim footage does not saturate in daylight. The last
    few show no face. They calibrate the face score, but have no pose on which to check an export.
    If `data` is a video, the pose model `finder` finds its faces.
    """
    if isinstance(data, str | Path) and Path(data).suffix.lower() in VIDEO_SUFFIXES and Path(data).is_file():
        data = _video_samples(Video(data), info, finder)
    random, renders = np.random.default_rng(0), bundled_renders()
    assert renders.visible is not None
    shown = renders.visible >= MIN_VISIBLE
    if isinstance(data, Samples):
        own = _own_inputs(data.thinned(), info)
    else:
        own = [] if data is None else _inputs(read_faces(data), round(OWN_SHARE * COUNT), info, random)
    hidden = _inputs(renders.subset(~shown), round(HIDDEN_SHARE * COUNT), info, random)
    mixed = own + _inputs(renders.subset(shown), COUNT - len(own) - len(hidden), info, random)
    return [mixed[index] for index in random.permutation(len(mixed))] + hidden


def _video_samples(video: Video, info: ModelInfo, finder: str | Path) -> Samples:
    if info.output == "detections":
        return Samples(frames=[frame for frame in map(searched, _spread(video, MAX_FRAMES)) if frame is not None])
    estimator, frames = Estimator(finder), _spread(video, round(OWN_SHARE * COUNT))
    crops = [
        crop(rgb, box, info.input_size, info.crop_margin) for rgb in frames for box in estimator.predict(rgb).boxes
    ]
    if not crops:
        raise HpeError(f"{video.name}: found no face to calibrate on; hpe adapt can teach a model this camera")
    return Samples(crops)


def _spread(video: Video, count: int) -> Iterator[np.ndarray]:
    """Yield up to `count` frames from all over a video, or one a second if it does not state its length."""
    step = math.ceil(video.frames / count or video.fps)
    return (rgb for rgb, _ in itertools.islice(video, 0, step * count, step))


def evenly(images: Images, count: int) -> list[np.ndarray]:
    """Return `count` images from all over a sequence, with repeats if it is shorter."""
    return [images[index] for index in np.linspace(0, len(images) - 1, count, dtype=int)]


def _thinned(images: Images, count: int) -> list[np.ndarray]:
    return evenly(images, min(count, len(images)))


def _own_inputs(samples: Samples, info: ModelInfo) -> list[np.ndarray]:
    detector = info.output == "detections"
    for image in samples.frames if detector else samples.crops:
        size = image.shape[:2] if detector else (info.input_size, info.input_size)
        if (image.dtype, image.shape) != (np.uint8, (*size, 3)):
            raise HpeError(f"calibration needs uint8 images of shape {(*size, 3)}, not {image.dtype} {image.shape}")
    return [pyramid(frame)[0] for frame in samples.frames] if detector else list(samples.crops)


def _inputs(faces: Faces, count: int, info: ModelInfo, random: np.random.Generator) -> list[np.ndarray]:
    faces = faces.subset(np.sort(random.permutation(len(faces))[:count]))
    detector = info.output == "detections"
    size, margin = (SCENE_MARGIN * LARGEST_FACE, SCENE_MARGIN) if detector else (info.input_size, info.crop_margin)
    rgba = load_crops(faces, size, margin)["image"]
    images = _photographed(rgba, random) if faces.kind == "renders" else rgba[..., :3]
    return [pyramid(np.ascontiguousarray(image))[0] for image in images] if detector else list(images)


def _photographed(rgba: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Put backgrounds behind premultiplied renders, and vary the exposure."""
    behind = background_tiles(len(rgba), rgba.shape[1]) * (1 - rgba[..., 3:] / np.float32(255))
    gains = random.uniform(*GAINS, (len(rgba), 1, 1, 1)).astype(np.float32)
    return ((rgba[..., :3] + behind) * gains).clip(0, 255).astype(np.uint8)
