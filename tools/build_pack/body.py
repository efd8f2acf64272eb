"""The body: its morph targets, and what is baked into its vertices."""

import json
import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull

from hpe_tf.synth.person import ANCESTRIES
from hpe_tf.synth.surfaces import vertex_normals

from .formats import Proxy, read_base, read_target
from .occlusion import bake_openness

SEXES = ("female", "male")
SLIDER_GROUPS = ("head", "nose", "mouth", "chin", "cheek", "forehead", "eyebrows", "neck", "eyes", "ears", "asym")
OPPOSITES = ("decr/incr", "down/up", "in/out", "backward/forward", "concave/convex", "compress/uncompress", "l/r")
SPREADS = {  # The standard deviation of a slider, where 1 is MakeHuman's full range. The first match counts.
    "breast|trunk|head-trans|head-angle|neck-trans|neck-height|pointed|ear-shape-tri|nubian": 0,
    "(nose|mouth)-trans-(in|out)": 0,
    "^asym": 0.11,
    "head-scale|head-back|forehead|neck": 0.14,
    "head-(age|fat)": 0.25,
    "^head|chin-triangle": 0.12,
    "-trans-|eye-": 0.2,
    "": 0.22,
}
BONES = {"head": 1, "neck_01": 0.45}  # how far each turns with the head
ABOVE_CHEST = 4


@dataclass(frozen=True)
class Body:
    base: np.ndarray
    skin: Proxy
    targets: dict[str, np.ndarray]
    """Sets of (count, N, 3) displacements."""
    identity_names: list[str]
    expression_names: list[str]
    eyes: np.ndarray
    """The helper vertices that place the eyeballs."""
    mean: np.ndarray
    """(N, 3) the mean young adult."""
    normals: np.ndarray
    openness: np.ndarray
    follow: np.ndarray


def read_body(anny: Path) -> Body:
    folder = anny / "mpfb2"
    base, skin = read_base(folder / "3dobjs/base.obj")
    count, faces = len(base), skin.faces[..., 0]
    groups = json.loads((folder / "mesh_metadata/basemesh_vertex_groups.json").read_text())
    eyeballs = [np.concatenate([np.arange(a, b + 1) for a, b in groups[f"helper-{side}-eye"]]) for side in "lr"]
    eyes = np.concatenate(eyeballs)

    identity = _identity_modes(folder / "targets", count)
    shapes = {**_macro_targets(folder / "targets/macrodetails", count), "identity": np.array(list(identity.values()))}
    # Shapes are centred on the eyes, so that the head stays in place.
    targets = {name: shape - shape[:, eyes].mean(1, keepdims=True) for name, shape in shapes.items()}
    units = [path for path in sorted(anny.glob("faceunits01/targets/*/*.target")) if "tongue" not in path.name]
    targets["expr"] = np.array([read_target(path, count) for path in units])

    mean = base + targets["macro"][1::3].mean(0)
    normals = vertex_normals(mean, faces)
    blockers = [
        faces[(base[faces, 1] > ABOVE_CHEST).all(1)],
        *(eye[ConvexHull(mean[eye]).simplices] for eye in eyeballs),
    ]
    return Body(
        base=base,
        skin=skin,
        targets=targets,
        identity_names=list(identity),
        expression_names=[path.stem for path in units],
        eyes=eyes,
        mean=mean,
        normals=normals,
        openness=bake_openness(mean, normals, np.concatenate(blockers)),
        follow=_follow(folder / "rigs/standard/weights.game_engine.json", count),
    )


def _macro_targets(folder: Path, count: int) -> dict[str, np.ndarray]:
    names = {
        "macro": ["-".join(words) for words in product(ANCESTRIES, SEXES, ("child", "young", "old"))],
        "fat": [f"universal-{sex}-young-averagemuscle-{end}weight" for sex, end in product(SEXES, ("min", "max"))],
    }
    return {key: np.array([read_target(folder / f"{name}.target.gz", count) for name in names[key]]) for key in names}


def _identity_modes(folder: Path, count: int) -> dict[str, np.ndarray]:
    """Merge opposite face sliders, and left with right, into modes to be weighted by standard normal numbers."""
    ends = {end: (pair, sign) for pair in OPPOSITES for end, sign in zip(pair.split("/"), (-0.5, 0.5), strict=True)}
    modes: dict[str, np.ndarray] = {}
    for path in (path for group in SLIDER_GROUPS for path in sorted((folder / group).glob("*.target.gz"))):
        name = re.sub("^[lr]-", "", path.name.partition(".")[0])
        if spread := next(spread for pattern, spread in SPREADS.items() if re.search(pattern, name)):
            stem, end = name.rsplit("-", 1)
            axis, sign = ends.get(end, (end, 1))
            modes[f"{stem}-{axis}"] = modes.get(f"{stem}-{axis}", 0) + spread * sign * read_target(path, count)
    return modes


def _follow(rig: Path, count: int) -> np.ndarray:
    weights, follow = json.loads(rig.read_text())["weights"], np.zeros(count)
    for bone, share in BONES.items():
        for vertex, weight in weights[bone]:
            follow[vertex] += share * weight
    return follow
