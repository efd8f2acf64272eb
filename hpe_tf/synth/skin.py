"""Skin, with its colouring, wrinkles and beard. Regions are marked out on the base mesh, so they follow any shape."""

from dataclasses import replace
from functools import cache

import numpy as np
from numpy.random import Generator

from hpe_tf.synth.mesh import Material, Mesh
from hpe_tf.synth.pack import pack
from hpe_tf.synth.person import ANCESTRIES, Person
from hpe_tf.synth.surfaces import ripples, smoothstep

AGES = ("young", "middleage", "old")
BEARD_LAYERS = 3
REGIONS = {  # centre and radii on the right half of the face, and how much red, green and blue a unit of it absorbs
    "socket": ((0.29, 0.14, 0.6), (0.21, 0.12, 0.3), (0.9, 1.0, 0.95)),
    "under eye": ((0.25, 0.01, 0.62), (0.16, 0.06, 0.3), (0.95, 1.05, 0.85)),
    "upper lid": ((0.33, 0.18, 0.62), (0.15, 0.055, 0.3), (1.0, 1.05, 1.0)),
    "cheek": ((0.42, -0.2, 0.55), (0.2, 0.18, 0.35), (0.1, 1.0, 0.9)),
    "nose": ((0.0, -0.2, 0.88), (0.15, 0.16, 0.25), (0.1, 1.0, 1.0)),
    "ear": ((0.8, 0.0, -0.25), (0.14, 0.35, 0.3), (0.3, 1.0, 1.1)),
    "hollow": ((0.52, -0.45, 0.3), (0.17, 0.2, 0.3), (0.9, 1.0, 1.05)),
    "forehead": ((0.0, 0.55, 0.7), (0.45, 0.25, 0.4), (0.8, 1.0, 1.2)),
    "muzzle": ((0.0, -0.62, 0.75), (0.36, 0.3, 0.4), (1.1, 1.0, 0.9)),
}


def above_hairline(points: np.ndarray, forehead: float) -> np.ndarray:
    """Return how far (V, 3) points lie above a hairline that runs from the nape, over the ears, to y = `forehead`."""
    _, y, z = points.T
    return y - (-0.42 + 0.68 * smoothstep(-0.8, -0.35, z) + (forehead - 0.26) * smoothstep(0, 0.55, z))


def skin_meshes(person: Person, clothes: str, scalp: float, shelter: np.ndarray, rng: Generator) -> list[Mesh]:
    """Return the skin that `clothes` leave bare, and any beard.

    `scalp` is how far hair colour covers the scalp, and `shelter` the ambient light left to each point by hair and hat.
    """
    body, vertex = pack().parts["body"], pack().skin
    density = _beard_density(person, rng)
    beard = _beard_region(rng) * density
    hairline = above_hairline(pack().base[vertex], rng.uniform(0.7, 0.9))
    table = body.vertices(
        person.body.take(vertex, axis=0),
        _colouring(person, rng),
        follow=pack().arrays["hw"][vertex],
        openness=pack().arrays["ao"][vertex] ** rng.uniform(1, 1.8) * shelter,
        masks=(beard, hairline),
    )
    material = _material(person, scalp, rng)
    triangles, shadow = _bare(clothes)
    skin = Mesh(table, triangles, material, solid=True, shadow=shadow)
    return [skin, _beard(skin, beard[body.corners], rng)] if density == 1 else [skin]


@cache
def _bare(clothes: str) -> tuple[np.ndarray, np.ndarray]:
    body = pack().parts["body"]
    hidden = pack().arrays[f"{clothes}.hide"][pack().skin[body.corners]]
    return body.triangles[~hidden[body.triangles].all(1)], body.shadow[~hidden[body.shadow].all(1)]


@cache
def _region_weights() -> np.ndarray:
    """Return (points, regions) Gaussian weights."""
    points = pack().base[pack().skin]
    points[:, 0] = np.abs(points[:, 0])
    weights = [np.exp(-(((points - centre) / radii) ** 2).sum(1)) for centre, radii, _ in REGIONS.values()]
    return np.column_stack(weights).astype(np.float32)


