"""One pass over the footage that collects what training needs: distinct faces, and pieces of whole frames."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from hpe_tf.adaptation.footage import Footage
from hpe_tf.adaptation.scout import Sighting
from hpe_tf.adaptation.windows import Scene, cut_looks, cut_scenes
from hpe_tf.geometry.crop import crop
from hpe_tf.runtime.detector import searched
from hpe_tf.runtime.info import ModelInfo

CONTEXT = 1.5
"""How much more than the network's crop is stored, so that it can be moved and turned."""
OVERSAMPLING = 1.5  # makes up for the noise that resampling smooths away
MAX_CROP_BYTES = 500_000_000
MAX_LOOKS, MAX_SCENES, MAX_FRAMES = 4000, 10_000, 150
CUTS_PER_FRAME = 4
THUMBNAIL, DUPLICATE = 16, 0.99  # the side, and the correlation from which two faces count as one


@dataclass(frozen=True)
class Survey:
    """Nothing in it comes from the frames that are kept aside."""

    crops: np.ndarray
    """(N, S, S, 4) distinct faces, as the crop cache would hold them."""
    box: np.ndarray
    """(4,) where the face is in each of them."""
    looks: np.ndarray
    """(M, WINDOW, WINDOW, 3) pieces of any frame at every scale, whose look renders can take."""
    scenes: dict[str, np.ndarray]
    """What `cut_scenes` gives for the frames with faces. It is empty if there are none."""
    frames: list[np.ndarray]
    """A few whole frames, at the size at which the detector searches them."""
    share_with_faces: float
    info: ModelInfo
    """Describes the pose network for which the crops were cut."""

    @cached_property
    def inputs(self) -> np.ndarray:
        """The (N, size, size, 3) crops that the pose network would be given."""
        size, margin = self.info.input_size, self.info.crop_margin
        return np.array([crop(rgba, self.box, size, margin)[..., :3] for rgba in self.crops])


def take_survey(footage: Footage, find: Callable[[np.ndarray], Sighting], info: ModelInfo) -> Survey:
    """`info` describes the pose network."""
    random = np.random.default_rng(0)
    size, margin = round(info.input_size * CONTEXT * OVERSAMPLING), info.crop_margin * CONTEXT
    faces = _DistinctFaces(MAX_CROP_BYTES // (4 * size**2), size)
    looks: list[np.ndarray] = []
    scenes: list[Scene] = []
    frames: list[np.ndarray] = []
    has_faces = []
    for place, frame in enumerate(footage.frames("finding faces")):
        if frame.aside or (image := searched(frame.rgb)) is None:
            continue
        # Each frame may fill the stores only up to its share, so that the whole footage is in them.
        share = min((place + 1) / len(footage), 1.0)
        boxes, doubtful = find(frame.rgb)
        has_faces.append(len(boxes) > 0)
        for box in random.permutation(boxes):
            if faces.count < math.ceil(share * len(faces.crops)):
                faces.add(crop(frame.rgb, box, size, margin))
        if len(looks) < share * MAX_LOOKS:
            looks += cut_looks(image, random)
        for _ in range(CUTS_PER_FRAME):
            if len(boxes) and len(scenes) < share * MAX_SCENES:
                scale = len(image) / len(frame.rgb)
                scenes += cut_scenes(image, Sighting(boxes * scale, doubtful * scale), random)
        if len(frames) < share * MAX_FRAMES:
            frames.append(image)
    box = size / 2 * (1 + np.array([-1, -1, 1, 1]) / margin)
    columns = {name: np.array(values) for name, values in zip(Scene._fields, zip(*scenes, strict=True), strict=False)}
    share_with_faces = sum(has_faces) / max(len(has_faces), 1)
    return Survey(faces.crops[: faces.count], box, np.array(looks), columns, frames, share_with_faces, info)


class _DistinctFaces:
    def __init__(self, room: int, size: int) -> None:
        self.crops, self.count = np.empty((room, size, size, 4), np.uint8), 0
        self._thumbnails = np.empty((room, THUMBNAIL**2), np.float32)

    def add(self, rgb: np.ndarray) -> None:
        border = round(len(rgb) * (1 - 1 / CONTEXT) / 2)
        grey = cv2.cvtColor(rgb[border:-border, border:-border], cv2.COLOR_RGB2GRAY)
        thumbnail = cv2.resize(grey.astype(np.float32), (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA).ravel()
        thumbnail -= thumbnail.mean()
        length = np.linalg.norm(thumbnail)
        if length and (self._thumbnails[: self.count] @ thumbnail).max(initial=0) < DUPLICATE * length:
            self.crops[self.count] = cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA)
            self._thumbnails[self.count] = thumbnail / length
            self.count += 1
