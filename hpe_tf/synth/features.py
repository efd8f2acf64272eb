"""Eyes, brows, lashes, teeth and tongue."""

import numpy as np
from numpy.random import Generator

from hpe_tf.synth.mesh import Material, Mesh
from hpe_tf.synth.pack import pack
from hpe_tf.synth.person import Person
from hpe_tf.synth.surfaces import smoothstep

IRISES = ("brown", "brownlight", "blue", "green", "grey")
LIP_MIDDLES = [51, 57]  # landmarks
PARTED = 0.012  # how far the lips must move apart to show the teeth


def eyes(person: Person, rng: Generator) -> Mesh:
    part = pack().parts["eyes"]
    points = part.fit(person.body)
    iris = rng.choice(IRISES) if rng.random() < 0.7 * person.ancestry[2] else "brown"
    under_lid = smoothstep(-0.02, 0.06, points[:, 1:2] - points[:, 1].mean())
    colour = np.array([1, 0.92, 0.88]) * rng.uniform(0.6, 1.4) * (1 - 0.6 * under_lid)
    material = Material(texture=f"eye_{iris}", specular=0.7, shininess=150)
    return Mesh(part.vertices(points, colour, openness=0.5), part.triangles, material, solid=True)


def mouth(person: Person, rng: Generator) -> list[Mesh]:
    upper, lower = (person.body - person.neutral)[pack().landmarks[LIP_MIDDLES]]
    if np.linalg.norm(upper - lower) < PARTED:
        return []
    meshes = []
    for name, colour in (("teeth", np.array([1, 0.97, 0.85]) * rng.uniform(1.6, 2.8)), ("tongue", np.full(3, 0.55))):
        part = pack().parts[name]
        points = part.fit(person.body)
        lit = 0.05 + 0.95 * smoothstep(-0.45, -0.03, points[:, 2:] - points[:, 2].max())
        material = Material(texture=name, specular=0.05, shininess=40)
        meshes.append(Mesh(part.vertices(points, colour * lit, openness=0.9), part.triangles, material, solid=True))
    return meshes


def brows(person: Person, rng: Generator) -> Mesh:
    name = str(rng.choice(pack().names("brow")))
    part = pack().parts[name]
    points = part.fit(person.body)
    height = points[:, 1] - points[:, 1].mean()
    points[:, 1] += height * rng.uniform(-0.1, 0.4 if person.male else 0.15) + rng.uniform(-0.03, 0.015)
    points[:, 2] += 0.014  # clear of the skin
    colour = np.minimum(person.hair_colour * rng.uniform(0.6, 1.5), 0.25) + 0.01
    material = Material(texture=name, specular=0, opacity=rng.uniform(0.7, 2.2), greyness=1)
    return Mesh(part.vertices(points, colour), part.triangles, material)


def lashes(person: Person, rng: Generator) -> Mesh:
    name = str(rng.choice(pack().names("lash"))) if person.makeup else "lash_eyelashes01"
    part = pack().parts[name]
    opacity = rng.uniform(1, 2.5) if person.makeup else rng.uniform(0.4, 1.1)
    material = Material(texture=name, specular=0, opacity=opacity, greyness=1)
    return Mesh(part.vertices(part.fit(person.body), 0.02), part.triangles, material)
