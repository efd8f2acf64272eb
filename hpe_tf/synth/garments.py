"""Clothes, hats, hoods and face masks. Those not in the pack are shrink-wrapped around the head."""

import numpy as np
from numpy.random import Generator

from hpe_tf.synth.mesh import Material, Mesh, prop
from hpe_tf.synth.pack import pack
from hpe_tf.synth.person import Person
from hpe_tf.synth.surfaces import Surface, grid, join, ripples, shrink_wrap, smoothstep, tube, unit

Hat = tuple[Mesh, np.ndarray]
"""A hat, and the (K, 3) ring where it meets the head."""

AROUND = np.linspace(0, 2 * np.pi, 28, endpoint=False)
FABRICS = {"felt": 0.55, "knit": 0.2, "striped": 0.08, "printed": 0.17}
MASK_COLOURS = ((0.35, 0.58, 0.75), (0.45, 0.65, 0.72), (0.8, 0.8, 0.8), (0.02, 0.02, 0.025))


def dye(rng: Generator) -> np.ndarray:
    """Return a colour of cloth, more often dull and dark than vivid."""
    hue = rng.random(3) ** 2
    saturation = rng.random() ** 1.5
    return (saturation * hue + (1 - saturation) * hue.mean()) * 1.5 * rng.uniform(0.2, 1) ** 2 + 0.01


def _fabric(rng: Generator) -> Material:
    return Material(texture=str(rng.choice(list(FABRICS), p=list(FABRICS.values()))))


def clothes(person: Person, name: str, rng: Generator) -> Mesh:
    part, dyed = pack().parts[name], rng.random() < 0.75
    colour = dye(rng) if dyed else rng.uniform(0.3, 1)
    table = part.vertices(part.fit(person.body), colour, follow=pack().arrays[f"{name}.hw"], openness=0.8)
    return Mesh(table, part.triangles, Material(texture=name, greyness=dyed))


def fedora(person: Person, rng: Generator) -> Hat:
    name = str(rng.choice(pack().names("hat")))
    part = pack().parts[name]
    points = part.fit(person.neutral)
    table = part.vertices(points, 0.15 * rng.random(3) + rng.uniform(0, 0.7) ** 2, openness=0.8)
    mesh = Mesh(table, part.triangles, Material(texture=name, greyness=1), shadow=part.shadow)
    return mesh, points[pack().arrays[f"{name}.band"]]


def _crown(person: Person, front: float, back: float, slack: float) -> np.ndarray:
    """Return (rows, AROUND, 3) points over the skull, from a rim at the given heights up to the top."""
    centre = np.array([0, 0.1, -0.2])
    rim = np.arctan2(back + (front - back) * (1 + np.cos(AROUND)) / 2 - centre[1], 0.85)
    elevation = rim + (np.pi / 2 - rim) * np.array([0, 0.06, 0.16, 0.22, 0.36, 0.52, 0.68, 0.84, 0.995])[:, None]
    level = np.cos(elevation)
    directions = np.stack([level * np.sin(AROUND), np.sin(elevation), level * np.cos(AROUND)], -1)
    skull = pack().head[(pack().base[pack().head, 1] > 0.25) | (pack().base[pack().head, 2] < -0.55)]
    return centre + directions * (shrink_wrap(person.neutral[skull], centre, directions) + slack)


def cap(person: Person, rng: Generator) -> Hat:
    """A peaked cap, sometimes worn backwards, or a hat with a brim all round."""
    crown = _crown(person, rng.uniform(0.45, 0.7), rng.uniform(0.05, 0.3), rng.uniform(0.04, 0.09))
    crown[..., 1] += rng.uniform(0, 0.2) * smoothstep(0.6, 1.1, crown[..., 1]) * smoothstep(-1, 0.4, crown[..., 2])
    rim, outward = crown[0], np.column_stack([np.sin(AROUND), np.zeros_like(AROUND), np.cos(AROUND)])
    if rng.random() < 0.25:
        reach = (outward - [0, rng.uniform(-0.1, 0.5), 0]) * rng.uniform(0.3, 0.8)
    else:
        bearing = rng.normal(0, 0.12) + np.pi * (rng.random() < 0.15)
        peak = np.array([np.sin(bearing), rng.uniform(-0.3, 0.1), np.cos(bearing)])
        facing = np.maximum(np.cos(AROUND - bearing) - 0.3, 0)[:, None] / 0.7
        reach = np.sqrt(facing) * (peak * rng.uniform(0.5, 0.75) - (1 - facing) * [0, 0.25, 0])
    brim = rim + np.array([1, 0.5, 0])[:, None, None] * reach
    return prop(join([grid(crown, closed=True), grid(brim, closed=True)]), dye(rng), _fabric(rng)), rim


