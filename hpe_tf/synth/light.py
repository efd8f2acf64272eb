"""Lighting: a photographed environment, one key light that casts shadows, and a rim light. Directions have y up."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from hpe_tf.geometry.euler import euler_to_matrix
from hpe_tf.synth.pack import pack
from hpe_tf.synth.surfaces import sphere_directions, unit


@dataclass(frozen=True)
class Setup:
    share: float
    direction: tuple[float, float, float]
    scatter: tuple[float, float, float]
    key_share: tuple[float, float]
    """The range of the key light's part in the exposure."""
    softness: tuple[float, float]
    """The range of the width of a shadow's edge, in decimetres."""


SETUPS = {
    "diffuse": Setup(0.2, (0, 0.9, 0.6), (0.6, 0.3, 0.4), (0.15, 0.5), (0.06, 0.12)),
    "lamp": Setup(0.37, (0, 0.5, 0.8), (0.75, 0.4, 0.45), (0.4, 0.85), (0.03, 0.09)),
    "sun": Setup(0.19, (0, 0.8, 0.45), (0.8, 0.3, 0.55), (0.7, 0.92), (0.01, 0.025)),
    "window": Setup(0.09, (0, 0.2, 0.45), (1.2, 0.25, 0.15), (0.9, 0.98), (0.03, 0.09)),  # one side, in a dark room
    "flash": Setup(0.15, (0, 0.15, 1), (0.1, 0.1, 0), (0.65, 0.95), (0.01, 0.03)),
}
RIM_SHARE = 0.3
METERED_BRIGHTNESS = 0.42
TOWARDS_CAMERA = np.column_stack([unit(np.array([[0, 0.2, 1], [1, 0.2, 1], [-1, 0.2, 1]])), np.ones(3)])


@dataclass(frozen=True)
class Light:
    ambient: np.ndarray
    """(3, 4, 4): for each colour, the irradiance on a normal n is [n 1] A [n 1]ᵀ."""
    direction: np.ndarray
    """Towards the key light."""
    colour: np.ndarray
    softness: float
    rim_direction: np.ndarray
    rim_colour: np.ndarray
    contrast: float
    """From 0 to 1, the strength of the camera's S curve."""


def random_light(skin_brightness: float, rng: Generator) -> Light:
    setup = list(SETUPS.values())[rng.choice(len(SETUPS), p=[setup.share for setup in SETUPS.values()])]
    exposure = (METERED_BRIGHTNESS / skin_brightness) ** rng.uniform(0.25, 0.6) * np.exp(rng.normal(-0.08, 0.28))
    key_share = rng.uniform(*setup.key_share)
    rim = rng.uniform(0.3, 1.8) * (rng.random() < RIM_SHARE)
    return Light(
        ambient=_ambient(rng) * 1.15 * (1 - key_share) * exposure,
        direction=unit(rng.normal(setup.direction, setup.scatter)),
        colour=_warmth(0.1, rng) * 1.5 * key_share * exposure,
        softness=rng.uniform(*setup.softness),
        rim_direction=unit(rng.normal([0, 0.3, -0.5], [1, 0.4, 0.3])),
        rim_colour=_warmth(0.2, rng) * rim * exposure,
        contrast=rng.uniform(0, 0.9),
    )


def _warmth(spread: float, rng: Generator) -> np.ndarray:
    return np.exp(rng.normal(0, spread) * np.array([1, 0, -1.3]))


def _ambient(rng: Generator) -> np.ndarray:
    """Turn a random environment, mostly remove its colour cast, and scale it to light a face with about 1."""
    environment = rng.choice(_environments())
    turn = np.eye(4)
    turn[:3, :3] = euler_to_matrix(np.array([rng.uniform(0, 360), rng.normal(0, 15), 0]))
    forms = turn @ environment @ turn.T
    means = np.einsum("cii,i->c", forms, [1 / 3, 1 / 3, 1 / 3, 1])
    cast = (means / means.mean()) ** rng.uniform(0, 0.35)
    forms /= means[:, None, None]
    forms = (forms + forms.mean(0)) / 2
    forms[:, 3, 3] += rng.uniform(0.05, 0.5)
    on_face = np.einsum("ni,cij,nj->", TOWARDS_CAMERA, forms, TOWARDS_CAMERA) / 9
    return forms * cast[:, None, None] / (0.7 * on_face + 0.4)


@cache
def _environments() -> np.ndarray:
    """Fit (E, 3, 4, 4) quadratic forms to the irradiance of the pack's latitude-longitude maps."""
    maps = pack().arrays["env"]
    rows, columns = maps.shape[1:3]
    polar, bearing = (np.mgrid[:rows, :columns].reshape(2, -1) + 0.5) * np.pi / rows
    sources = np.column_stack([np.sin(polar) * np.cos(bearing), np.cos(polar), np.sin(polar) * np.sin(bearing)])
    normals = sphere_directions(100).astype(float)
    irradiance = (np.maximum(normals @ sources.T, 0) * np.sin(polar)) @ maps.reshape(len(maps), -1, 3)
    extended = np.column_stack([normals, np.ones(len(normals))])
    terms = np.einsum("ni,nj->nij", extended, extended).reshape(-1, 16)
    return (np.linalg.pinv(terms, rcond=1e-5) @ irradiance).transpose(0, 2, 1).reshape(-1, 3, 4, 4)
