"""One of our pose models in a benchmark's runtime: where the time for a whole frame goes."""

import threading
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from hpe_tf.data.backgrounds import background_tiles
from hpe_tf.data.renders import BUNDLE, LABELS
from hpe_tf.deploy.runtimes import Network, use_opencv_threads
from hpe_tf.deploy.timing import time_interleaved
from hpe_tf.runtime.estimator import STAGES, Estimator
from hpe_tf.runtime.model_file import Model

FRAME_WIDTH, FRAME_HEIGHT, HEAD_SIDE = 640, 480, 320


@dataclass(frozen=True)
class Split:
    """Median milliseconds in `Estimator.predict` for one frame."""

    frame: tuple[int, int]
    """Width and height."""
    faces: int
    detection_ms: float
    crop_ms: float
    network_ms: float
    total_ms: float
    """It includes decoding the outputs."""


class InRuntime(Model):
    """`model`, with its pose network run by `network`, which holds a batch of one."""

    def __init__(self, model: Model, network: Network) -> None:
        self.path, self.info, self.detector_file = model.path, model.info, model.detector_file
        self.network, self._lock = network, threading.Lock()

    def __call__(self, images: np.ndarray) -> np.ndarray:
        with self._lock:
            return np.concatenate([self.network.predict(image[None]) for image in images])


def time_splits(models: Sequence[InRuntime], rgb: np.ndarray, seconds: float) -> list[Split]:
    jobs = [_Pipeline(model, rgb) for model in models]
    totals = time_interleaved(jobs, seconds)
    return [job.split(float(np.median(ms))) for job, ms in zip(jobs, totals, strict=True)]


class _Pipeline:
    def __init__(self, model: InRuntime, rgb: np.ndarray) -> None:
        self.estimator, self.rgb = Estimator(model, model.network.case.threads), rgb
        self.faces = len(self.estimator.predict(rgb))
        self.spent: list[list[float]] = []

    def __call__(self) -> None:
        use_opencv_threads(self.estimator.threads)
        self.estimator.predict(self.rgb)
        self.spent.append([self.estimator.seconds[stage] for stage in STAGES])

    def split(self, total_ms: float) -> Split:
        detection, crop, network = np.median(1000 * np.diff(self.spent, axis=0), axis=0).tolist()
        return Split((self.rgb.shape[1], self.rgb.shape[0]), self.faces, detection, crop, network, total_ms)


def sample_frame() -> np.ndarray:
    """Return a webcam's worth of RGB pixels with one rendered head. It reads the bundle without unpacking it."""
    with zipfile.ZipFile(BUNDLE) as archive, archive.open(LABELS) as file:
        labels = np.load(file)
        plainest = labels["files"][np.argmax(labels["visible"] * labels["rotations"].trace(axis1=1, axis2=2))]
        bgra = cv2.imdecode(np.frombuffer(archive.read(plainest), np.uint8), cv2.IMREAD_UNCHANGED)
    assert bgra is not None
    head = cv2.resize(bgra, (HEAD_SIDE, HEAD_SIDE))
    frame, alpha = background_tiles(1, FRAME_WIDTH)[0, :FRAME_HEIGHT].copy(), head[..., 3:] / 255
    left = (FRAME_WIDTH - HEAD_SIDE) // 2
    behind = frame[-HEAD_SIDE:, left : left + HEAD_SIDE]
    behind[:] = alpha * head[..., 2::-1] + (1 - alpha) * behind
    return frame
