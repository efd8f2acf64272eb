"""Trying the starting and the adapted networks on the frames that were kept aside, and choosing between them."""

import itertools
import math
from typing import NamedTuple

import cv2
import numpy as np

from hpe_tf.adaptation.evidence import Evidence, Examiner, Renders
from hpe_tf.adaptation.footage import Footage, Frame
from hpe_tf.adaptation.verdict import FOUND_SLACK, MAX_DECOYS, MIN_FACES_ASIDE, WHAT_TO_RECORD, objection
from hpe_tf.runtime.estimator import Estimator

FACES_PER_FRAME = 3
SHOWN_FRAMES = 6

Choice = tuple[bool, bool]
"""Whether the pose network, and the detector, is the adapted one."""
STARTING, NEW_DETECTOR, ADAPTED = (False, False), (False, True), (True, True)


class Trial(NamedTuple):
    found: dict[Choice, float]
    """The share of the frames in which each pair of networks finds a face."""
    decoys: dict[Choice, float]
    """How many faces each pair finds in the frames upside down, for each one that it finds in them upright."""
    before: Evidence | None
    after: Evidence | None
    """None if too few faces were found."""
    shown: list[Frame]
    """A few of the frames, spread over the footage."""


def hold_trial(footage: Footage, estimators: dict[Choice, Estimator], renders: Renders | None) -> Trial:
    """Both pose networks are asked about the same faces: those of the pair that finds more in the frame.

    Without `renders`, faces are only counted.
    """
    examiners = [Examiner(estimators[choice]) for choice in (STARTING, ADAPTED)] if renders else []
    counts, upright, upturned = (dict.fromkeys(estimators, 0) for _ in range(3))
    shown = []
    every, total = math.ceil(footage.count_aside() / SHOWN_FRAMES) or 1, 0
    for total, frame in enumerate(footage.frames("judging", aside_only=True), 1):
        found, false = (_find(estimators, rgb) for rgb in (frame.rgb, cv2.flip(frame.rgb, -1)))
        for choice, boxes in found.items():
            counts[choice] += len(boxes) > 0
            upright[choice] += len(boxes)
            upturned[choice] += len(false[choice])
        boxes = max(found.values(), key=len)
        for examiner, box in itertools.product(examiners, boxes[:FACES_PER_FRAME]):
            examiner.show(frame, box)
        if total % every == every // 2:
            shown.append(frame._replace(following=None))
    before = after = None
    if renders and len(examiners[0].answers) >= MIN_FACES_ASIDE:
        before, after = (examiner.evidence(renders) for examiner in examiners)
    shares = {choice: count / max(total, 1) for choice, count in counts.items()}
    decoys = {choice: upturned[choice] / max(count, 1) for choice, count in upright.items()}
    return Trial(shares, decoys, before, after, shown)


def _find(estimators: dict[Choice, Estimator], rgb: np.ndarray) -> dict[Choice, np.ndarray]:
    boxes = {estimator: estimator.predict(rgb).boxes for estimator in set(estimators.values())}
    return {choice: boxes[estimator] for choice, estimator in estimators.items()}


def choose(trial: Trial) -> tuple[Choice, str | None]:
    """Return the networks to use, and the reason if the pose network is the starting one."""

    def with_detector(pose: bool) -> Choice:
        return pose, trial.found[pose, True] > trial.found[pose, False] + FOUND_SLACK

    if trial.before is None or trial.after is None:
        return STARTING, f"the footage kept aside shows too few faces to judge by; {WHAT_TO_RECORD}"
    new, old = with_detector(True), with_detector(False)
    reason = objection(trial.before, trial.after, trial.found[STARTING], trial.found[new], trial.decoys[new])
    if reason is None:
        return new, None
    return (old if trial.decoys[old] <= MAX_DECOYS else STARTING), reason


def announce(choice: Choice, reason: str | None, trial: Trial) -> str:
    """Put the verdict into words."""
    found = f"{trial.found[choice]:.0%} of the frames kept aside, against {trial.found[STARTING]:.0%}"
    if reason is None and trial.before and trial.after:
        return (
            f"Adapted: the model contradicts itself by {trial.after.inconsistency:.1f}°, against"
            f" {trial.before.inconsistency:.1f}° before, and finds a face in {found}. Use it for this camera and"
            " lighting only."
        )
    kept = f"Kept the starting pose model: {reason}."
    if choice[1]:
        return f"{kept} The adapted detector finds a face in {found}."
    if trial.found[NEW_DETECTOR] > trial.found[STARTING] + FOUND_SLACK:
        return f"{kept} The adapted detector finds more, but is not used: it is not certain that those are faces."
    return kept
