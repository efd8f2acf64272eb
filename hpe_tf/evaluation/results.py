"""A model's answers under a protocol, and the score that they make."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.data.signs import MIN_FACES, clearly_positive
from hpe_tf.errors import HpeError
from hpe_tf.evaluation.metrics import CONFIDENCE, MEASURES, TOLERANCE, Errors, errors_by_yaw, face_errors, intervals
from hpe_tf.evaluation.protocols import Protocol
from hpe_tf.geometry.euler import ANGLE_NAMES, FACTORS, decompose, matrix_to_euler, wrap

HEADINGS = ("MAE", "yaw", "pitch", "roll", "geodesic", f"yaw≤{TOLERANCE}°")
NEED_ALL_ANGLES = [column for column, name in enumerate(MEASURES) if name not in ("yaw", "success")]
MIN_SPREAD = 5  # degrees between labels, below which a zero offset would pass for a wrong sign


@dataclass(frozen=True)
class Score(Errors):
    """The errors over the faces scored, and an account of those that were not."""

    protocol: str
    description: str
    convention: str
    skipped: int
    """The sum of the next three."""
    excluded: int
    """By the protocol, for their labels."""
    missed: int
    """By the detector, or left unanswered by the model."""
    unreadable: int
    interval: dict[str, tuple[float, float]]
    by_yaw: dict[str, Errors]
    warnings: list[str]

    def summary(self) -> list[str]:
        reasons = {"outside the protocol": self.excluded, "missed": self.missed, "unreadable": self.unreadable}
        why = ", ".join(f"{count} {reason}" for reason, count in reasons.items() if count)
        return [
            f"protocol {self.protocol}: {self.description}",
            f"angles of {self.convention}, in degrees",
            f"scored {self.count}, skipped {self.skipped}" + (f" ({why})" if why else ""),
        ]

    def table(self) -> list[list[str]]:
        """Return a header, all faces, the ends of their interval, and the yaw bands."""
        whole, *bands = (errors_row(band, errors) for band, errors in {"all": self, **self.by_yaw}.items())
        ends = (
            [f"{CONFIDENCE:.0%} {word}", "", *(_cell(name, self.interval[name][end]) for name in MEASURES)]
            for end, word in enumerate(("from", "to"))
        )
        return [["true yaw", "faces", *HEADINGS], whole, *ends, *bands]

    def __str__(self) -> str:
        return "\n".join([*self.summary(), "", aligned(self.table())])


@dataclass(frozen=True)
class Answers:
    protocol: Protocol
    faces: Faces
    """Those that the protocol scores."""
    rotations: np.ndarray
    """(N, 3, 3), NaN where there is no answer."""
    unreadable: np.ndarray
    excluded: int
    warnings: tuple[str, ...] = ()

    @cached_property
    def answered(self) -> np.ndarray:
        return np.isfinite(self.rotations).all(axis=(1, 2))

    @cached_property
    def errors(self) -> np.ndarray:
        """The (N, 6) `MEASURES` of each face. Only the answered rows mean anything."""
        assert self.faces.rotations is not None
        errors = face_errors(self.rotations, self.faces.rotations, self.faces.order)
        if self.protocol.yaw_only:
            errors[:, NEED_ALL_ANGLES] = np.nan
        return errors

    def score(self) -> Score:
        faces, errors = self.faces.subset(self.answered), self.errors[self.answered]
        unanswered, unreadable = len(self.faces) - len(faces), int(self.unreadable.sum())
        if not len(faces):
            total = unanswered + self.excluded
            raise HpeError(f"{faces.origin}: none of the {total} faces of {self.protocol.name} could be scored")
        return Score(
            **vars(Errors.of(errors)),
            protocol=self.protocol.name,
            description=self.protocol.description,
            convention=" ".join(FACTORS[axis] for axis in faces.order),
            skipped=self.excluded + unanswered,
            excluded=self.excluded,
            missed=unanswered - unreadable,
            unreadable=unreadable,
            interval=intervals(errors, faces.files if faces.groups is None else faces.groups),
            by_yaw=errors_by_yaw(errors, label_angles(faces)[:, 0]),
            warnings=[*self.warnings, *_misreadings(faces, self.rotations[self.answered])],
        )


def label_angles(faces: Faces) -> np.ndarray:
    """Return (N, 3) yaw, pitch, roll, in the form in which a head that faces away has a yaw beyond ±90°."""
    if faces.angles is not None:
        return faces.angles
    angles = matrix_to_euler(faces.rotations)
    return np.where(np.abs(angles[:, 1:2]) > 90, wrap(180 + angles * [-1, 1, 1]), angles)


def errors_row(title: str, errors: Errors) -> list[str]:
    return [title, str(errors.count), *(_cell(name, getattr(errors, name)) for name in MEASURES)]


def aligned(rows: list[list[str]]) -> str:
    width = max(len(row[0]) for row in rows)
    return "\n".join(first.ljust(width) + "".join(f"{cell:>10}" for cell in rest) for first, *rest in rows)


def _cell(measure: str, value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.1%}" if measure == "success" else f"{value:.2f}"


def _misreadings(faces: Faces, rotations: np.ndarray) -> list[str]:
    """Notice answers in another convention than ours, which would pass for a poor model."""
    assert faces.rotations is not None
    if len(faces) < MIN_FACES:
        return []
    answers, labels = decompose(rotations, faces.order), decompose(faces.rotations, faces.order)
    if 0 < np.abs(answers).max() <= np.pi < np.abs(labels).max() / 5:
        return ["every answer is within ±π: if they are radians, convert them to degrees"]
    gains = np.abs(wrap(answers - labels)) - np.abs(wrap(answers + labels))
    return [
        f"{name} would score better with the other sign; see the conventions in the documentation"
        for name, gain, spread in zip(ANGLE_NAMES, gains.T, labels.std(axis=0), strict=True)
        if spread > MIN_SPREAD and clearly_positive(gain)
    ]
