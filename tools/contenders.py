"""Our models and their peers behind one interface. Each peer gets the crop that it was trained for."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import onnxruntime

from hpe_tf.evaluation.predictors import Predictor, with_true_boxes
from hpe_tf.geometry.boxes import centre_and_side
from hpe_tf.geometry.crop import crop
from hpe_tf.geometry.euler import euler_to_matrix
from hpe_tf.geometry.rotations import quaternion_to_matrix
from hpe_tf.runtime.estimator import Estimator

OPENTRACK_FILE = "head-pose-0.4-small-int8.onnx"
OPENTRACK_SIZE, OPENTRACK_MARGIN, OPENTRACK_RAISE = 129, 1.4, 0.1
FSANET_FILES = "fsanet-1x1-iter-688590.onnx", "fsanet-var-iter-688590.onnx"
FSANET_SIZE, FSANET_GROWTH = 64, 0.5


class Contender(NamedTuple):
    name: str
    files: list[Path]
    """The networks that one answer runs."""
    predict: Predictor


def ours(model: str) -> Contender:
    estimator = Estimator(model, threads=1)
    return Contender(Path(model).name, [estimator.model.path], with_true_boxes(estimator))


def opentrack(folder: Path) -> Contender:
    session = _session(folder / OPENTRACK_FILE)

    def quaternion(rgb: np.ndarray, box: np.ndarray) -> np.ndarray:
        raised = box - OPENTRACK_RAISE * centre_and_side(box)[1] * np.array([0, 1, 0, 1])
        grey = crop(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), raised, OPENTRACK_SIZE, OPENTRACK_MARGIN)
        return session.run(["quat"], {"x": grey[None, None] / np.float32(255) - 0.5})[0][0]

    def predict(rgb: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        return quaternion_to_matrix(np.array([quaternion(rgb, box) for box in boxes]))

    return Contender("opentrack 0.4-small", [folder / OPENTRACK_FILE], predict)


def fsanet(folder: Path) -> Contender:
    files = [folder / name for name in FSANET_FILES]
    sessions = [_session(file) for file in files]

    def angles(rgb: np.ndarray, box: np.ndarray) -> np.ndarray:
        growth = FSANET_GROWTH * (box[2:] - box[:2])
        x0, y0, x1, y1 = np.maximum([*(box[:2] - growth), *(box[2:] + growth)], 0).astype(int)
        bgr = cv2.resize(rgb[y0:y1, x0:x1], (FSANET_SIZE, FSANET_SIZE))[..., ::-1]
        pixels = (bgr.transpose(2, 0, 1)[None] - np.float32(127.5)) / 128
        return np.mean([session.run(None, {"input": pixels})[0][0] for session in sessions], axis=0)

    def predict(rgb: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        return euler_to_matrix(np.array([angles(rgb, box) for box in boxes]))

    return Contender("FSA-Net, two nets", files, predict)


def _session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
