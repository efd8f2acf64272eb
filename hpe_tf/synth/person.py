"""A random person: traits, colouring, the shape of the head, and an expression."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from hpe_tf.geometry.rotations import nearest_rotation
from hpe_tf.synth.pack import pack
from hpe_tf.synth.surfaces import ripples, smoothstep

ANCESTRIES = ("african", "asian", "caucasian")  # the pack's names for its three base shapes
ANCESTRY_WEIGHTS = (0.2, 0.25, 0.6)
SKIN_TONES = np.array([(222, 178, 160), (208, 160, 134), (184, 132, 102), (148, 100, 74), (108, 72, 55), (74, 52, 44)])
"""sRGB, from light to dark."""
HAIR_COLOURS = {  # colour, share among people of the third ancestry, share among the others
    "black": ((0.012, 0.01, 0.01), 0.15, 0.65),
    "dark brown": ((0.035, 0.02, 0.013), 0.25, 0.25),
    "brown": ((0.09, 0.048, 0.026), 0.22, 0.07),
    "light brown": ((0.2, 0.115, 0.055), 0.16, 0.02),
    "blond": ((0.42, 0.29, 0.16), 0.17, 0.01),
    "red": ((0.22, 0.07, 0.028), 0.04, 0.0),
}
GREY_HAIR = (0.3, 0.29, 0.28)
IDENTITY_GAINS = {"nose": 0.95, "mouth": 0.9, "cheek": 1.2, "head-fat": 1.3, "neck-double": 2.0, "eye-bag": 1.5}
IDENTITY_MEANS = {"head-fat": 0.5, "neck-double": 0.8, "measure-neck": 0.6, "eye-scale": 1.2, "eye-height2": 0.8}
"""In standard deviations. The pack's mean is leaner and smoother than the people in photographs."""
SHEAR = 0.08
"""Raises the front of the head against the back. Without it, a model trained on renders reads the pitch of real faces
about 3° higher from the front than in profile, which no zero pose can correct."""


@dataclass(frozen=True)
class Person:
    male: bool
    ancestry: np.ndarray
    """(3,) shares of `ANCESTRIES`."""
    child: float
    age: float
    """0 for a young adult or a child, 1 for the oldest."""
    makeup: bool
    skin_colour: np.ndarray
    hair_colour: np.ndarray
    expression: dict[str, float]
    neutral: np.ndarray
    """(N, 3) body vertices without the expression."""
    body: np.ndarray

    @property
    def landmarks(self) -> np.ndarray:
        return self.body[pack().landmarks]


def random_person(rng: Generator) -> Person:
    male = rng.random() < 0.5
    ancestry = rng.dirichlet(ANCESTRY_WEIGHTS)
    child = rng.uniform(0.1, 1) if rng.random() < 0.12 else 0.0
    age = 0.0 if child else rng.random() ** 2.2
    neutral = _aligned(_shape(male, ancestry, child, age, rng))
    expression = _expression(rng)
    return Person(
        male=male,
        ancestry=ancestry,
        child=child,
        age=age,
        makeup=not male and not child and rng.random() < 0.55,
        skin_colour=_skin_colour(ancestry, rng),
        hair_colour=_hair_colour(ancestry, age, rng),
        expression=expression,
        neutral=neutral,
        body=neutral + _blend("expr", np.array(list(expression.values()))),
    )


def _skin_colour(ancestry: np.ndarray, rng: Generator) -> np.ndarray:
    darkness = ancestry @ [rng.uniform(2.2, 5), rng.uniform(0.3, 2.2), 2.6 * rng.random() ** 2.5]
    tone = np.array([np.interp(darkness, np.arange(len(SKIN_TONES)), channel) for channel in SKIN_TONES.T])
    pallor, ruddiness = rng.normal(0, [0.07, 0.035])
    return (tone / 255) ** 2 * np.exp(pallor * np.array([0, 0.8, 1.5]) - ruddiness * np.array([0, 1, 0]))


def _hair_colour(ancestry: np.ndarray, age: float, rng: Generator) -> np.ndarray:
    colours, fair, dark = (np.array(column) for column in zip(*HAIR_COLOURS.values(), strict=True))
    shares = np.append(ancestry[2] * fair + (1 - ancestry[2]) * dark, 2 * age**3)
    colour = rng.choice(np.vstack([colours, GREY_HAIR]), p=shares / shares.sum())
    return colour * rng.uniform(0.7, 1.4) * rng.uniform(0.96, 1.04, 3)


def _blend(targets: str, weights: np.ndarray) -> np.ndarray:
    used = np.flatnonzero(weights)
    return np.tensordot(weights[used].astype(np.float32), pack().arrays[targets][used], 1)


