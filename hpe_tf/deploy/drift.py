"""How far an export's answers are from its Keras network's, in the unit that matters for each kind of model."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hpe_tf.deploy.formats import Precision
from hpe_tf.geometry.rotations import geodesic
from hpe_tf.runtime.decode import decode_rotations, logistic
from hpe_tf.runtime.detector import to_cells
from hpe_tf.runtime.info import ModelInfo


class Measure(NamedTuple):
    drift: Callable[[np.ndarray, np.ndarray, ModelInfo], np.ndarray]
    """From the expected and the actual output for N images to (N,) distances."""
    unit: str
    tolerances: dict[Precision, float]
    """The largest mean drift that an export may have."""


def _pose_drift(expected: np.ndarray, actual: np.ndarray, info: ModelInfo) -> np.ndarray:
    return geodesic(decode_rotations(expected, info), decode_rotations(actual, info))


def _detection_drift(expected: np.ndarray, actual: np.ndarray, info: ModelInfo) -> np.ndarray:
    """The largest change of any cell's face score."""
    before, after = (logistic(to_cells(maps)[..., 0]) for maps in (expected, actual))
    return np.abs(after - before).max(axis=(1, 2))


POSE = Measure(_pose_drift, "°", {"fp32": 0.01, "fp16": 0.2, "int8": 2.0})
DETECTIONS = Measure(_detection_drift, " in score", {"fp32": 0.001, "fp16": 0.01, "int8": 0.1})


def measure_for(info: ModelInfo) -> Measure:
    return DETECTIONS if info.output == "detections" else POSE
