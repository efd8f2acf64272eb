"""What a change of face detector does to a score (Kuhnke and Ostermann, Table IV)."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.data.photos import map_photos
from hpe_tf.data.readers import MANIFEST_SUFFIXES, read_all_faces
from hpe_tf.errors import HpeError
from hpe_tf.evaluation.metrics import Errors
from hpe_tf.evaluation.prediction_table import read_boxes
from hpe_tf.evaluation.predictors import with_true_boxes
from hpe_tf.evaluation.protocols import choose_protocol, variant_of
from hpe_tf.evaluation.results import HEADINGS, aligned, errors_row
from hpe_tf.evaluation.scoring import AnyModel, answer, load_subject, select
from hpe_tf.geometry.box_pairs import SAME_STYLE, BoxMap, match, take_matched
from hpe_tf.runtime.estimator import Estimator

DETECTOR, RAW_DETECTOR = "detector", "raw-detector"


@dataclass(frozen=True)
class BoxStudy:
    protocol: str
    boxes: str
    """Where the other boxes come from."""
    fit: BoxMap
    """From the other boxes to the protocol's."""
    rows: dict[str, Errors]

    def __str__(self) -> str:
        rows = [["boxes", "faces", *HEADINGS], *(errors_row(*row) for row in self.rows.items())]
        return f"protocol {self.protocol}, with other boxes from {self.boxes}\nfit: {self.fit}\n\n{aligned(rows)}"


def study_boxes(data: str | Path, boxes: str, model: AnyModel = "default", protocol: str | None = None) -> BoxStudy:
    """Score a model with the protocol's boxes and with others, on the faces that both have.

    `boxes` is "detector", "raw-detector" for its boxes before the pose network refines them, a table of boxes, or the
    name of another protocol on the same images.
    """
    subject = load_subject(model)
    if isinstance(subject, Path):
        raise HpeError("a table of predictions cannot be tried with other boxes")
    predictor = with_true_boxes(subject) if isinstance(subject, Estimator) else subject
    everything = read_all_faces(data, variant_of(protocol))
    rules = choose_protocol(everything, protocol)
    faces = select(everything, rules)
    other = _other_boxes(faces, boxes, subject if isinstance(subject, Estimator) else None)
    own = answer(faces, predictor, rules)
    common = own.answered & np.isfinite(other + faces.boxes).all(axis=1)
    if not common.any():
        raise HpeError(f"{boxes} and {rules.name} have no boxes on the same face")
    fit = BoxMap.fit(other[common], faces.boxes[common])
    masks = {"all faces": own.answered, "faces that the others miss": own.answered & ~common, "common faces": common}
    rows = {f"the protocol's, {title}": Errors.of(own.errors[mask]) for title, mask in masks.items() if mask.any()}
    for title, tried in ("the others, unchanged", other[common]), ("the others, transformed", fit(other[common])):
        answers = answer(replace(faces.subset(common), boxes=tried), predictor, rules)
        rows[title] = Errors.of(answers.errors[answers.answered])
    return BoxStudy(rules.name, boxes, fit, rows)


def boxes_by_file(faces: Faces, other: Faces) -> np.ndarray:
    """Return for each face the (N, 4) box that `other` gives its image, or NaN. Images have one face each."""
    boxes = other.boxes if other.source_boxes is None else other.source_boxes
    rows = {file: row for row, file in enumerate(other.files) if other.detected is None or other.detected[row]}
    return take_matched(boxes, np.array([rows.get(file, -1) for file in faces.files]))


def _other_boxes(faces: Faces, source: str, estimator: Estimator | None) -> np.ndarray:
    if Path(source).suffix.lower() in MANIFEST_SUFFIXES:
        return read_boxes(Path(source), faces)
    if source not in (DETECTOR, RAW_DETECTOR):
        if not source.lower().startswith("biwi") or not faces.kind.startswith("Biwi"):
            raise HpeError(f"expected {DETECTOR}, {RAW_DETECTOR}, a .csv of boxes or a Biwi protocol; found {source!r}")
        return boxes_by_file(faces, read_all_faces(faces.root, variant_of(source)))
    finder = estimator or Estimator()

    def find(rgb: np.ndarray, true: np.ndarray) -> np.ndarray:
        found = finder.predict(rgb).boxes if source == DETECTOR else finder.detector.detect(rgb)[0]
        return take_matched(found, match(true, found, SAME_STYLE))

    return map_photos(faces, find, 4)[0]
