"""Scenes for the face detector, put together from cached crops inside the training step.

A scene is a background under a few layers. Each layer is a grid with at most one face a square, so it costs one warp
of the scene's size however many faces it holds.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from keras import ops

from hpe_tf.geometry.boxes import box_around, centre_and_side
from hpe_tf.runtime.detector import CELL
from hpe_tf.training.backend import Tensor, computed_once, fused
from hpe_tf.training.photometry import LUMA, from_tiles, per_sample, photograph
from hpe_tf.training.randomness import Draws, Random
from hpe_tf.training.settings import Augmentation
from hpe_tf.training.views import View, pixel_centres, warp

SCENE = 192
TILES_PER_SIDE = 2
"""One tile would mostly be enlarged, and lack the fine detail that a shrunk photo has."""
CROP_SIZES = {"full": 128, "half": 64}
"""Small faces are warped from halved crops, which keeps them from aliasing."""
CROP_MARGIN = 2.4
CHIP_REACH = 0.54  # where a tight chip ends, in crop coordinates
CUT_LIKE_CHIPS = 0.25  # the share of renders, so that a cut edge does not tell real from rendered
DECOYS = 0.2  # the share of cut-outs filled with background, so that a cut edge does not tell face from background
STEEP_SHARE, STEEP_FACTOR = 0.15, 3
SKIN = np.array([1.25, 0.93, 0.75], np.float32)[:, None, None]


class Layer(NamedTuple):
    crops: str
    grid: int
    sides: tuple[float, float]
    """The range of the faces' sizes in pixels."""
    filled: float
    """The mean share of squares that are used."""
    scatter: float
    """How far from its square's centre a face may lie, in half sides of the square."""


LAYERS = (
    Layer("full", 1, (70, 260), 0.3, 1.0),  # too large to find: their eyes, ears and hair are negatives
    Layer("half", 4, (13, 27), 0.3, 0.55),
    Layer("full", 2, (24, 46), 0.5, 0.6),
    Layer("full", 1, (38, 68), 0.65, 0.95),
)
"""From the back to the front."""
CROPS_PER_SCENE = {name: sum(layer.grid**2 for layer in LAYERS if layer.crops == name) for name in CROP_SIZES}


class Scenes(NamedTuple):
    images: Tensor
    """(N, SCENE, SCENE, 3) raw pixels."""
    boxes: Tensor
    """(N, F, 4) in pixels, for every square of every layer."""
    present: Tensor
    """(N, F) ones where the square holds a face."""
    seen: Tensor
    """(N, F) the share of the face that nothing covers."""


@fused
def compose(faces: Mapping[str, Mapping[str, Tensor]], tiles: Tensor, random: Random, settings: Augmentation) -> Scenes:
    """Make N scenes on N × TILES_PER_SIDE² uint8 RGB `tiles`, whose side is SCENE / TILES_PER_SIDE.

    For each name in CROPS_PER_SCENE, `faces` holds N times that many rows of the crop cache's "image" and "landmarks",
    of "visible", and of "real", which is one for photographs and zero for renders.
    """
    picture = _join(_vary(from_tiles(tiles), Draws(random.fork("tiles"), ops.shape(tiles)[0], 8)), TILES_PER_SIDE)
    draws = Draws(random.fork("scene"), ops.shape(picture)[0], 16)
    filling, density = _neighbours(picture), draws.uniform(0.0, 2.0)
    used = dict.fromkeys(faces, 0)
    boxes, present, visible, covers = [], [], [], []
    for number, layer in enumerate(LAYERS):
        first, used[layer.crops] = used[layer.crops], used[layer.crops] + layer.grid**2
        rows = slice(first, used[layer.crops])
        own = {key: _take(values, CROPS_PER_SCENE[layer.crops], rows) for key, values in faces[layer.crops].items()}
        colour, alpha, box, is_face = _layer(layer, own, filling, density, random.fork(f"layer {number}"), settings)
        picture = colour + (1 - alpha) * picture
        boxes.append(box)
        present.append(is_face)
        visible.append(ops.reshape(own["visible"], (-1, layer.grid**2)))
        covers.append(alpha)
    # The small heads' outlines, on their sides, stand in for hands and other things in front of a face.
    things = ops.swapaxes(covers[1], 2, 3) * per_sample(draws.chance(settings.occluder))
    picture += things * (filling - picture)
    flat = bands(draws, settings.border, SCENE)
    images = photograph(computed_once(picture), random.fork("photograph"), settings)
    images += ops.transpose(flat, (0, 2, 3, 1)) * (per_sample(draws.chance(0.3) * draws.uniform(0, 255)) - images)
    clear = (1 - things) * (1 - flat)
    seen: list[Tensor] = []
    for box, cover, share in reversed(list(zip(boxes, covers, visible, strict=True))):
        seen.insert(0, share * mean_inside(clear, box))
        clear *= 1 - cover
    return Scenes(images, *(ops.concatenate(parts, axis=1) for parts in (boxes, present, seen)))


