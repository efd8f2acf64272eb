"""Rewrite the test vectors of docs/contract.md from scene.png and the shipped models."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from hpe_tf import Estimator
from hpe_tf.runtime.detector import Detector
from hpe_tf.runtime.images import read_image, write_image
from hpe_tf.runtime.model_file import Model, load_model
from hpe_tf.runtime.poses import Poses

HERE = Path(__file__).parent
BOXES = [[462.3, 259.4, 537.2, 342.0], [116.0, 125.0, 279.0, 274.0], [-20.5, 10.25, 410.0, 390.0]]
"""They take 1, 2×2 and 4×4 samples for each pixel, and the last reaches outside the image."""
MIN_FACE = 44  # the scene is then resized, halved, and halved again at an odd height


class Recorder(Model):
    """Keeps a model's last input and output."""

    def __init__(self, name: str) -> None:
        self.model = load_model(name)
        self.path, self.info = self.model.path, self.model.info

    def __call__(self, images: np.ndarray) -> np.ndarray:
        self.input, self.output = images, self.model(images)
        return self.output


def rounded(values: Any) -> Any:
    return np.asarray(values, np.float64).round(4).tolist()


def described(face: Poses) -> dict[str, Any]:
    fields = {"box": face.boxes, "score": face.scores, "angles": face.angles, "rotation": face.rotation}
    return {name: rounded(values[0]) for name, values in (fields | {"nose_tip": face.landmarks[:, 30]}).items()}


def compute() -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the content of vectors.json, and the images that it names."""
    scene, pose, detector = read_image(HERE / "scene.png"), Recorder("default"), Recorder("detector")
    estimator = Estimator(pose, detector=Detector(model=detector))
    images, crops = {}, []
    for index, box in enumerate(BOXES):
        face = estimator.predict(scene, [box])
        images[name := f"crop-{index}.png"] = pose.input[0]
        crops.append({"input": name, **described(face), "output": rounded(pose.output[0])})
    boxes, scores = estimator.detector.detect(scene, MIN_FACE)
    images["mosaic.png"], maps = detector.input[0], detector.output[0]
    row, column = np.unravel_index(maps[..., ::5].max(axis=-1).argmax(), maps.shape[:2])
    detection = {
        "min_face": MIN_FACE,
        "input": "mosaic.png",
        "output_shape": list(maps.shape),
        "strongest": {"row": int(row), "column": int(column), "output": rounded(maps[row, column])},
        "proposals": [{"box": rounded(box), "score": rounded(score)} for box, score in zip(boxes, scores, strict=True)],
    }
    found = estimator.find(scene, MIN_FACE)
    return {
        "sha256": {model.path.name: hashlib.sha256(model.path.read_bytes()).hexdigest() for model in (pose, detector)},
        "crops": crops,
        "detection": detection,
        "faces": [described(found[index]) for index in range(len(found))],
    }, images


if __name__ == "__main__":
    vectors, images = compute()
    (HERE / "vectors.json").write_bytes(msgspec.json.format(msgspec.json.encode(vectors), indent=1) + b"\n")
    for name, image in images.items():
        write_image(HERE / name, image)
