"""Hair styles from the pack, varied in parting, length, volume and wave, and what they share with combed hair."""

import numpy as np
from numpy.random import Generator

from hpe_tf.synth.mesh import Material, Mesh
from hpe_tf.synth.pack import from_skull, pack
from hpe_tf.synth.person import Person
from hpe_tf.synth.surfaces import dot, ripples, smoothstep, unit, vertex_normals

STYLES = {  # share among men, share among women
    "short01": (0.25, 0.04),
    "short02": (0.28, 0.04),
    "short03": (0.06, 0.05),
    "short04": (0.27, 0.06),
    "afro01": (0.07, 0.05),
    "bob01": (0.01, 0.04),
    "bob02": (0.01, 0.12),
    "braid01": (0.0, 0.08),
    "long01": (0.02, 0.29),
    "ponytail01": (0.03, 0.23),
}
HANGING = ("bob01", "bob02", "long01")
TEXTURE_GAIN = 3.6  # hair textures are mid grey
MIRROR = np.array([-1, 1, 1], np.float32)


def random_style(person: Person, rng: Generator) -> str:
    return str(rng.choice(list(STYLES), p=[shares[not person.male] for shares in STYLES.values()]))


def hair_material(texture: str, rng: Generator) -> Material:
    return Material(
        "hair",
        texture,
        specular=rng.uniform(0.02, 0.14) * (0.3 if "afro" in texture else 1),
        shininess=rng.uniform(10, 40),
        noise_offset=rng.random(2),
        mottling=rng.uniform(0.4, 1.3),
        hair_colour=np.array([1.5, 1.38, 1.22]) ** rng.uniform(0, 1.6),
    )


def hang(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `follow` and `openness` for hair: the ends rest on the shoulders, in the shade of the head."""
    height = points[:, 1]
    return 0.25 + 0.75 * smoothstep(-2.15, -0.45, height), 0.55 + 0.4 * smoothstep(-1.15, 0.85, height)


def styled_hair(person: Person, style: str, band: np.ndarray | None, rng: Generator) -> Mesh:
    """Fit one of `STYLES`, tucked under the (K, 3) `band` of a hat if there is one."""
    part = pack().parts[f"hair_{style}"]
    if rng.random() < 0.5:
        points = part.fit(person.neutral)
    else:
        points = part.fit(person.neutral.take(pack().mirrored, axis=0) * MIRROR) * MIRROR
    outward = unit(from_skull(points))
    points[:, 1] += np.minimum(points[:, 1] + 0.25, 0) * rng.uniform(-0.5, 0.35)
    if band is None:
        points += _tousle(points, outward, rng) * (0.3 if style == "afro01" else 1)
        opacity = np.ones(len(points))
    else:
        points, above_band = _tuck(points, band)
        opacity = 1 - 20 * above_band
    if rng.random() < 0.8:  # Most people keep their fringe out of their eyes.
        x, y, z = points.T
        before_face = smoothstep(0.7, 0.4, np.hypot(x, np.maximum(y - 0.1, 0) * rng.uniform(0.8, 2)))
        opacity = np.minimum(opacity, 1 - 1.2 * before_face * smoothstep(0.2, 0.45, z))
    normals = vertex_normals(points, part.faces)
    normals = unit(0.6 * normals * np.sign(dot(normals, outward)) + outward)
    around = np.abs(np.arctan2(outward[:, 0], outward[:, 2]))
    table = part.vertices(points, person.hair_colour * TEXTURE_GAIN, *hang(points), (opacity, around), normals)
    return Mesh(table, part.triangles, hair_material(f"hair_{style}", rng), shadow=part.shadow)


def _tousle(points: np.ndarray, outward: np.ndarray, rng: Generator) -> np.ndarray:
    """Return displacements that add volume and waves, away from the face."""
    free = np.maximum(smoothstep(0.6, -0.05, points[:, 2:]), smoothstep(0.75, 1.25, points[:, 1:2]))
    wave = ripples(points, 1.5, 9, rng) * rng.uniform(0, 0.045)
    volume = 0.16 * rng.random() ** 2 + 0.3 * rng.random() ** 2 * smoothstep(0.4, -1.2, points[:, 1:2])
    return free * (outward * (volume + 0.5 * np.abs(wave[:, :1])) + 0.6 * wave)


def _tuck(points: np.ndarray, band: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pull hair in under a hat's band. Also return each point's height above the band."""
    hair, ring = points - band.mean(0), band - band.mean(0)
    height = hair[:, 1] - hair[:, ::2] @ np.linalg.lstsq(ring[:, ::2], ring[:, 1])[0]
    bearing, ring_bearing = np.arctan2(hair[:, 0], hair[:, 2]), np.arctan2(ring[:, 0], ring[:, 2])
    limit = np.interp(bearing, ring_bearing, np.hypot(ring[:, 0], ring[:, 2]), period=2 * np.pi)
    limit *= 1.03 + 0.7 * np.maximum(-height, 0)  # a cone, so that the hair stays outside the skull
    hair[:, ::2] *= np.minimum(limit / (np.hypot(hair[:, 0], hair[:, 2]) + 1e-6), 1)[:, None]
    return hair + band.mean(0), height
