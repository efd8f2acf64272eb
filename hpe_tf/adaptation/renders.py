"""The labelled faces of an adaptation: the bundled renders, of which some are kept out of training."""

import numpy as np

from hpe_tf.adaptation.evidence import Renders
from hpe_tf.adaptation.imitation import imitate
from hpe_tf.data.backgrounds import background_tiles
from hpe_tf.data.cache import load_crops
from hpe_tf.data.photos import read_photo
from hpe_tf.data.renders import bundled_renders
from hpe_tf.deploy.samples import MIN_VISIBLE
from hpe_tf.geometry.crop import crop
from hpe_tf.runtime.info import ModelInfo
from hpe_tf.training.batches import Stream
from hpe_tf.training.randomness import Random

HELD_OUT = 200
TILES = 3000


def render_streams(size: int, margin: float, tile_size: int, count: int, negative: bool) -> dict[str, Stream]:
    """Return the "source" crops and the "backgrounds" for them, `count` of each a step."""
    crops = load_crops(bundled_renders().subset(slice(HELD_OUT, None)), size, margin)
    if negative:
        rgba = crops["image"] = np.array(crops["image"])
        np.subtract(np.maximum(rgba[..., 3:], rgba[..., :3]), rgba[..., :3], out=rgba[..., :3])
    return {"source": Stream(crops, count), "backgrounds": Stream({"image": background_tiles(TILES, tile_size)}, count)}


def held_out_renders(references: np.ndarray, info: ModelInfo, negative: bool = False) -> Renders:
    """Return the other renders as the pose network's inputs, plain and in the look of (N, size, size, 3) inputs."""
    faces = bundled_renders().subset(slice(HELD_OUT))
    assert faces.visible is not None
    faces = faces.subset(faces.visible >= MIN_VISIBLE)
    assert faces.rotations is not None
    plain = np.array(
        [crop(read_photo(faces, row), box, info.input_size, info.crop_margin) for row, box in enumerate(faces.boxes)]
    )
    references = references[np.linspace(0, len(references) - 1, len(plain), dtype=int)]
    imitated = imitate(np.float32(255 - plain if negative else plain), np.float32(references), Random.at(0))
    return Renders(plain, np.asarray(imitated).astype(np.uint8), faces.rotations)