def _colouring(person: Person, rng: Generator) -> np.ndarray:
    uniform = rng.uniform
    amounts = {
        "socket": uniform(0.1, 0.75),
        "under eye": uniform(-0.1, 0.35) + 0.2 * person.age,
        "upper lid": uniform(0.3, 1.9) if person.makeup else uniform(0, 0.3),
        "cheek": uniform(-0.05, 0.3),
        "nose": uniform(-0.08, 0.2),
        "ear": uniform(0, 0.35),
        "hollow": uniform(-0.05, 0.3),
        "forehead": uniform(-0.2, 0.12),
        "muzzle": uniform(-0.08, 0.2),
    }
    absorbed = np.array([amounts[name] * np.array(colour) for name, (_, _, colour) in REGIONS.items()], np.float32)
    shade, redness, _ = ripples(pack().base[pack().skin], 2, 9, rng).T * uniform(0.015, 0.06)
    blotches = shade[:, None] + redness[:, None] * np.array([0, 0.6, 0.6], np.float32)
    return person.skin_colour.astype(np.float32) * np.exp(blotches - _region_weights() @ absorbed)


def _material(person: Person, scalp: float, rng: Generator) -> Material:
    uniform = rng.uniform
    age = AGES[min(int(person.age * 2.4 + uniform(0, 0.9)), 2)]
    ancestry = rng.choice(ANCESTRIES, p=0.7 * person.ancestry + 0.1)
    if person.makeup:
        lips = np.array([uniform(0.55, 1.1), *uniform(0.25, 0.85) * np.array([1, uniform(1, 1.4)])])
    else:
        lips = uniform(0.55, 0.9) * np.array([uniform(1.05, 1.35), 1, 1.05])
    lined = (person.age + 0.15 * (not person.child)) * uniform(0.3, 1.1, 4) * (0.6 if person.makeup else 1)
    lined[:2] += person.expression["mouthSmileLeft"] * uniform([0.3, 0.1], [0.8, 0.45])
    lined[2] += 0.5 * person.expression["browInnerUp"]
    return Material(
        "skin",
        f"skin_{age}_{ancestry}_{'male' if person.male else 'female'}",
        specular=uniform(0.04, 0.26),
        shininess=uniform(10, 50),
        noise_offset=rng.random(2),
        contrast=uniform(0.7, 1.3),
        mottling=uniform(0.1, 0.7) * (0.4 if person.makeup or person.child else 1) + 0.4 * person.age,
        hair_colour=0.7 * person.hair_colour + 0.004,
        scalp=scalp,
        lip_tint=lips,
        freckles=0.7 * rng.random() ** 3,
        wrinkles=lined,
    )


def _beard_density(person: Person, rng: Generator) -> float:
    """Shaven, stubble or, at exactly 1, a beard that stands off the skin."""
    if not person.male or person.child:
        return 0.0
    return rng.choice([rng.uniform(0, 0.25), rng.uniform(0.25, 0.7), 1], p=[0.48, 0.32, 0.2])


def _beard_region(rng: Generator) -> np.ndarray:
    x, y, z = pack().base[pack().skin].T
    x = np.abs(x)
    lips = smoothstep(1.25, 0.95, np.hypot(x / 0.27, (y + 0.54) / 0.095))
    cheek_line = -0.36 + rng.uniform(0.1, 0.45) * smoothstep(0.35, 0.72, x)
    cheek_line -= 0.08 * smoothstep(0.15, 0.3, x) * smoothstep(0.55, 0.35, x)
    full = smoothstep(0.07, -0.07, y - cheek_line) * smoothstep(rng.uniform(-1.3, -1.1), -0.95, y)
    full *= smoothstep(-0.25, -0.05, z) * (1 - lips) * (pack().arrays["ao"][pack().skin] > 0.25)
    style = rng.choice(["full", "goatee", "moustache"], p=[0.7, 0.18, 0.12])
    if style == "goatee":
        return full * smoothstep(0.42, 0.3, x) * smoothstep(0.25, 0.45, z)
    return full * smoothstep(0.38, 0.28, x) * smoothstep(-0.59, -0.51, y) if style == "moustache" else full


def _beard(skin: Mesh, cover: np.ndarray, rng: Generator) -> Mesh:
    """Stack ever thinner copies of the bearded skin, out and down from it."""
    bearded = skin.triangles[cover[skin.triangles].max(1) > 0.3]
    used, triangles = np.unique(bearded, return_inverse=True)
    heights = np.arange(1, BEARD_LAYERS + 1)[:, None] / BEARD_LAYERS
    layers = np.tile(skin.vertices[used], (BEARD_LAYERS, 1, 1))
    growth = (layers[0, :, 3:6] + [0, -0.7, 0]) * cover[used, None] * rng.uniform(0.02, 0.11)
    layers[..., :3] += heights[..., None] * growth
    layers[..., -1] = heights
    stacked = np.concatenate([triangles + layer * len(used) for layer in range(BEARD_LAYERS)])
    return Mesh(np.concatenate(layers), stacked, replace(skin.material, shader="beard"), solid=True)
