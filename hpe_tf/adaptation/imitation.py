"""Making clean pictures look as if the user's camera had taken them, with no model of any particular camera.

Each picture takes a reference's colours. Then their spectra are compared. Where the reference has less power, the
camera has blurred, and the picture is damped to match. Where it has more, the camera has added something, such as
noise, bands or glare, and that part of the reference is laid over the picture.
"""

import numpy as np
from keras import ops

from hpe_tf.training.backend import Tensor, fused
from hpe_tf.training.photometry import per_sample
from hpe_tf.training.randomness import Draws, Random

OPPONENTS = (np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])).astype(np.float32)
"""Orthonormal axes of brightness, red against blue, and purple against green."""
POOL = 8  # colours are measured on squares of this side, in which noise averages out
TONES, LEAST_TONE_STEP = 6, 3.0
SPECTRUM_SMOOTHING = 1.5  # in frequencies
TINY = 1e-3


@fused
def imitate(pictures: Tensor, references: Tensor, random: Random) -> Tensor:
    """Give each of (N, S, S, 3) raw pixels the look of one of as many references."""
    draws = Draws(random, ops.shape(pictures)[0], 16)
    own, seen = _opponents(pictures), _opponents(_disguised(references))
    own = _match_spectrum(_match_colours(own, seen, draws), seen, draws)
    return ops.transpose(ops.round(ops.clip(_mix(own, OPPONENTS.T), 0.0, 255.0)), (0, 2, 3, 1))


def _disguised(references: Tensor) -> Tensor:
    """Keep what leaks through of a reference's face from being mistaken for the picture's.

    Half are turned upside down. Some flaws look different that way up, so the others are cut into swapped quarters.
    """
    middle = references.shape[1] // 2
    quartered = ops.roll(references[1::2], (middle, middle), axis=(1, 2))
    return ops.concatenate([ops.flip(references[::2], axis=(1, 2)), quartered])


def _opponents(pixels: Tensor) -> Tensor:
    return _mix(ops.transpose(pixels, (0, 3, 1, 2)), OPPONENTS)


def _mix(planes: Tensor, matrix: np.ndarray) -> Tensor:
    return sum(matrix[:, channel, None, None] * planes[:, channel, None] for channel in range(3))


def _mean(planes: Tensor) -> Tensor:
    return ops.mean(planes, axis=(2, 3), keepdims=True)


def _pooled(planes: Tensor) -> Tensor:
    cells = planes.shape[-1] // POOL
    whole = planes[..., : cells * POOL, : cells * POOL]
    return ops.mean(ops.reshape(whole, (-1, 3, cells, POOL, cells, POOL)), axis=(3, 5))