@cache
def _gains_and_means() -> np.ndarray:
    """Return (2, modes): each identity mode takes the values of the first keys that its name starts with."""

    def value(name: str, table: dict[str, float], default: float) -> float:
        return next((table[key] for key in table if name.startswith(key)), default)

    return np.array(
        [(value(name, IDENTITY_GAINS, 1), value(name, IDENTITY_MEANS, 0)) for name in pack().identity_names]
    ).T


def _shape(male: bool, ancestry: np.ndarray, child: float, age: float, rng: Generator) -> np.ndarray:
    maleness = np.clip(male + rng.normal(0, 0.15), 0, 1)
    macro = np.einsum("i,j,k->ijk", ancestry, [1 - maleness, maleness], [child, 1 - age - child, age])
    weight = np.zeros((2, 2))  # by sex, then thin or heavy
    weight[int(male), int(rng.random() < 0.7)] = rng.random() ** 1.3
    gains, means = _gains_and_means()
    sliders = means + gains * rng.normal(size=len(gains)).clip(-2.5, 2.5) * rng.uniform(0.7, 1.35)
    shape = pack().base + _blend("macro", macro.ravel()) + _blend("fat", weight.ravel())
    shape += np.tensordot(sliders.astype(np.float32), pack().arrays["identity"], 1)
    # Sliders move one feature each. A smooth symmetric warp varies the proportions between them.
    warp = ripples(pack().base, 0.8, 3, rng)
    warp += warp.take(pack().mirrored, axis=0) * np.array([-1, 1, 1], np.float32)
    shape[:, 1] += SHEAR * shape[:, 2]
    return shape + warp * (0.009 * smoothstep(-1.6, -1, pack().base[:, 1:2]))


def _aligned(shape: np.ndarray) -> np.ndarray:
    """Turn, scale and move a head so that its landmarks best match the mean head's: that defines its zero pose."""
    own, mean = shape[pack().landmarks], pack().mean[pack().landmarks]
    centred = own - own.mean(0)
    covariance = centred.T @ (mean - mean.mean(0))
    rotation = nearest_rotation(covariance)
    transform = rotation * ((rotation * covariance).sum() / (centred**2).sum())
    return shape @ transform + (mean.mean(0) - own.mean(0) @ transform)


def _expression(rng: Generator) -> dict[str, float]:
    """Return a weight for each of the pack's face units, in the pack's order."""
    uniform, names = rng.uniform, pack().expression_names
    twitches = uniform(0, 0.4, len(names)) * (rng.random(len(names)) < 0.1)
    units = dict(zip(names, twitches.tolist(), strict=True))

    def pull(amount: float, *prefixes: str) -> None:
        units.update({name: amount * uniform(0.9, 1.1) for name in names if name.startswith(prefixes)})

    pull(0, "eyeLook", "mouthClose", "cheekPuff")
    pull(uniform(0, 0.5) ** 2, "eyeSquint")
    pull(uniform(0, 0.9) ** 2, "eyeWide")
    mood = rng.choice(["smile", "speech", "shout", "rest"], p=[0.42, 0.15, 0.03, 0.4])
    if mood == "smile":
        smile = uniform(0.35, 1.35)
        pull(smile, "mouthSmile")
        pull(smile * uniform(0.15, 0.7), "cheekSquint", "eyeSquint")
        if rng.random() < 0.7:
            pull(smile * uniform(0, 0.5), "mouthStretch", "mouthDimple")
            pull(smile * uniform(0.35, 0.8), "mouthUpperUp")
            pull(smile * uniform(0.15, 0.6), "mouthLowerDown")
            pull(uniform(0, 0.22), "jawOpen")
    elif mood != "rest":
        pull(uniform(0.05, 0.45) if mood == "speech" else uniform(0.5, 0.9), "jawOpen")
        pull(uniform(0, 0.5), "mouthUpperUp", "mouthLowerDown")
    if rng.random() < 0.3:
        pull(uniform(0, 0.9), *(("browDown",) if rng.random() < 0.5 else ("browInner", "browOuter")))
    sideways, upwards = np.clip(rng.normal(0, [0.4, 0.25]), -1, 1)
    gaze = ("eyeLookInLeft", "eyeLookOutRight") if sideways > 0 else ("eyeLookOutLeft", "eyeLookInRight")
    pull(abs(sideways), *gaze)
    pull(abs(upwards), "eyeLookUp" if upwards > 0 else "eyeLookDown")
    pull(uniform(0.6, 0.95) if rng.random() < 0.07 else 0.25 * rng.random() ** 3, "eyeBlink")
    return units
