"""Arithmetic on triangle meshes. Points are (V, 3) and triangles are (T, 3) indices, anticlockwise from outside."""

from functools import cache

import numpy as np

Surface = tuple[np.ndarray, np.ndarray]
"""Points and triangles."""

TUBE_SIDES = 6
HULL_PLANES = 500


def smoothstep(start: float | np.ndarray, end: float | np.ndarray, x: np.ndarray) -> np.ndarray:
    """Rise smoothly from 0 at `start` to 1 at `end`, which may be the smaller."""
    t = np.minimum(np.maximum((x - start) / (end - start), 0), 1)
    return t * t * (3 - 2 * t)


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return (..., 1) products of (..., 3) vectors."""
    return np.einsum("...i,...i->...", a, b)[..., None]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.sqrt(dot(vectors, vectors)) + 1e-9)


def vertex_normals(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Return (V, 3) unit normals, weighted by area."""
    corners = np.ascontiguousarray(triangles.T)
    coordinates = np.ascontiguousarray(points.T, np.float32).take(corners, axis=1)
    a, b = coordinates[:, 1] - coordinates[:, 0], coordinates[:, 2] - coordinates[:, 0]
    cross = (a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1)))
    sums = [np.bincount(corners.ravel(), np.tile(component, 3), len(points)) for component in cross]
    return unit(np.array(sums, np.float32).T)


@cache
def _grid_triangles(rows: int, columns: int, closed: bool) -> np.ndarray:
    index = np.arange(rows * columns).reshape(rows, columns)
    if closed:
        index = np.column_stack([index, index[:, 0]])
    a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
    return np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)


def grid(points: np.ndarray, closed: bool = False) -> Surface:
    """Connect (rows, columns, 3) points; `closed` joins the last column to the first."""
    return points.reshape(-1, 3), _grid_triangles(points.shape[0], points.shape[1], closed)


def tube(path: np.ndarray, radius: float | np.ndarray, sides: int = TUBE_SIDES) -> Surface:
    """Sweep a circle of one radius, or of (K,) radii, along a (K, 3) path."""
    tangent = unit(np.gradient(path, axis=0))
    across = unit(np.cross(tangent, [0.31, 0.2, 0.93]))  # any direction that paths do not follow
    turn = np.linspace(0, 2 * np.pi, sides, endpoint=False)[:, None]
    rings = across[:, None] * np.cos(turn) + np.cross(tangent, across)[:, None] * np.sin(turn)
    return grid(path[:, None] + np.reshape(radius, (-1, 1, 1)) * rings, closed=True)


def join(surfaces: list[Surface]) -> Surface:
    starts = np.cumsum([0] + [len(points) for points, _ in surfaces[:-1]])
    triangles = [triangles + start for (_, triangles), start in zip(surfaces, starts, strict=True)]
    return np.concatenate([points for points, _ in surfaces]), np.concatenate(triangles)


@cache
def sphere_directions(count: int) -> np.ndarray:
    """Return (count, 3) unit vectors spread evenly, on a Fibonacci spiral."""
    height, turn = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - np.sqrt(5))
    radius = np.sqrt(1 - height**2)
    return np.column_stack([radius * np.cos(turn), height, radius * np.sin(turn)]).astype(np.float32)


def shrink_wrap(points: np.ndarray, centre: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Return (..., 1) distances from `centre` to the convex hull of `points`, along (..., 3) unit directions."""
    planes = sphere_directions(HULL_PLANES).T
    reach = ((points - centre).astype(np.float32) @ planes).max(0)
    return 1 / (directions.astype(np.float32) @ (planes / reach)).max(-1, keepdims=True)


def ripples(points: np.ndarray, lowest: float, highest: float, rng: np.random.Generator) -> np.ndarray:
    """Return smooth (..., 3) noise of about unit size, with frequencies in the given range of radians a decimetre."""
    waves = 8
    frequencies = (rng.normal(size=(3, waves)) * np.geomspace(lowest, highest, waves)).astype(np.float32)
    amplitudes = (rng.normal(size=(waves, 3)) * np.geomspace(0.7, 0.28, waves)[:, None]).astype(np.float32)
    phases = rng.uniform(0, 2 * np.pi, waves).astype(np.float32)
    return np.sin(points.astype(np.float32) @ frequencies + phases) @ amplitudes


def simplify(features: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Merge the vertices whose (V, F) features round alike into the most central one. Return the triangles left."""
    _, cluster, sizes = np.unique(np.round(features), axis=0, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(cluster, column) / sizes for column in features.T])
    order = np.lexsort((np.linalg.norm(features - means[cluster], axis=1), cluster))
    merged = order[np.cumsum(sizes) - sizes][cluster][triangles]
    return merged[(merged != np.roll(merged, 1, axis=1)).all(1)]
