"""Network inputs on which to calibrate and check an export."""

from pathlib import Path

import numpy as np

from hpe_tf.data.backgrounds import background_tiles
from hpe_tf.data.cache import load_crops
from hpe_tf.data.readers import BUNDLED, read_faces
from hpe_tf.runtime.detector import LARGEST_FACE, pyramid
from hpe_tf.runtime.info import ModelInfo

COUNT = 400
SCENE_MARGIN = 2
GAINS = 0.5, 1.5


def sample_inputs(info: ModelInfo, data: str | Path | None = None) -> np.ndarray:
    """Return about COUNT (N, H, W, 3) uint8 inputs in random order: bundled renders, and faces from `data` if given.

    Some renders always take part, so that a model calibrated on dim footage does not saturate in daylight.
    """
    random = np.random.default_rng(0)
    own = [] if data is None else list(_inputs(data, COUNT * 3 // 4, info, random))
    return random.permutation([*own, *_inputs(BUNDLED, COUNT - len(own), info, random)])


def _inputs(data: str | Path, count: int, info: ModelInfo, random: np.random.Generator) -> np.ndarray:
    faces = read_faces(data)
    faces = faces.subset(np.sort(random.permutation(len(faces))[:count]))
    detector = info.output == "detections"
    size, margin = (SCENE_MARGIN * LARGEST_FACE, SCENE_MARGIN) if detector else (info.input_size, info.crop_margin)
    rgba = load_crops(faces, size, margin)["image"]
    images = _photographed(rgba, random) if faces.kind == "renders" else rgba[..., :3]
    return np.array([pyramid(np.ascontiguousarray(image))[0] for image in images]) if detector else images


def _photographed(rgba: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Put backgrounds behind premultiplied renders, and vary the exposure."""
    behind = background_tiles(len(rgba), rgba.shape[1]) * (1 - rgba[..., 3:] / np.float32(255))
    gains = random.uniform(*GAINS, (len(rgba), 1, 1, 1)).astype(np.float32)
    return ((rgba[..., :3] + behind) * gains).clip(0, 255).astype(np.uint8)
