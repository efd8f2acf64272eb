"""Cutting meshes down to the bust, and fitting clothes and hats to the body."""

import numpy as np
from scipy.spatial import KDTree

from .body import Body
from .formats import Proxy

Part = dict[str, np.ndarray]
"""A part's arrays under their names in mesh.npz. `hpe_tf.synth.pack.Part` describes them."""

BUST_BOTTOM, BUST_HALF_WIDTH = 3.4, 3
CLEARANCE = 0.025  # between clothes and skin
RAY_START, RAY_LENGTH = 0.08, 0.4  # below the skin, and in all
BAND_SECTORS = 16


def fit(part: Part, body: np.ndarray) -> np.ndarray:
    return (body[part["ref"]] * part["w"][..., None]).sum(1) + part["off"]


def crop_to_bust(proxy: Proxy, base: np.ndarray, depth: float = np.inf) -> Part:
    """Keep the triangles on the bust that are within `depth` of the proxy's front."""
    points = fit({"ref": proxy.anchors, "w": proxy.weights, "off": proxy.offsets}, base)
    x, y, z = np.moveaxis(points[proxy.faces[..., 0]], -1, 0)
    kept = (y > BUST_BOTTOM).any(1) & (np.abs(x) < BUST_HALF_WIDTH).all(1) & (z > z.max() - depth).any(1)
    corners, triangles = np.unique(proxy.faces[kept].reshape(-1, 2), axis=0, return_inverse=True)
    used, corner_points = np.unique(corners[:, 0], return_inverse=True)
    return {
        "ref": proxy.anchors[used],
        "w": proxy.weights[used].astype(np.float32),
        "off": proxy.offsets[used].astype(np.float16),
        "vi": corner_points.astype(np.uint16),
        "uv": proxy.uv[corners[:, 1]].astype(np.float32),
        "tri": triangles.reshape(-1, 3).astype(np.uint16),
    }


def dress(garment: Part, hidden: np.ndarray, body: Body) -> Part:
    """Lift a garment off the skin, make it bend as that skin does, and add the skin it covers to the (N,) `hidden`."""
    faces = body.skin.faces[..., 0]
    torso = np.unique(faces)
    x, y, _ = body.mean[torso].T
    torso = torso[(body.follow[torso] < 0.6) & (y > BUST_BOTTOM - 0.4) & (np.abs(x) < BUST_HALF_WIDTH + 0.3)]
    distances, nearest = KDTree(body.mean[torso]).query(fit(garment, body.mean), 4)
    weights = 1 / (distances + 0.01)
    weights /= weights.sum(1, keepdims=True)
    lift = CLEARANCE * (body.normals[torso[nearest]] * weights[..., None]).sum(1)
    follow = (body.follow[torso[nearest]] * weights).sum(1)
    garment = {**garment, "off": (garment["off"] + lift).astype(np.float16), "hw": follow.astype(np.float16)}

    cloth, covered = fit(garment, body.mean)[garment["vi"][garment["tri"]]], hidden.copy()
    for vertex in torso[~hidden[torso] & (body.follow[torso] < 0.3)]:
        covered[vertex] = _ray_hits(body.mean[vertex] - RAY_START * body.normals[vertex], body.normals[vertex], cloth)
    covered[faces[~covered[faces].all(1)]] = False  # One ring of skin stays under each opening.
    return {**garment, "hide": hidden | covered}


def _ray_hits(origin: np.ndarray, direction: np.ndarray, triangles: np.ndarray) -> bool:
    """Möller and Trumbore's test against (T, 3, 3) triangles."""
    first, second, offset = (
        triangles[:, 1] - triangles[:, 0],
        triangles[:, 2] - triangles[:, 0],
        origin - triangles[:, 0],
    )
    p, q = np.cross(direction, second), np.cross(offset, first)
    u, v, t = np.array([(offset * p).sum(1), q @ direction, (second * q).sum(1)]) / ((first * p).sum(1) + 1e-15)
    return bool(((u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0) & (t < RAY_LENGTH)).any())


def hat_band(hat: Part, body: Body) -> np.ndarray:
    """Return the points where the crown meets the brim: in each direction, one that is low and close to the head."""
    points = fit(hat, body.mean)
    x, _, z = (points - points.mean(0)).T
    sectors = (np.arctan2(x, z) / (2 * np.pi) * BAND_SECTORS % BAND_SECTORS).astype(int)
    cost = points[:, 1] + 2 * KDTree(body.mean[np.unique(body.skin.faces[..., 0])]).query(points)[0]
    return np.array([np.where(sectors == sector, cost, np.inf).argmin() for sector in np.unique(sectors)])
