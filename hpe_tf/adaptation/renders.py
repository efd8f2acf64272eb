"""The labelled faces of an adaptation: the bundled renders, of which some are kept out of training."""

import dataclasses
import functools

import numpy as np

from hpe_tf.data.backgrounds import background_tiles
from hpe_tf.data.cache import load_crops
from hpe_tf.data.photos import read_photo
from hpe_tf.data.renders import bundled_renders
from hpe_tf.deploy.samples import MIN_VISIBLE
from hpe_tf.geometry.crop import crop
from hpe_tf.training.batches import Stream

HELD_OUT = 200
TILES = 3000
NEARNESS = np.radians(12.0)  # within which two heads count as pointing the same way
SEEN_SHARE = 0.8
"""The rest of the renders keep their own poses, so that the network does not forget those that the footage lacks."""
MAX_REPEATS = 12


def render_streams(size: int, margin: float, tile_size: int, count: int, negative: bool) -> dict[str, Stream]:
    """Return the "source" crops and the "backgrounds" for them, `count` of each a step."""
    crops = load_crops(bundled_renders().subset(slice(HELD_OUT, None)), size, margin)
    if negative:
        rgba = crops["image"] = np.array(crops["image"])
        np.subtract(np.maximum(rgba[..., 3:], rgba[..., :3]), rgba[..., :3], out=rgba[..., :3])
    return {"source": Stream(crops, count), "backgrounds": Stream({"image": background_tiles(TILES, tile_size)}, count)}


def posed_like(source: Stream, rotations: np.ndarray) -> Stream:
    """Repeat renders until their heads mostly point as those with (N, 3, 3) `rotations` do, or mirrored.

    Where a face is hard to see, a network falls back on the poses that it met most. Renders face every way.
    """
    own, seen = (np.asarray(each)[:, 2] for each in (source.arrays["rotation"], rotations))  # no turn changes this row
    wanted, present = (
        np.exp((own @ others.T - 1) / NEARNESS**2).mean(axis=1) for others in (np.r_[seen, seen * [-1, 1, 1]], own)
    )
    ratios = wanted / present
    repeats = np.minimum(SEEN_SHARE * ratios / ratios.mean() + 1 - SEEN_SHARE, MAX_REPEATS)
    rows = np.repeat(np.arange(len(own)), np.rint(repeats / (1 - SEEN_SHARE)).astype(int))
    return dataclasses.replace(source, rows=rows)


@functools.lru_cache(2)
def held_out_inputs(size: int, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the other renders as (N, size, size, 3) inputs of a pose network, and their (N, 3, 3) rotations."""
    faces = bundled_renders().subset(slice(HELD_OUT))
    assert faces.visible is not None
    faces = faces.subset(faces.visible >= MIN_VISIBLE)
    assert faces.rotations is not None
    inputs = [crop(read_photo(faces, row), box, size, margin) for row, box in enumerate(faces.boxes)]
    return np.array(inputs), faces.rotations
