"""From a pose network's raw (N, width) output to what it means. `ModelInfo` describes the layouts."""

import numpy as np

from hpe_tf.geometry.euler import euler_to_matrix
from hpe_tf.geometry.landmarks import LANDMARK_COUNT
from hpe_tf.geometry.rotations import six_d_to_matrix
from hpe_tf.runtime.info import LANDMARKS, SCORE, SIX_D, ModelInfo


def decode_rotations(output: np.ndarray, info: ModelInfo) -> np.ndarray:
    """Return (N, 3, 3) float64 rotations from an "angles", "rotation" or "face" output."""
    if info.output == "angles":
        return euler_to_matrix(output.astype(np.float64), info.convention)
    return six_d_to_matrix(output[:, SIX_D].astype(np.float64))


def decode_landmarks(output: np.ndarray) -> np.ndarray:
    """Return (N, 68, 2) landmarks in crop coordinates from a "face" output."""
    return output[:, LANDMARKS].reshape(-1, LANDMARK_COUNT, 2)


def decode_scores(output: np.ndarray) -> np.ndarray:
    """Return (N,) face scores from 0 to 1 from a "face" output."""
    return logistic(output[:, SCORE])


def logistic(logits: np.ndarray) -> np.ndarray:
    """Return 1 / (1 + exp(-logits)), in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * logits)
