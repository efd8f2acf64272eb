"""How well a pose model does on a camera, as far as that can be told without labels."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from hpe_tf.adaptation.flaws import filming
from hpe_tf.adaptation.footage import Frame
from hpe_tf.adaptation.renders import held_out_inputs
from hpe_tf.adaptation.survey import Survey
from hpe_tf.adaptation.tones import Tones
from hpe_tf.deploy.samples import evenly
from hpe_tf.geometry.boxes import centre_and_side, mirror_boxes
from hpe_tf.geometry.euler import euler_to_matrix
from hpe_tf.geometry.rotations import MIRROR_SIGNS, geodesic, nearest_rotation
from hpe_tf.runtime.decode import decode_rotations
from hpe_tf.runtime.estimator import MIN_SCORE, Estimator
from hpe_tf.runtime.info import ModelInfo
from hpe_tf.training.randomness import Random

TURNS = (-15.0, 15.0)
SURROUNDINGS = 1.2  # how far from a box's centre a turned crop can read, in sides of the crop


class Evidence(msgspec.Struct, frozen=True):
    """Mean angles in degrees. The first four are for the faces in the frames that were kept aside."""

    rotation: float
    """By how much the answer misses a known turn of the picture."""
    flip: float
    """Between the answer for the mirrored picture and the mirrored answer."""
    spread: float
    """Between an answer and the mean answer. A model that has collapsed has none."""
    jitter: float | None
    """Between one frame of a video and the next."""
    imitated: float
    """The error on labelled renders in the camera's look. Training saw none of these heads."""
    plain: float
    """The error on the same renders as they are."""

    @property
    def inconsistency(self) -> float:
        return (self.rotation + self.flip) / 2


class Renders(NamedTuple):
    """(N, size, size, 3) inputs of the pose network, and their (N, 3, 3) true rotations."""

    plain: np.ndarray
    imitated: np.ndarray
    rotations: np.ndarray


def held_out_renders(references: np.ndarray, info: ModelInfo, tones: Tones) -> Renders:
    """Return renders that training never saw, plain and in the look of (N, size, size, 3) inputs."""
    plain, rotations = held_out_inputs(info.input_size, info.crop_margin)
    shown = (255 - plain if tones.negative else plain).astype(np.float32)
    looks = np.array(evenly(references, len(plain)), np.float32)
    imitated = filming(references, tones)(shown, looks, Random.at(0))
    return Renders(plain, np.asarray(imitated).astype(np.uint8), rotations)


def reads_negatives(estimator: Estimator) -> bool:
    """Say whether a model was made for a camera that shows light as dark."""
    plain, rotations = held_out_inputs(estimator.info.input_size, estimator.info.crop_margin)
    return _error(estimator, 255 - plain, rotations) < _error(estimator, plain, rotations)


class Examiner:
    """Puts the same questions to one model about each face that it is shown."""

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator
        self.answers: list[np.ndarray] = []
        self._misses: dict[str, list[float]] = {"rotation": [], "flip": [], "jitter": []}

    def show(self, frame: Frame, box: np.ndarray) -> None:
        centre, side = centre_and_side(box)
        reach = SURROUNDINGS * self.estimator.info.crop_margin * side
        (left, top), (right, bottom) = (np.maximum(centre + sign * reach, 0).astype(int) for sign in (-1, 1))
        rgb, box = frame.rgb[top:bottom, left:right], box - [left, top, left, top]
        answer = self._ask(rgb, box)
        self.answers.append(answer)
        mirrored = self._ask(rgb[:, ::-1], mirror_boxes(box, rgb.shape[1]))
        self._note("flip", mirrored, answer * MIRROR_SIGNS)
        for turn in TURNS:
            # OpenCV turns anticlockwise, and puts pixel centres at whole numbers.
            warp = cv2.getRotationMatrix2D((centre - [left, top] - 0.5).tolist(), -turn, 1.0)
            turned = self._ask(cv2.warpAffine(rgb, warp, rgb.shape[1::-1]), box)
            self._note("rotation", turned, euler_to_matrix(np.array([0, 0, turn])) @ answer)
        if frame.following is not None and frame.following.shape == frame.rgb.shape:
            self._note("jitter", self._ask(frame.following[top:bottom, left:right], box), answer)

    def evidence(self, renders: Renders) -> Evidence:
        """Sum up. It must have been shown a face."""
        answers, means = (
            np.array(self.answers),
            {name: _mean(misses) for name, misses in self._misses.items() if misses},
        )
        imitated, plain = (
            _error(self.estimator, images, renders.rotations) for images in (renders.imitated, renders.plain)
        )
        spread = _mean(geodesic(answers, nearest_rotation(answers.sum(axis=0))))
        return Evidence(means["rotation"], means["flip"], spread, means.get("jitter"), imitated, plain)

    def _ask(self, rgb: np.ndarray, box: np.ndarray) -> np.ndarray:
        return self.estimator.predict(rgb, box[None]).rotation[0]

    def _note(self, name: str, answer: np.ndarray, expected: np.ndarray) -> None:
        self._misses[name].append(float(geodesic(answer, expected)))


def seen_angles(estimator: Estimator, survey: Survey) -> np.ndarray:
    """Return (N, 3) yaw, pitch and roll of those of the survey's crops in which the model sees a face."""
    found = [estimator.predict(rgba[..., :3], survey.box[None], refine=estimator.locates) for rgba in survey.crops]
    return np.array([poses.angles[0] for poses in found if poses.scores[0] >= MIN_SCORE]).reshape(-1, 3)


def _error(estimator: Estimator, inputs: np.ndarray, rotations: np.ndarray) -> float:
    return _mean(geodesic(decode_rotations(estimator.model(inputs), estimator.info), rotations))


def _mean(values: Sequence[float] | np.ndarray) -> float:
    return float(np.mean(values))
