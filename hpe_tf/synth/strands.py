"""Combed hair: ribbons that grow from the scalp, follow the skull and then fall, in clumps and waves."""

import numpy as np
from numpy.random import Generator

from hpe_tf.synth.hair import TEXTURE_GAIN, hair_material, hang
from hpe_tf.synth.mesh import Mesh, vertices
from hpe_tf.synth.pack import pack
from hpe_tf.synth.person import Person
from hpe_tf.synth.skin import above_hairline
from hpe_tf.synth.surfaces import dot, smoothstep, unit

LONG, SHORT = (320, 8), (600, 3)  # ribbons, and joints in each
CLUMPS = 60
HALF_WIDTH = 0.09
EQUATOR = 0.3  # the height where the skull is widest; below it hair falls straight


def combed_hair(person: Person, long: bool, rng: Generator) -> Mesh:
    count, joints = LONG if long else SHORT
    lift = rng.uniform(*((0.1, 0.45) if long else (0.03, 0.2))) * np.sort(
        rng.uniform(0.25, 1, count)
    )  # inner layers first
    paths, normals = _comb(_roots(person, count, rng), lift, joints, long, rng)
    along = np.linspace(0, 1, joints, dtype=np.float32)[:, None]

    leaders = rng.choice(count, CLUMPS, replace=False)
    clump = (normals[:, 0] @ normals[leaders, 0].T).argmax(1)
    waves = np.sin(along * rng.uniform(6, 14) + rng.uniform(0, 2 * np.pi, (CLUMPS, 1, 3)))[clump]
    paths += (paths[leaders][clump] - paths) * along * rng.uniform(0, 0.45)
    paths += waves * np.sqrt(along) * rng.random() ** 2 * (0.18 if long else 0.05)

    tangents = unit(np.gradient(paths, axis=1))
    across = unit(np.cross(tangents, normals) + normals * rng.normal(0, 0.35, (count, 1, 1)))
    across *= HALF_WIDTH * rng.uniform(0.4, 1.2, (count, 1, 1)) * (1 - 0.7 * along**3)
    points = np.stack([paths - across, paths + across], 2).reshape(-1, 3)
    normals = unit(normals - 0.8 * tangents * dot(tangents, normals)).reshape(-1, 3).repeat(2, axis=0)
    uv = np.empty((count, joints, 2, 2))
    uv[..., 0], uv[..., 1] = rng.random((count, 1, 1)) + np.array([0, 0.08]), 0.02 + 0.96 * along
    tone = rng.uniform(0.8, 1.2, CLUMPS)[clump] * rng.uniform(0.88, 1.12, count) * (0.6 + 0.5 * lift / lift.max())
    colour = tone.repeat(2 * joints)[:, None] * person.hair_colour * TEXTURE_GAIN
    table = vertices(points, normals, colour, uv.reshape(-1, 2), *hang(points), masks=(1, 3 * uv[..., 0].ravel()))

    quads = 2 * (np.arange(count)[:, None] * joints + np.arange(joints - 1))
    triangles = quads[..., None] + np.array([0, 1, 3, 0, 3, 2])
    return Mesh(table, triangles.reshape(-1, 3), hair_material("strand", rng), shadow=triangles[::2].reshape(-1, 3))


def _roots(person: Person, count: int, rng: Generator) -> np.ndarray:
    """Scatter points evenly over the scalp."""
    faces = pack().skin[pack().parts["body"].faces]
    on_scalp = (above_hairline(pack().base, rng.uniform(0.68, 0.9)) > 0) & (np.abs(pack().base[:, 0]) < 0.76)
    corners = person.neutral[faces[on_scalp[faces[:, 0]]]]
    area = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1).astype(float)
    chosen = corners[rng.choice(len(corners), count, p=area / area.sum())]
    return np.einsum("rci,rc->ri", chosen, rng.dirichlet(np.ones(3), count))


def _comb(
    roots: np.ndarray, lift: np.ndarray, joints: int, long: bool, rng: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Grow (R, 3) roots into (R, joints, 3) paths that keep `lift` off an ellipsoid skull. Also return its normals."""
    count, low, high = len(roots), roots.min(0), roots.max(0)
    centre = np.array([0, EQUATOR, (low[2] + high[2]) / 2])
    radii = np.array([high[0], high[1] - EQUATOR, (high[2] - low[2]) / 2 + 0.08])
    length = rng.uniform(0.65, 1, count) * (rng.uniform(1.4, 3.6) if long else rng.uniform(0.2, 0.7))
    if not long:
        length *= 0.4 + 0.6 * smoothstep(0.25, 0.95, roots[:, 1])
    side = np.sign(roots[:, 0] - rng.normal(0, 0.25))  # of the parting
    swept_back = rng.uniform(0.1, 1) if long else rng.normal(0.2, 1)
    spikiness = 0 if long else 0.6 * rng.random() ** 2
    stray = rng.normal(0, rng.uniform(0.03, 0.2), (count, 3))

    def on_skull(points: np.ndarray) -> np.ndarray:
        return np.maximum((points - centre) / radii, [-np.inf, 0, -np.inf])

    root_level = np.linalg.norm((roots - centre) / radii, axis=1)
    paths, normals, point = [], [], roots
    for joint in range(joints):
        normal = unit(on_skull(point) / radii)
        paths.append(point)
        normals.append(normal)
        top, front = smoothstep(0.05, 0.85, point[:, 1]), smoothstep(-0.15, 0.45, point[:, 2])
        backwards = swept_back * top * (0.3 + front) + 0.25 * front * long
        heading = np.column_stack([side * (top + 0.6 * front), 0.8 * top - 1, -backwards]) + stray
        heading = unit(heading - normal * dot(heading, normal)) + normal * spikiness
        point = point + heading * (length / (joints - 1))[:, None]
        scaled = on_skull(point)
        level = np.linalg.norm(scaled, axis=1)
        wanted = root_level + (1 - root_level) * long * joint / joints + lift * np.sqrt((joint + 1) / (joints - 1))
        held = (level < wanted) | ((point[:, 1] > 0.15) & (spikiness < 0.25))
        point = point + scaled * radii * np.where(held, wanted / level - 1, 0)[:, None]
    return np.stack(paths, 1, dtype=np.float32), np.stack(normals, 1, dtype=np.float32)
