"""Readers for MakeHuman's meshes and morph targets."""

import gzip
import json
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Proxy:
    """A mesh whose P points each lie at an offset from a blend of three body vertices."""

    anchors: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    uv: np.ndarray
    faces: np.ndarray
    """(T, 3, 2) for each corner of a triangle, its point and its row of `uv`."""


def _fan(corners: list) -> list:
    return [[corners[0], *edge] for edge in pairwise(corners[1:])]


def read_base(path: Path) -> tuple[np.ndarray, Proxy]:
    """Read the base OBJ: all N vertices, helpers included, and the skin as a proxy that sits on them."""
    points, uv, faces, group = [], [], [], None
    for kind, *values in filter(None, map(str.split, path.read_text().splitlines())):
        if kind == "v":
            points.append(values[:3])
        elif kind == "vt":
            uv.append(values[:2])
        elif kind == "g":
            group = values[-1]
        elif kind == "f" and group == "body":
            faces += _fan([[int(index) - 1 for index in corner.split("/")[:2]] for corner in values])
    count = len(points)
    own, weights = np.arange(count)[:, None].repeat(3, 1), np.tile([1.0, 0, 0], (count, 1))
    return np.array(points, float), Proxy(own, weights, np.zeros((count, 3)), np.array(uv, float), np.array(faces))


def read_target(path: Path, count: int) -> np.ndarray:
    """Read a sparse morph target as (count, 3) displacements."""
    text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
    rows = np.array([line.split() for line in text.splitlines() if line[:1].isdigit()], float).reshape(-1, 4)
    displacements = np.zeros((count, 3), np.float32)
    displacements[rows[:, 0].astype(int)] = rows[:, 1:]
    return displacements


def read_proxy(folder: Path) -> tuple[Proxy, Path, np.ndarray]:
    """Read a three.js JSON mesh, the path of its texture, and an (N,) mask of the body vertices that it hides."""
    model = json.loads((folder / f"{folder.name}.json").read_text())
    stream, start, faces = model["faces"], 0, []
    while start < len(stream):  # Each face is its flags, its points, a material and its rows of uv.
        sides = 4 if stream[start] & 1 else 3
        face = stream[start + 1 : start + 2 + 2 * sides]
        faces += _fan(list(zip(face[:sides], face[-sides:], strict=True)))
        start += 1 + len(face)
    anchors, weights, offsets = (np.array(model[key]) for key in ("ref_vIdxs", "weights", "offsets"))
    proxy = Proxy(anchors, weights, offsets, np.reshape(model["uvs"][0], (-1, 2)), np.array(faces))
    return proxy, folder / model["materials"][0]["mapDiffuse"], np.array(model["metadata"]["deleteVerts"], bool)
