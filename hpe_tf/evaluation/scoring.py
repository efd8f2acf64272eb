"""Scoring a predictor on a data set under a protocol."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.data.readers import read_faces
from hpe_tf.errors import HpeError
from hpe_tf.evaluation.metrics import Errors, errors_by_yaw, mean_errors
from hpe_tf.evaluation.predictors import Predictor, predict_faces, with_detector, with_true_boxes
from hpe_tf.evaluation.protocols import Protocol, choose_protocol
from hpe_tf.geometry.euler import matrix_to_euler, wrap
from hpe_tf.runtime.estimator import Estimator
from hpe_tf.runtime.model_file import Model


@dataclass(frozen=True)
class Score(Errors):
    """The errors over the faces scored, and an account of those that were not."""

    protocol: str
    description: str
    skipped: int
    """The sum of the next three."""
    excluded: int
    """By the protocol, for their labels."""
    missed: int
    """By the detector."""
    unreadable: int
    by_yaw: dict[str, Errors]

    def __str__(self) -> str:
        reasons = {"outside the protocol": self.excluded, "not detected": self.missed, "unreadable": self.unreadable}
        why = ", ".join(f"{count} {reason}" for reason, count in reasons.items() if count)
        lines = [
            f"protocol {self.protocol}: {self.description}",
            f"scored {self.count}, skipped {self.skipped}" + (f" ({why})" if why else ""),
            "",
            f"{'true yaw':<10}{'faces':>7}"
            + "".join(f"{name:>9}" for name in ("MAE", "yaw", "pitch", "roll", "geodesic")),
        ]
        for band, errors in {"all": self, **self.by_yaw}.items():
            values = errors.mae, errors.yaw, errors.pitch, errors.roll, errors.geodesic
            lines.append(f"{band:<10}{errors.count:>7}" + "".join(f"{value:>9.2f}" for value in values))
        return "\n".join(lines)


def evaluate(
    data: str | Path, model: str | Path | Model = "default", protocol: str | None = None, detect: bool = False
) -> Score:
    """Score a model on a data set that `read_faces` knows. With `detect`, it must also find the faces."""
    faces = read_faces(data)
    rules, estimator = choose_protocol(faces, protocol), Estimator(model)
    if detect:
        rules = replace(rules, name=f"{rules.name}+detector", description=f"{rules.description}, detected boxes")
        return score(faces, with_detector(estimator), rules)
    return score(faces, with_true_boxes(estimator), replace(rules, description=f"{rules.description}, true boxes"))


def select(faces: Faces, protocol: Protocol) -> Faces:
    """Return the faces that `protocol` scores."""
    return faces.subset(protocol.part(faces) & (np.abs(_labels(faces)) <= protocol.max_angle).all(axis=1))


def score(faces: Faces, predictor: Predictor, protocol: Protocol) -> Score:
    """Score any predictor on labelled faces."""
    chosen = select(faces, protocol)
    predicted, unreadable = predict_faces(chosen, predictor)
    answered = np.isfinite(predicted).all(axis=(1, 2))
    total = int(protocol.part(faces).sum())
    if not answered.any():
        raise HpeError(f"{faces.root}: none of the {total} faces of {protocol.name} could be scored")
    assert chosen.rotations is not None
    pairs = predicted[answered], chosen.rotations[answered]
    return Score(
        **vars(mean_errors(*pairs)),
        protocol=protocol.name,
        description=protocol.description,
        skipped=total - int(answered.sum()),
        excluded=total - len(chosen),
        missed=int((~answered & ~unreadable).sum()),
        unreadable=int(unreadable.sum()),
        by_yaw=errors_by_yaw(*pairs, _labels(chosen)[answered, 0]),
    )


def _labels(faces: Faces) -> np.ndarray:
    """Return (N, 3) yaw, pitch, roll, in the form in which a head that faces away has a yaw beyond ±90°."""
    if faces.angles is not None:
        return faces.angles
    angles = matrix_to_euler(faces.rotations)
    return np.where(np.abs(angles[:, 1:2]) > 90, wrap(180 + angles * [-1, 1, 1]), angles)