def _neighbours(pictures: Tensor) -> Tensor:
    """Return another picture of the batch for each. On a CPU, `roll` would be far slower."""
    return ops.flip(pictures, axis=0)


def _take(values: Tensor, per_scene: int, rows: slice) -> Tensor:
    """Keep `rows` of each scene's rows."""
    return ops.reshape(ops.reshape(values, (-1, per_scene, *values.shape[1:]))[:, rows], (-1, *values.shape[1:]))


def _vary(tiles: Tensor, draws: Draws) -> Tensor:
    """Blend, invert and recolour (N, 3, S, S) backgrounds: a network would learn a few hundred pictures by heart."""
    other = ops.swapaxes(_neighbours(tiles), 2, 3)
    by_brightness = ops.clip(8 * (other[:, 1:2] - per_sample(draws.uniform(0.2, 0.8))), 0.0, 1.0)
    share = ops.where(per_sample(draws.chance(0.5)) > 0, by_brightness, per_sample(draws.uniform(0.2, 0.5)))
    tiles += per_sample(draws.chance(0.35)) * share * (other - tiles)
    tiles = ops.where(per_sample(draws.chance(0.1)) > 0, 1 - tiles, tiles)
    tiles = ops.where(per_sample(draws.chance(0.2)) > 0, ops.flip(tiles, axis=1), tiles)
    skin = ops.minimum(ops.sum(tiles * LUMA[:, None, None], axis=1, keepdims=True) * SKIN, 1.0)
    return tiles + per_sample(draws.chance(0.25) * draws.uniform(0.6, 1.0)) * (skin - tiles)


