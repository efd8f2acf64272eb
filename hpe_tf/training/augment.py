"""Random views of a batch of crops, made inside the training step."""

import math

from keras import ops

from hpe_tf.training.backend import Tensor, fused
from hpe_tf.training.photometry import from_tiles, mean_colour, per_sample, photograph
from hpe_tf.training.randomness import Draws, Random
from hpe_tf.training.settings import Augmentation
from hpe_tf.training.views import View, pixel_centres, warp

ROLL_LIMIT = 89.0
LOOSE_SHIFT = 0.4
LOOSE_LOG_SCALES = math.log(0.7), math.log(1.6)


@fused
def augment(
    crops: Tensor, tiles: Tensor, around: View, roll: Tensor, random: Random, settings: Augmentation, size: int
) -> tuple[Tensor, View, Tensor]:
    """Return (N, size, size, 3) raw pixels, the views that they show, and (N,) ones where the face is in view.

    `crops` are as the crop cache holds them, `tiles` are (N, size, size, 3) uint8 backgrounds, `around` is the view
    without augmentation, and `roll` is the (N,) known roll in the "biwi+" convention, or zeros.
    """
    draws = Draws(random.fork("view"), ops.shape(crops)[0])
    view = _jitter(around, roll, draws, settings)
    miss, kind = draws.chance(settings.miss), draws.uniform()
    if settings.miss:
        view = _look_away(view, miss * ops.cast(kind < 0.15, "float32"), miss * ops.cast(kind > 0.85, "float32"), draws)
    removed = miss * ops.cast(ops.abs(kind - 0.5) <= 0.35, "float32")
    heads = warp(crops, view, size) * per_sample(1 - removed)
    picture = _compose(heads, from_tiles(tiles), view, 1 - miss, draws, settings)
    return photograph(picture, random.fork("photograph"), settings), view, 1 - miss


@fused
def plain_view(crops: Tensor, view: View, size: int) -> Tensor:
    """Return (N, size, size, 3) raw pixels as inference would see them."""
    return ops.transpose(warp(crops, view, size)[:, :3], (0, 2, 3, 1)) * 255


def _jitter(around: View, roll: Tensor, draws: Draws, settings: Augmentation) -> View:
    loose = draws.chance(settings.loose)
    scale = ops.where(loose > 0, ops.exp(draws.uniform(*LOOSE_LOG_SCALES)), 1 + draws.around(settings.scale))
    shift = draws.around(1.0, 2) * ops.where(loose > 0, LOOSE_SHIFT, 2 * settings.translation)[:, None]
    angle = draws.around(settings.rotation)
    angle = ops.where(ops.abs(roll - angle) > ROLL_LIMIT, -angle, angle)
    return View(around.centre + shift * around.reach[:, None], around.reach * scale, angle, draws.chance(settings.flip))


def _look_away(view: View, aside: Tensor, closer: Tensor, draws: Draws) -> View:
    """Move some views beside the face, and others into a small part of it: what a detector's mistakes look like."""
    direction = draws.around(math.pi)
    distance = aside * draws.uniform(1.3, 1.8) + closer * draws.uniform(0.2, 0.8)
    shift = ops.stack([ops.cos(direction), ops.sin(direction)], axis=-1) * (distance * view.reach)[:, None]
    return view._replace(centre=view.centre + shift, reach=view.reach * (1 - closer * draws.uniform(0.6, 0.8)))


def _over(layer: Tensor, below: Tensor) -> Tensor:
    return layer[:, :3] + (1 - layer[:, 3:]) * below


def _compose(heads: Tensor, tiles: Tensor, view: View, present: Tensor, draws: Draws, settings: Augmentation) -> Tensor:
    """Put (N, 4, S, S) heads among other things. Those come from each sample's neighbours in the batch."""
    size = heads.shape[-1]
    centres = pixel_centres(size)
    x, y = centres[None, None, None, :], centres[None, None, :, None]
    picture, other_tiles = tiles, ops.roll(tiles, 1, axis=0)
    if settings.bystander:
        halves = ops.roll(ops.roll(heads, 1, axis=0), size // 2, axis=3)
        one_side = ops.clip(8 * x * per_sample(ops.sign(draws.around(1.0))), 0.0, 1.0)
        picture = _over(halves * one_side * per_sample(draws.chance(settings.bystander) * present), picture)
    picture = _over(heads, picture)
    if settings.occluder:
        along, across = _axes(
            x - per_sample(draws.around(0.9)), y - per_sample(draws.uniform(-0.9, 1.1)), draws.around(3.2)
        )
        along, across = along / per_sample(draws.uniform(0.15, 0.9)), across / per_sample(draws.uniform(0.05, 0.45))
        # A rounded rectangle, with an edge made ragged by the texture.
        distance = ops.square(along * along) + ops.square(across * across) + other_tiles[:, 1:2] - 0.5
        cover = ops.clip(3 * (1 - distance), 0.0, 1.0) * per_sample(draws.chance(settings.occluder))
        middle = slice(size * 3 // 8, size * 5 // 8)
        skin = mean_colour(picture[:, :, middle, middle])[:, :, None, None] * (0.7 + 0.7 * other_tiles[:, :1])
        picture += cover * (ops.where(per_sample(draws.chance(0.35)) > 0, skin, other_tiles) - picture)
    if settings.border:
        along, across = _axes(x, y, view.angle * (1 - 2 * view.flip) * (math.pi / 180))
        left, right, top, bottom = (per_sample(draws.uniform(0.7, 1.4)) for _ in range(4))
        beyond = ops.maximum(ops.maximum(-along - left, along - right), ops.maximum(-across - top, across - bottom))
        outside = ops.clip(beyond * (size / 2), 0.0, 1.0) * per_sample(draws.chance(settings.border))
        picture += outside * (other_tiles * per_sample(draws.chance(0.5)) - picture)
    return picture


def _axes(x: Tensor, y: Tensor, radians: Tensor) -> tuple[Tensor, Tensor]:
    sine, cosine = per_sample(ops.sin(radians)), per_sample(ops.cos(radians))
    return cosine * x + sine * y, cosine * y - sine * x
