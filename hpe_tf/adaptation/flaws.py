"""What a camera does that depends on the picture, so that no reference can lend it, and which of it a camera does."""

from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np
import tensorflow as tf
from numpy.random import Generator

from hpe_tf.adaptation.imitation import OPPONENTS, imitate
from hpe_tf.adaptation.renders import held_out_inputs
from hpe_tf.adaptation.tones import SCRAMBLES, Tones
from hpe_tf.deploy.samples import evenly
from hpe_tf.training.backend import Tensor
from hpe_tf.training.randomness import Random

Flaw = Callable[[np.ndarray, Generator], np.ndarray]
"""Maps (S, S, 3) uint8 RGB to the same."""
Film = Callable[[Tensor, Tensor, Random], Tensor]
"""Gives each of (N, S, S, 3) raw pixels the look of one of as many references, and a flaw of their camera."""

JPEG_BLOCK, JPEG_MACROBLOCK = 8, 16
LOG_SIZE_SPREAD = 0.2
STEP_HEIGHTS, HALVINGS = (0.5, 2, 6, 18, 54), 3
PICTURES, REFERENCES, MIXTURE = 48, 200, 20
MARGIN = 1.3


def _flawless(rgb: np.ndarray, random: Generator) -> np.ndarray:
    return rgb


def _compress(block: float, quality: int, rgb: np.ndarray, random: Generator) -> np.ndarray:
    """A JPEG whose blocks have a side of about `block` pixels, and lie anywhere."""
    top, left = random.integers(JPEG_MACROBLOCK, size=2).tolist()
    scaled = _rescale(rgb[..., ::-1], JPEG_BLOCK / block, cv2.INTER_LINEAR, random)
    shifted = cv2.copyMakeBorder(scaled, top, 0, left, 0, cv2.BORDER_REFLECT)
    _, data = cv2.imencode(".jpg", shifted, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return cv2.resize(np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))[top:, left:, ::-1], rgb.shape[:2])


def _posterise(step: int, rgb: np.ndarray, random: Generator) -> np.ndarray:
    offset = random.uniform(0, step)
    return cv2.LUT(rgb, (np.rint((np.arange(256) - offset) / step) * step + offset).clip(0, 255).astype(np.uint8))


def _pixelate(side: float, rgb: np.ndarray, random: Generator) -> np.ndarray:
    return cv2.resize(_rescale(rgb, 1 / side, cv2.INTER_AREA, random), rgb.shape[:2], interpolation=cv2.INTER_AREA)


def _rescale(rgb: np.ndarray, factor: float, interpolation: int, random: Generator) -> np.ndarray:
    side = max(round(len(rgb) * factor * np.exp(random.uniform(-LOG_SIZE_SPREAD, LOG_SIZE_SPREAD))), 1)
    return cv2.resize(rgb, (side, side), interpolation=interpolation)


FLAWS: list[Flaw] = [
    _flawless,
    *(partial(_compress, block, quality) for block in (3, 4.5, 6.5, 9, 14) for quality in (2, 4, 8, 16)),
    *(partial(_posterise, step) for step in (16, 32, 64, 128)),
    *(partial(_pixelate, side) for side in (3, 5, 8)),
]


def filming(samples: np.ndarray, tones: Tones) -> Film:
    """Return the imitation of the camera that took (N, S, S, 3) `samples`."""
    flaws = flaws_of(samples)

    def film(pictures: Tensor, references: Tensor, random: Random) -> Tensor:
        if tones.scrambled:
            pictures = _spoil_in_step([_flawless, *SCRAMBLES], pictures, random.fork("tones"))
        return _spoil_in_step(flaws, imitate(pictures, references, random), random.fork("flaws"))

    return film


def _spoil_in_step(flaws: Sequence[Flaw], pixels: Tensor, random: Random) -> Tensor:
    spoilt = tf.numpy_function(partial(_spoil, flaws), [tf.cast(pixels, "uint8"), random.key], tf.uint8, stateful=False)
    return tf.cast(tf.ensure_shape(spoilt, pixels.shape), "float32")


def _spoil(flaws: Sequence[Flaw], pictures: np.ndarray, seed: int) -> np.ndarray:
    random = np.random.default_rng(abs(int(seed)))
    return np.array([flaws[int(random.integers(len(flaws)))](rgb, random) for rgb in pictures])


def flaws_of(references: np.ndarray) -> list[Flaw]:
    """Return the mixture of FLAWS, with repeats, that gives imitated renders the texture of (N, S, S, 3) references."""
    renders = held_out_inputs(references.shape[1], MARGIN)[0][:PICTURES].astype(np.float32)
    looks = np.array(evenly(references, len(renders)), np.float32)
    seen = _texture(np.array(evenly(references, REFERENCES)))
    imitated = np.asarray(imitate(renders, looks, Random.at(0))).astype(np.uint8)
    spoilt = np.array([_texture(_spoil([flaw], imitated, 0)).mean(axis=0) for flaw in FLAWS])
    deviation = seen.std(axis=0)
    gaps = (spoilt - seen.mean(axis=0)) / (deviation + 0.01 * deviation.mean() + 1e-6)
    chosen: list[int] = []
    for _ in range(MIXTURE):
        chosen.append(int(np.linalg.norm(gaps + gaps[chosen].sum(axis=0), axis=1).argmin()))
    return [FLAWS[index] for index in chosen]


def _texture(pictures: np.ndarray) -> np.ndarray:
    """Return (N, K) shares of neighbouring pixels that differ by more than each height, by channel, axis and scale.

    These depend much on the camera, and little on what it looks at.
    """
    planes, shares = np.einsum("kc,nyxc->nkyx", OPPONENTS, pictures.astype(np.float32), optimize=True), []
    for _ in range(HALVINGS):
        for steps in (np.abs(np.diff(planes, axis=axis)) for axis in (2, 3)):
            shares += [(steps > height).mean(axis=(2, 3), dtype=np.float32) for height in STEP_HEIGHTS]
        planes = planes[..., :-1:2, :] + planes[..., 1::2, :]
        planes = (planes[..., :-1:2] + planes[..., 1::2]) / 4
    return np.concatenate(shares, axis=1)
