"""Sharing the faces of one crowded frame among the cores."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from hpe_tf.runtime.model_file import Model, load_model

FACES_WORTH_A_THREAD = 8


class CrowdModel(Model):
    """Runs copies of a .tflite network side by side. LiteRT takes one face at a time, so the answers are the same."""

    def __init__(self, model: Model, workers: int) -> None:
        self.path, self.info, self.detector_file = model.path, model.info, model.detector_file
        self._copies, self._workers, self._pool = [model], workers, ThreadPoolExecutor(workers)

    def __call__(self, images: np.ndarray) -> np.ndarray:
        count = min(self._workers, len(images) // FACES_WORTH_A_THREAD)
        if count < 2:
            return self._copies[0](images)
        self._copies += [load_model(self.path) for _ in range(count - len(self._copies))]
        outputs = self._pool.map(lambda copy, share: copy(share), self._copies, np.array_split(images, count))
        return np.concatenate(list(outputs))
