"""A random person, dressed and ready to draw."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from hpe_tf.synth import features, garments, props
from hpe_tf.synth.hair import HANGING, random_style, styled_hair
from hpe_tf.synth.mesh import Mesh
from hpe_tf.synth.pack import pack
from hpe_tf.synth.person import Person, random_person
from hpe_tf.synth.skin import skin_meshes
from hpe_tf.synth.strands import combed_hair
from hpe_tf.synth.surfaces import smoothstep

HEADWEAR = {"none": 0.83, "cap": 0.065, "beanie": 0.04, "fedora": 0.03, "hood": 0.035}
HATS = {"cap": garments.cap, "beanie": garments.beanie, "fedora": garments.fedora}
EXTRAS = {garments.face_mask: 0.04, props.microphone: 0.035, props.hand: 0.06}
GLASSES = 0.2
COMBED = 0.45
BALD_MEN, BALD_WOMEN = 0.13, 0.01
LONG_HAIRED_MEN, LONG_HAIRED_WOMEN = 0.08, 0.85


@dataclass(frozen=True)
class Subject:
    meshes: list[Mesh]
    """In drawing order: what is see-through comes after what lies behind it."""
    landmarks: np.ndarray
    """(68, 3) in the model frame."""
    brightness: float
    """The skin's mean reflectance, which a camera partly exposes for."""


def random_subject(rng: Generator) -> Subject:
    person = random_person(rng)
    headwear = str(rng.choice(list(HEADWEAR), p=list(HEADWEAR.values())))
    on_head, hanging = _hair_and_headwear(person, headwear, rng)
    outfit = str(rng.choice(pack().names("cloth")))
    scalp = 0.95 if on_head else rng.uniform(0, 0.8) ** 2
    meshes = [
        garments.clothes(person, outfit, rng),
        *(extra(person, rng) for extra, share in EXTRAS.items() if rng.random() < share),
        *skin_meshes(person, outfit, scalp, _shelter(headwear, hanging, rng), rng),
        features.eyes(person, rng),
        *features.mouth(person, rng),
        features.brows(person, rng),
        features.lashes(person, rng),
        *on_head,
        *(props.glasses(person, rng) if rng.random() < GLASSES else []),
    ]
    return Subject(meshes, person.landmarks, float(person.skin_colour.mean()))


def _hair_and_headwear(person: Person, headwear: str, rng: Generator) -> tuple[list[Mesh], bool]:
    """Also tell whether anything hangs beside the face."""
    if headwear == "hood":
        return [garments.hood(person, rng)], True
    if headwear in HATS:
        hat, band = HATS[headwear](person, rng)
        return [hat, styled_hair(person, "short04" if person.male else "long01", band, rng)], not person.male
    if rng.random() < (BALD_MEN if person.male else BALD_WOMEN):
        return [], False
    if rng.random() < COMBED:
        long = rng.random() < (LONG_HAIRED_MEN if person.male else LONG_HAIRED_WOMEN)
        return [combed_hair(person, long, rng)], long
    style = random_style(person, rng)
    return [styled_hair(person, style, None, rng)], style in HANGING


def _shelter(headwear: str, hanging: bool, rng: Generator) -> np.ndarray:
    """Return the share of ambient light that hanging hair and a brim leave to each point of the skin."""
    _, y, z = pack().base[pack().skin].T
    beside = hanging * rng.uniform(0.4, 0.75) * smoothstep(0.55, -0.2, z) * smoothstep(-2, -1.15, y)
    under_brim = (headwear in ("cap", "fedora")) * rng.uniform(0.4, 0.7) * smoothstep(-0.4, 0.5, y)
    return (1 - beside) * (1 - under_brim)