def _layer(
    layer: Layer, faces: Mapping[str, Tensor], filling: Tensor, density: Tensor, random: Random, settings: Augmentation
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return (N, 3, SCENE, SCENE) colour times alpha, that alpha, (N, F, 4) boxes, and (N, F) ones for faces."""
    squares, size = layer.grid**2, SCENE // layer.grid
    draws = Draws(random, ops.shape(faces["real"])[0], 24)
    view = _place(layer, faces["landmarks"], draws, settings)
    shown = ops.cast(draws.uniform() < layer.filled * ops.repeat(density, squares), "float32")
    decoy = draws.chance(DECOYS)
    heads, mask = warp(faces["image"], view, size), _feather(view, size, faces["real"], draws) * per_sample(shown)
    colour, alpha = _expose(heads, draws, settings) * mask, heads[:, 3:] * mask
    colour = _join(colour * per_sample(1 - decoy), layer.grid) + filling * _join(alpha * per_sample(decoy), layer.grid)
    corners = size * np.array([(x, y, x, y) for y in range(layer.grid) for x in range(layer.grid)], np.float32)
    boxes = (box_around(view.points_to_view(faces["landmarks"]), ops) + 1) * (size / 2)
    return (
        colour,
        _join(alpha, layer.grid),
        ops.reshape(boxes, (-1, squares, 4)) + corners,
        ops.reshape(shown * (1 - decoy), (-1, squares)),
    )


def _place(layer: Layer, landmarks: Tensor, draws: Draws, settings: Augmentation) -> View:
    centre, side = centre_and_side(box_around(landmarks, ops), ops)
    smallest, largest = layer.sides
    reach = side * (SCENE / layer.grid / 2) / (smallest * (largest / smallest) ** draws.uniform())
    angle = draws.around(settings.rotation) * (1 + (STEEP_FACTOR - 1) * draws.chance(STEEP_SHARE))
    flip = draws.chance(settings.flip)
    place = draws.around(layer.scatter, 2)
    shifted = ops.concatenate(View(centre, reach, angle, flip).to_crop(place[:, :1], place[:, 1:]), axis=1)
    return computed_once(View(shifted, reach, angle, flip))


def _expose(heads: Tensor, draws: Draws, settings: Augmentation) -> Tensor:
    """Return the colours of (M, 4, S, S) heads, each with its own contrast, tint and brightness."""
    colour, alpha = heads[:, :3], heads[:, 3:]
    gain = draws.uniform(-0.3, 0.15) + draws.chance(settings.dark) * draws.uniform(-1.1, -0.3)
    gain, haze = computed_once((ops.exp(gain[:, None] + draws.around(0.1, 3)), draws.uniform(-0.1, 0.15)))
    colour = (colour + per_sample(haze) * (alpha - colour)) * gain[:, :, None, None]
    return ops.minimum(ops.maximum(colour, 0.0), alpha)


def _feather(view: View, size: int, real: Tensor, draws: Draws) -> Tensor:
    """Return (M, 1, size, size) masks, from a disc to a square and from soft to hard, that end where the crops do."""
    centres = pixel_centres(size)
    x, y = view.to_crop(*computed_once((ops.tile(centres, size)[None], ops.repeat(centres, size)[None])))
    disc, square = ops.sqrt(x * x + y * y) / 1.1, ops.maximum(ops.abs(x), ops.abs(y))
    distance = ops.maximum(square, square + draws.uniform(0.0, 1.0, 1) * (disc - square))
    edge = ops.where(real + draws.chance(CUT_LIKE_CHIPS) > 0, CHIP_REACH, 1.0)[:, None]
    mask = ops.clip((1 - distance / edge) / draws.uniform(0.01, 0.25, 1), 0.0, 1.0)
    return computed_once(ops.reshape(mask, (-1, 1, size, size)))


def _join(squares: Tensor, grid: int) -> Tensor:
    """Lay (N × grid², C, S, S) squares out in rows, as (N, C, SCENE, SCENE)."""
    _, channels, size, _ = squares.shape
    split = ops.reshape(squares, (-1, grid, grid, channels, size, size))
    return ops.reshape(ops.transpose(split, (0, 3, 1, 4, 2, 5)), (-1, channels, SCENE, SCENE))


def bands(draws: Draws, probability: float, size: int) -> Tensor:
    """Return (N, 1, size, size) ones on a flat row and column: an image's end, or a gutter of the pyramid."""

    def band() -> Tensor:
        half_width = draws.chance(probability, 1) * (0.04 + 0.3 * draws.uniform(0.0, 1.0, 1) ** 3)
        return ops.cast(ops.abs(pixel_centres(size) - draws.around(1.0, 1)) < half_width, "float32")

    return ops.maximum(band()[:, None, None, :], band()[:, None, :, None])


def cell_centres(count: int) -> Tensor:
    """Return the pixel coordinates of `count` rows or columns of cells."""
    return (ops.arange(count, dtype="float32") + 0.5) * CELL


def mean_inside(clear: Tensor, boxes: Tensor) -> Tensor:
    """Average (N, 1, S, S) values over each of (N, F, 4) boxes, counting zero outside the scene."""
    count = clear.shape[-1] // CELL
    cells, centres = ops.mean(ops.reshape(clear, (-1, count, CELL, count, CELL)), axis=(2, 4)), cell_centres(count)
    low, high = boxes[..., :2, None], boxes[..., 2:, None]
    shared = ops.minimum(high, centres + CELL / 2) - ops.maximum(low, centres - CELL / 2)
    shares = ops.maximum(shared, 0.0) / (high - low)
    return ops.einsum("nyx,nfx,nfy->nf", cells, shares[:, :, 0], shares[:, :, 1])