def beanie(person: Person, rng: Generator) -> Hat:
    """A woollen hat with a cuff, or a smooth helmet."""
    helmet = rng.random() < 0.25
    crown = _crown(person, rng.uniform(0.42, 0.72), rng.uniform(-0.4, 0), 0.2 if helmet else rng.uniform(0.05, 0.11))
    rim = crown[0].copy()
    crown[0] += 0.06 * (rim.mean(0) - rim)
    if helmet:
        return prop(grid(crown, closed=True), dye(rng), Material(specular=0.4, shininess=60)), rim
    crown[1:3] += rng.uniform(0, 0.06) * (rim - rim.mean(0))
    crown += smoothstep(0.7, 1.3, crown[..., 1:2]) * np.array([0, rng.uniform(0, 0.3), -rng.uniform(0, 0.3)])
    return prop(grid(crown + 0.012 * ripples(crown, 3, 9, rng), closed=True), dye(rng), _fabric(rng)), rim


def hood(person: Person, rng: Generator) -> Mesh:
    """A close headscarf or a loose hood: rings from an opening around the face to the back of the head."""
    loose = rng.random() < 0.45
    centre = np.array([0, -0.15, -0.2])
    top, side, bottom = rng.uniform([0.68, 0.95, 0.95], [0.9, 1.2, 1.1]) + loose * np.array([0.1, 0, 0.3])
    vertical = np.cos(AROUND)
    opening = side + (np.where(vertical > 0, top, bottom) - side) * vertical**2  # radians from straight ahead
    backwards = np.linspace(0, 0.995, 14)[:, None] ** 1.4
    angle = opening + (np.pi - opening) * backwards
    directions = np.stack([np.sin(angle) * np.sin(AROUND), np.sin(angle) * vertical, np.cos(angle)], -1)
    x, y, _ = pack().base[pack().skin].T
    covered = pack().skin[(y > -1.75) & (np.abs(x) < np.where(y > -1, 0.82, 1.1))]
    slack = rng.uniform(0.12, 0.25) if loose else 0.04 + 0.1 * smoothstep(0, 0.12, backwards[..., None])
    points = centre + directions * (shrink_wrap(person.body[covered[::2]], centre, directions) + slack)
    points += 0.025 * ripples(points, 3, 10, rng) * smoothstep(0, 0.1, backwards[..., None])
    points[..., 2] += loose * rng.uniform(0, 0.3) * smoothstep(0.3, 0, backwards)
    surface = grid(points, closed=True)
    return prop(surface, dye(rng), _fabric(rng), follow=smoothstep(-1.8, -0.95, surface[0][:, 1]))


def face_mask(person: Person, rng: Generator) -> Mesh:
    """A pleated mask from the nose to under the chin, with loops around the ears."""
    centre = np.array([0, -0.35, 0.0])
    across, down = np.linspace(-1, 1, 15), np.linspace(0, 1, 13)[:, None]
    top, bottom = rng.uniform(0.25, 0.42) - 0.1 * across**2, -1.05 + 0.4 * across**2
    elevation, bearing = top + (bottom - top) * down, across * rng.uniform(1.05, 1.3)
    level = np.cos(elevation)
    directions = np.stack([level * np.sin(bearing), np.sin(elevation), level * np.cos(bearing)], -1)
    _, y, z = pack().base[pack().head].T
    face = person.body[pack().head[(y < 0.05) & (z > -0.1)]]
    pleats = 1 + np.cos(np.arange(len(down)) * np.pi)[:, None, None] * rng.uniform(0, 0.6)
    sheet = centre + directions * (shrink_wrap(face, centre, directions) + 0.025 + 0.012 * pleats)
    loops = [_ear_loop(sheet[0, edge], sheet[-1, edge], person.landmarks[ear]) for edge, ear in ((0, 0), (-1, 16))]
    colour = np.array(MASK_COLOURS[rng.integers(len(MASK_COLOURS))]) if rng.random() < 0.8 else dye(rng)
    return prop(join([grid(sheet[::-1]), *loops]), colour, Material(texture="felt"))


def _ear_loop(top: np.ndarray, bottom: np.ndarray, ear: np.ndarray) -> Surface:
    outside = 0.04 * unit(ear * [1, 0, 0])
    around_ear = ear + outside + np.array([[0, 0.17, 0], [0, 0.15, -0.25], [0, -0.3, -0.2], [0, -0.38, 0]])
    return tube(np.vstack([top, around_ear, bottom]), 0.012, sides=4)
