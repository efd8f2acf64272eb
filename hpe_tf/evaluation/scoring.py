"""Scoring a model on a data set under a protocol."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.data.readers import MANIFEST_SUFFIXES, read_all_faces
from hpe_tf.errors import HpeError
from hpe_tf.evaluation.overlaps import overlap_warnings
from hpe_tf.evaluation.prediction_table import read_predictions
from hpe_tf.evaluation.predictors import (
    Function,
    Predictor,
    load_function,
    predict_faces,
    with_detector,
    with_function,
    with_true_boxes,
)
from hpe_tf.evaluation.protocols import Protocol, choose_protocol, variant_of
from hpe_tf.evaluation.report import write_report
from hpe_tf.evaluation.results import Answers, Score, label_angles
from hpe_tf.files import check_outputs
from hpe_tf.runtime.estimator import Estimator
from hpe_tf.runtime.model_file import Model

AnyModel = str | Path | Model | Estimator | Function
"""What `Estimator` takes, an estimator, a function or its "FILE.py:FUNCTION", or a table of predictions."""

log = logging.getLogger(__name__)


def evaluate(
    data: str | Path,
    model: AnyModel = "default",
    protocol: str | None = None,
    detect: bool = False,
    *,
    source_boxes: bool = False,
    report: str | Path | None = None,
) -> Score:
    """Score a model on a data set that `read_faces` knows.

    With `detect`, the faces must be found first. With `source_boxes`, the model gets the data set's own boxes, not
    mapped onto boxes around the landmarks. `report` names an HTML page to write.
    """
    if report is not None:
        _check_report(Path(report))
    subject = load_subject(model)
    if detect + source_boxes + isinstance(subject, Path) > 1:
        raise HpeError("choose one of detection, the source's boxes and a table of predictions")
    faces = read_all_faces(data, variant_of(protocol))
    rules = choose_protocol(faces, protocol)
    if isinstance(subject, Path):
        answers = _from_table(faces, subject, rules)
    elif detect:
        predictor = with_detector(subject) if isinstance(subject, Estimator) else with_detector(Estimator(), subject)
        answers = answer(replace(faces, detected=None), predictor, rules.extended("+detector", "detected boxes"))
    else:
        faces, rules = _with_boxes(faces, rules, source_boxes)
        answers = answer(faces, with_true_boxes(subject) if isinstance(subject, Estimator) else subject, rules)
    if (answers.unreadable if detect else ~answers.answered & _detected(answers.faces)).any():
        answers = replace(answers, protocol=answers.protocol.partial())
    trained_on = subject.info.trained_on if isinstance(subject, Estimator) else None
    answers = replace(answers, warnings=tuple(overlap_warnings(answers.faces, trained_on)))
    result = answers.score()
    for warning in result.warnings:
        log.warning("warning: %s", warning)
    if report is not None:
        write_report(Path(report), answers, result, model if isinstance(model, str | Path) else None)
    return result


def load_subject(model: AnyModel) -> Estimator | Predictor | Path:
    """Return an estimator, a user's function with its checks, or the path of a table of predictions."""
    if isinstance(model, Estimator):
        return model
    if not isinstance(model, str | Path | Model):
        return with_function(model)
    if isinstance(model, str) and model.rpartition(":")[0].endswith(".py"):
        return with_function(load_function(model))
    suffix = "" if isinstance(model, Model) else Path(model).suffix.lower()
    if suffix == ".py":
        raise HpeError(f"{model}: name the function too, as in {model}:predict")
    return Path(str(model)) if suffix in MANIFEST_SUFFIXES else Estimator(model)


def select(faces: Faces, protocol: Protocol) -> Faces:
    """Return the faces that `protocol` scores."""
    return faces.subset(_scored(faces, protocol))


def score(faces: Faces, predictor: Predictor, protocol: Protocol) -> Score:
    """Score a predictor, which several threads will call, on labelled faces."""
    return answer(faces, predictor, protocol).score()


def answer(faces: Faces, predictor: Predictor, protocol: Protocol) -> Answers:
    chosen = select(faces, protocol)
    rotations, unreadable = np.full((len(chosen), 3, 3), np.nan), np.zeros(len(chosen), bool)
    asked = _detected(chosen)
    rotations[asked], unreadable[asked] = predict_faces(chosen.subset(asked), predictor)
    return Answers(protocol, chosen, rotations, unreadable, int(protocol.covers(faces).sum()) - len(chosen))


def _from_table(faces: Faces, path: Path, protocol: Protocol) -> Answers:
    if faces.searched is not None:  # a table needs no box from our detector
        faces = replace(faces, detected=None)
    # Rows are matched against all faces, so that one about an unscored face cannot pass for its neighbour's.
    scored = _scored(faces, protocol)
    rotations = np.where(_detected(faces)[:, None, None], read_predictions(path, faces), np.nan)[scored]
    protocol, excluded = protocol.extended("", "answers from a table"), (protocol.covers(faces) & ~scored).sum()
    return Answers(protocol, faces.subset(scored), rotations, np.zeros(len(rotations), bool), int(excluded))


def _with_boxes(faces: Faces, protocol: Protocol, unchanged: bool) -> tuple[Faces, Protocol]:
    if faces.source_boxes is None:
        if unchanged:
            raise HpeError(f"{faces.name} has no boxes but those around the landmarks")
        return faces, protocol.extended("", _box_origins(faces))
    if unchanged:
        return replace(faces, boxes=faces.source_boxes), protocol.extended("+source-boxes", "its own boxes, unchanged")
    return faces, protocol.extended("", "its own boxes, scaled and shifted onto the landmarks")


def _box_origins(faces: Faces) -> str:
    if faces.searched is None and faces.detected is not None:
        return "boxes from hpe_tf's detector"
    searched = np.zeros(len(faces), bool) if faces.searched is None else faces.searched
    chips = np.isnan(faces.boxes[:, 0]) & ~searched
    origins = {
        "true boxes": ~searched & ~chips,
        "the largest face that hpe_tf's detector finds": searched,
        "images taken as tight chips": chips,
    }
    return ", ".join(name if rows.all() else f"{name} ({rows.sum()})" for name, rows in origins.items() if rows.any())


def _scored(faces: Faces, protocol: Protocol) -> np.ndarray:
    return protocol.covers(faces) & (np.abs(label_angles(faces)) <= protocol.max_angle).all(axis=1)


def _detected(faces: Faces) -> np.ndarray:
    return np.ones(len(faces), bool) if faces.detected is None else faces.detected


def _check_report(path: Path) -> None:
    """No input has this suffix, so none can be replaced."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise HpeError(f"{path}: the report's name ends in .html")
    check_outputs([path], [])
