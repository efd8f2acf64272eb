"""Trying the starting and the adapted networks on the frames that were kept aside, and choosing between them."""

import itertools
import math
from typing import NamedTuple

from hpe_tf.adaptation.evidence import Evidence, Examiner, Renders
from hpe_tf.adaptation.footage import Footage, Frame
from hpe_tf.adaptation.verdict import FOUND_SLACK, MIN_FACES_ASIDE, WHAT_TO_RECORD, objection
from hpe_tf.runtime.estimator import Estimator

FACES_PER_FRAME = 3
SHOWN_FRAMES = 6

Choice = tuple[bool, bool]
"""Whether the pose network, and the detector, is the adapted one."""
STARTING, ADAPTED = (False, False), (True, True)


class Trial(NamedTuple):
    found: dict[Choice, float]
    """The share of the frames in which each pair of networks finds a face."""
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
    counts, shown = dict.fromkeys(estimators, 0), []
    every, total = math.ceil(footage.count_aside() / SHOWN_FRAMES) or 1, 0
    for total, frame in enumerate(footage.frames("judging", aside_only=True), 1):
        answers = {estimator: estimator.predict(frame.rgb).boxes for estimator in set(estimators.values())}
        found = {choice: answers[estimator] for choice, estimator in estimators.items()}
        for choice, boxes in found.items():
            counts[choice] += len(boxes) > 0
        boxes = max(found.values(), key=len)
        for examiner, box in itertools.product(examiners, boxes[:FACES_PER_FRAME]):
            examiner.show(frame, box)
        if total % every == every // 2:
            shown.append(frame._replace(following=None))
    before = after = None
    if renders and len(examiners[0].answers) >= MIN_FACES_ASIDE:
        before, after = (examiner.evidence(renders) for examiner in examiners)
    return Trial({choice: count / max(total, 1) for choice, count in counts.items()}, before, after, shown)


def choose(trial: Trial) -> tuple[Choice, str | None]:
    """Return the networks to use, and the reason if the pose network is the starting one."""

    def with_detector(pose: bool) -> Choice:
        return pose, trial.found[pose, True] > trial.found[pose, False] + FOUND_SLACK

    if trial.before is None or trial.after is None:
        return STARTING, f"the footage kept aside shows too few faces to judge by; {WHAT_TO_RECORD}"
    reason = objection(trial.before, trial.after, trial.found[STARTING], trial.found[with_detector(True)])
    return with_detector(reason is None), reason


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
    return f"{kept} The adapted detector finds a face in {found}." if choice[1] else kept
