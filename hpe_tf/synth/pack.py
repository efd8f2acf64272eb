"""The asset pack's meshes. assets/README.md says where they come from, and tools/build_pack builds them."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from hpe_tf.synth.mesh import vertices
from hpe_tf.synth.surfaces import simplify, vertex_normals

ASSETS = Path(__file__).parent / "assets"
ORIGIN = np.array([0, 7.15, 0.75], np.float32)
"""The model frame's origin in the pack, whose own is at the hips."""
SKULL_CENTRE = np.array([0, 0.3, -0.2], np.float32)

# Triangles smaller than a pixel cost as much to draw as large ones, so vertices closer than this are merged.
DETAIL = {"teeth": 0.03, "tongue": 0.08, "cloth": 0.06, "lash": 0.025, "body": 0.028, "hair": 0.04}
SHADOW_DETAIL = 0.12
INSIDE_COARSENING = 5  # inside the mouth and behind the eyes
UV_DETAIL = 0.12  # keeps vertices on different islands of a texture apart
MOTION_DETAIL = 0.03  # keeps lips and eyelids apart


def from_skull(points: np.ndarray) -> np.ndarray:
    """Return (V, 3) offsets from the skull's centre or, for points below it, from the axis that hair falls around."""
    return np.maximum(points - SKULL_CENTRE, np.array([-np.inf, 0, -np.inf], np.float32))


@dataclass(frozen=True)
class Part:
    """A mesh that follows the body: each of its points is an offset from a blend of three body vertices."""

    anchors: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    faces: np.ndarray
    """(T, 3) indices of points."""
    corners: np.ndarray
    """(V,) the point of each drawn vertex. A point on a texture seam is drawn several times."""
    uv: np.ndarray
    triangles: np.ndarray
    """(T, 3) indices of drawn vertices."""
    shadow: np.ndarray
    """Fewer triangles with about the same outline."""

    def fit(self, body: np.ndarray) -> np.ndarray:
        """Return the part's points on the given body vertices."""
        return np.einsum("pa,pai->pi", self.weights, body.take(self.anchors, axis=0)) + self.offsets

    def vertices(
        self,
        points: np.ndarray,
        colour: ArrayLike,
        follow: ArrayLike = 1.0,
        openness: ArrayLike = 1.0,
        masks: tuple[ArrayLike, ArrayLike] = (1.0, 0.0),
        normals: np.ndarray | None = None,
    ) -> np.ndarray:
        """Turn attributes of the points into drawn vertices."""
        normals = vertex_normals(points, self.faces) if normals is None else normals
        table = vertices(points, normals, colour, 0, follow, openness, masks).take(self.corners, axis=0)
        table[:, 6:8] = self.uv
        return table


class Pack:
    """The body has N vertices. Morph targets are (count, N, 3) displacements."""

    def __init__(self) -> None:
        with np.load(ASSETS / "mesh.npz") as file:
            self.arrays = {name: a.astype(np.float32) if a.dtype == np.float16 else a for name, a in file.items()}
        self.base = self.arrays["base"] - ORIGIN
        self.mean = self.base + self.arrays["macro"][1::3].mean(0)
        """The mean young adult."""
        self.landmarks = self.arrays["lm"]
        self.expression_names: list[str] = self.arrays["expr_names"].tolist()
        self.identity_names: list[str] = self.arrays["identity_names"].tolist()
        self.parts = {key.removesuffix(".ref"): self._part(key) for key in self.arrays if key.endswith(".ref")}
        self.skin = self.parts["body"].anchors[:, 0]
        """The body vertex of each point of the "body" part."""
        self.head = self.skin[self.arrays["hw"][self.skin] > 0.9]
        self.mirrored = _mirrored(self.base)

    def names(self, prefix: str) -> list[str]:
        return [name for name in self.parts if name.startswith(prefix)]

    def _part(self, key: str) -> Part:
        name = key.removesuffix(".ref")
        anchors, corners, triangles = (self.arrays[f"{name}.{field}"].astype(np.intp) for field in ("ref", "vi", "tri"))
        weights, offsets, uv = (self.arrays[f"{name}.{field}"] for field in ("w", "off", "uv"))
        offsets = offsets + (weights.sum(1, keepdims=True) - 1) * ORIGIN
        part = Part(anchors, weights, offsets, np.asfortranarray(corners[triangles]), corners, uv, triangles, triangles)
        points = part.fit(self.mean)[corners]
        if detail := DETAIL.get(name.partition("_")[0]):
            opening = [name.startswith(("jawOpen", "eyeBlink")) for name in self.expression_names]
            motion = part.fit(self.mean + self.arrays["expr"][opening].sum(0))[corners] - points
            features = np.column_stack([points / detail, uv / UV_DETAIL, motion / MOTION_DETAIL])
            if name == "body":
                inside = self.arrays["ao"][anchors[corners, :1]] < 0.01
                features = np.column_stack([np.where(inside, features / INSIDE_COARSENING, features), inside])
            triangles = simplify(features, triangles)
        if name.startswith("hair"):  # See-through layers blend rightly only when the inner ones are drawn first.
            triangles = triangles[np.linalg.norm(from_skull(points[triangles].mean(1)), axis=1).argsort()]
        return replace(part, triangles=triangles, shadow=simplify(points / SHADOW_DETAIL, triangles))


def _mirrored(points: np.ndarray) -> np.ndarray:
    """Return, for each point of a symmetric mesh, the index of its twin on the other side."""
    keys = np.round(points.astype(float) * 1e4).astype(int).tolist()
    index = {(x, y, z): i for i, (x, y, z) in enumerate(keys)}
    return np.array([index.get((-x, y, z), i) for i, (x, y, z) in enumerate(keys)])


@cache
def pack() -> Pack:
    return Pack()