def _colour_statistics(pooled: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return the mean, the deviation of brightness, each channel's slope against it, and what deviation is left."""
    mean = _mean(pooled)
    centred = pooled - mean
    variance = _mean(ops.square(centred[:, :1])) + TINY
    slopes = _mean(centred * centred[:, :1]) / variance
    return mean, ops.sqrt(variance), slopes, ops.sqrt(_mean(ops.square(centred - slopes * centred[:, :1])))


def _palette(pooled: Tensor) -> list[Tensor]:
    """Return the (N, 3, 1, 1) mean colours of TONES equal parts of each picture, from its darkest to its brightest."""
    cells = ops.reshape(pooled, (-1, 3, pooled.shape[-1] ** 2))
    ordered = ops.take_along_axis(cells, ops.argsort(cells[:, :1], axis=-1), axis=-1)
    parts = np.array_split(np.arange(cells.shape[-1]), min(TONES, cells.shape[-1]))
    return [_mean(ordered[..., part[0] : part[-1] + 1, None]) for part in parts]


def _toned(brightness: Tensor, own: list[Tensor], seen: list[Tensor]) -> Tensor:
    """Map one palette's brightness to the other's colours, piece by piece. That follows clipping and false colours."""
    result = seen[0]
    for piece in range(len(own) - 1):
        low, high = own[piece][:, :1], own[piece + 1][:, :1]
        along = (brightness - low) / (high - low + LEAST_TONE_STEP)
        along = ops.clip(along, -1.0 if piece == 0 else 0.0, 2.0 if piece == len(own) - 2 else 1.0)
        result += along * (seen[piece + 1] - seen[piece])
    return result


def _match_colours(own: Tensor, seen: Tensor, draws: Draws) -> Tensor:
    own_pooled, pooled = _pooled(own), _pooled(seen)
    own_mean, own_deviation, own_slopes, own_rest = _colour_statistics(own_pooled)
    mean, deviation, slopes, rest = _colour_statistics(pooled)
    centred = own - own_mean
    contrast, bent = per_sample(ops.exp(draws.uniform(-0.3, 0.1))), per_sample(draws.uniform(0.3, 1.0))
    straight = slopes * centred[:, :1] * deviation / own_deviation
    curved = _toned(own[:, :1], _palette(own_pooled), _palette(pooled)) - mean
    colour = (centred - own_slopes * centred[:, :1]) * rest / (own_rest + 1)
    return mean + contrast * (straight + bent * (curved - straight) + colour)


def _match_spectrum(own: Tensor, seen: Tensor, draws: Draws) -> Tensor:
    size = own.shape[-1]
    cosines, steps = _cosines(size), np.arange(size, dtype=np.float32)
    # Power is averaged over neighbouring frequencies, at every second one.
    window = np.exp(-0.5 * np.minimum(np.abs(steps[::2, None] + 0.5 - steps) / SPECTRUM_SMOOTHING, 6) ** 2)
    window /= window.sum(axis=1, keepdims=True)
    mean = _mean(own)
    own, seen = _along_both_axes(own - mean, cosines), _along_both_axes(seen - mean, cosines)
    ratio = (_along_both_axes(own * own, window) + TINY) / (_along_both_axes(seen * seen, window) + TINY)
    # Two scenes differ by chance too, and such a difference is not the camera's.
    tolerance = per_sample(draws.uniform(1.0, 3.0))
    left = ops.minimum(tolerance / ratio, 1.0)
    # Where all the references are weak, what they have is mostly noise. Damping alone would leave the detail readable.
    typical = ops.exp(ops.mean(ops.log(ratio), axis=0, keepdims=True))
    detail = ops.maximum(left, ops.minimum(1.5 / typical, 1.0)) ** per_sample(draws.uniform(0.0, 3.0))
    kept = ops.sqrt(left * detail)
    added = ops.sqrt(ops.maximum(1 - tolerance * ratio, 0.0) + 1 - detail) * per_sample(draws.uniform(0.6, 1.2))
    kept, added = (ops.repeat(ops.repeat(gain, 2, axis=2), 2, axis=3)[..., :size, :size] for gain in (kept, added))
    # Noise can fill the gap that blur has left in a spectrum, and glare can pass for contrast. Some of each is assumed.
    fade = ops.exp(-ops.square(steps / size) * 12 * draws.uniform(0.0, 1.0, 1) ** 3)
    kept *= fade[:, None, :, None] * fade[:, None, None, :] * per_sample(ops.exp(draws.uniform(-0.7, 0.0)))
    return mean + _along_both_axes(kept * own + added * seen, cosines.T)


def _cosines(size: int) -> np.ndarray:
    """Return the orthonormal DCT-II. Unlike the Fourier transform, it sees no edge where opposite sides meet."""
    steps = np.arange(size)
    rows = np.cos(np.pi * steps[:, None] * (steps + 0.5) / size)
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def _along_both_axes(planes: Tensor, matrix: np.ndarray) -> Tensor:
    return ops.einsum("yh,nchx->ncyx", matrix, ops.einsum("nchw,xw->nchx", planes, matrix))
