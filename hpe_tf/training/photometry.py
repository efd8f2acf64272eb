"""What light, lens and sensor do to a batch of (N, 3, S, S) pictures with values from 0 to 1."""

import math

import numpy as np
from keras import ops

from hpe_tf.training.backend import Tensor, computed_once
from hpe_tf.training.randomness import Draws, Random
from hpe_tf.training.settings import Augmentation
from hpe_tf.training.views import pixel_centres

# Table I
BRIGHTNESS = CONTRAST = SATURATION = 0.4
HUE = 0.1  # of a full turn
BLUR_SIGMAS = 0.2, 2.0  # px

LUMA = np.array([0.299, 0.587, 0.114], np.float32)
TO_GREY = np.tile(LUMA, (3, 1))
_TO_YIQ = np.array([LUMA, [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])
QUARTER_HUE_TURN = (np.linalg.inv(_TO_YIQ) @ [[0, 0, 0], [0, 0, -1], [0, 1, 0]] @ _TO_YIQ).astype(np.float32)


def per_sample(values: Tensor) -> Tensor:
    """Shape (N,) values to multiply pictures."""
    return values[:, None, None, None]


def from_tiles(tiles: Tensor) -> Tensor:
    """Turn (N, S, S, 3) uint8 images into pictures."""
    return ops.cast(ops.transpose(tiles, (0, 3, 1, 2)), "float32") / 255


def mean_colour(pictures: Tensor) -> Tensor:
    """Return the (N, 3) means of every fourth row and column."""
    return computed_once(ops.mean(computed_once(pictures[:, :, 2::4, 2::4]), axis=(2, 3)))


def photograph(pictures: Tensor, random: Random, settings: Augmentation) -> Tensor:
    """Apply the augmentations that keep the pose, and return (N, S, S, 3) raw pixels from 0 to 255."""
    count = ops.shape(pictures)[0]
    draws = Draws(random.fork("settings"), count, 48)
    if settings.light:
        pictures = _relight(pictures, draws, settings.light)
    if settings.colour or settings.grey:
        pictures = _recolour(pictures, draws, settings)
    if settings.blur or settings.sharpen:
        pictures = _blur(pictures, draws, settings)
    dark = draws.chance(settings.dark)
    if settings.dark:
        pictures *= per_sample(ops.exp(dark * draws.uniform(-2.2, -0.5)))
    if settings.noise:
        deviation = draws.chance(settings.noise) * 0.07 * draws.uniform() ** 2 + dark * draws.uniform(0, 0.03)
        grain = (random.fork("grain").uniform(count, *pictures.shape[1:]) - 0.5) * math.sqrt(12)
        grain = ops.where(per_sample(draws.chance(0.5)) > 0, grain[:, :1], grain)
        pictures += grain * per_sample(deviation)
    return ops.transpose(ops.round(ops.clip(pictures, 0.0, 1.0) * 255), (0, 2, 3, 1))


def _relight(pictures: Tensor, draws: Draws, probability: float) -> Tensor:
    centres = pixel_centres(pictures.shape[-1])
    x, y = centres[None, None, None, :], centres[None, None, :, None]
    lit = draws.chance(probability)
    # A wave of any direction and length, from a soft gradient to the hard edge of a shadow.
    wave = ops.sin(
        per_sample(draws.around(3.0)) * x + per_sample(draws.around(3.0)) * y + per_sample(draws.around(3.2))
    )
    shade = ops.clip(wave * per_sample(1 + 9 * draws.uniform() ** 4), -1.0, 1.0) * per_sample(
        0.5 * draws.uniform() ** 2
    )
    cast = draws.around(0.3, 3) * draws.uniform()[:, None]
    gamma = ops.exp(draws.around(0.5) * lit)
    return ops.exp(ops.log(pictures + 1e-4) * per_sample(gamma) + (shade + cast[:, :, None, None]) * per_sample(lit))


def _recolour(pictures: Tensor, draws: Draws, settings: Augmentation) -> Tensor:
    """Brightness, contrast, saturation and hue are all linear, so they make one matrix and offset per picture."""
    jittered = draws.chance(settings.colour)
    brightness, contrast, saturation = (
        1 + jittered * draws.around(reach) for reach in (BRIGHTNESS, CONTRAST, SATURATION)
    )
    saturation *= 1 - draws.chance(settings.grey)
    hue = (jittered * draws.around(2 * math.pi * HUE))[:, None, None]
    chroma = ops.cos(hue) * (np.eye(3, dtype=np.float32) - TO_GREY) + ops.sin(hue) * QUARTER_HUE_TURN
    matrix = (chroma * saturation[:, None, None] + TO_GREY) * (brightness * contrast)[:, None, None]
    offset = ops.sum(mean_colour(pictures) * LUMA, axis=1) * brightness * (1 - contrast)
    matrix, offset = computed_once((matrix, offset))
    mixed = sum(matrix[:, :, channel, None, None] * pictures[:, channel, None] for channel in range(3))
    return ops.clip(mixed + per_sample(offset), 0.0, 1.0)


def _blur(pictures: Tensor, draws: Draws, settings: Augmentation) -> Tensor:
    """Filter each picture with its own kernel, as two matrix products."""
    size = pictures.shape[-1]
    places = ops.arange(size, dtype="float32")
    distances, identity = ops.square(places[:, None] - places), ops.eye(size)
    blurred, sigma = draws.chance(settings.blur), draws.uniform(*BLUR_SIGMAS)
    # A negative share of the blur is an unsharp mask.
    share = blurred - (1 - blurred) * draws.chance(settings.sharpen) * draws.uniform()
    stretch = ops.exp(draws.chance(settings.streak) * draws.around(0.8))

    def matrix(sigma: Tensor) -> Tensor:
        # The floor keeps clear of subnormal numbers, which are slow on a CPU.
        kernel = ops.exp(ops.maximum(distances * (-0.5 / ops.square(sigma))[:, None, None], -30.0))
        return identity + share[:, None, None] * (kernel / ops.sum(kernel, axis=-1, keepdims=True) - identity)

    pictures = ops.einsum("nchw,nxw->nchx", pictures, matrix(sigma * stretch))
    return ops.einsum("nyh,nchx->ncyx", matrix(sigma / stretch), pictures)
