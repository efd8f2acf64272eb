"""Network inputs on which to calibrate and check an export."""

from pathlib import Path

import numpy as np

from hpe_tf.data.backgrounds import background_tiles
from hpe_tf.data.cache import load_crops
from hpe_tf.data.faces import Faces
from hpe_tf.data.readers import read_faces
from hpe_tf.data.renders import bundled_renders
from hpe_tf.runtime.detector import LARGEST_FACE, pyramid
from hpe_tf.runtime.info import ModelInfo

COUNT = 400
OWN_SHARE, HIDDEN_SHARE = 0.75, 0.05
MIN_VISIBLE = 0.3
SCENE_MARGIN = 2
GAINS = 0.5, 1.5


def sample_inputs(info: ModelInfo, data: str | Path | None = None) -> np.ndarray:
    """Return about COUNT (N, H, W, 3) uint8 inputs: bundled renders, mixed with faces from `data` if it is given.

    Some renders always take part, so that a model calibrated on dim footage does not saturate in daylight. The last
    few show no face. They calibrate the face score, but have no pose on which to check an export.
    """
    random, renders = np.random.default_rng(0), bundled_renders()
    assert renders.visible is not None
    shown = renders.visible >= MIN_VISIBLE
    own = [] if data is None else list(_inputs(read_faces(data), round(OWN_SHARE * COUNT), info, random))
    hidden = _inputs(renders.subset(~shown), round(HIDDEN_SHARE * COUNT), info, random)
    rendered = _inputs(renders.subset(shown), COUNT - len(own) - len(hidden), info, random)
    return np.concatenate([random.permutation([*own, *rendered]), hidden])


def _inputs(faces: Faces, count: int, info: ModelInfo, random: np.random.Generator) -> np.ndarray:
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
