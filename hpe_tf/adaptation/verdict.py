"""Whether the footage can teach anything, and whether the adapted model has earned its place."""

import numpy as np

from hpe_tf.adaptation.evidence import Evidence

WHAT_TO_RECORD = (
    "record two minutes or more from this camera in which people, if possible several, slowly turn their heads far"
    " left, right, up and down"
)
MIN_FACES, MIN_FACES_ASIDE = 60, 10
MIN_YAW_RANGE = 30.0
RANGE_PERCENTILES = 2, 98
MIN_GAIN, MIN_GAIN_DEGREES = 0.25, 1.5
"""Training aims at consistency, so that improves a little even where the error does not."""
MAX_INCONSISTENCY = 12.0
MAX_DECOYS, SURELY_FACES = 0.6, 5.0
"""Mistakes are as common upside down, where about a quarter of real faces are found too. One person's may all be, so a
model that contradicts itself by less than SURELY_FACES degrees is believed anyway."""
MIN_SPREAD_FACTOR = 1.5  # times the inconsistency
JITTER_SLACK = 1.1
FOUND_SLACK = 0.03  # of the frames


def shortcoming(angles: np.ndarray) -> str | None:
    """Say why faces with these (N, 3) yaw, pitch and roll are too few to adapt on, or return None."""
    if len(angles) < MIN_FACES:
        return f"too few poses: the footage shows {len(angles)} of the {MIN_FACES} different faces or poses needed"
    if (span := np.ptp(np.percentile(angles[:, 0], RANGE_PERCENTILES))) < MIN_YAW_RANGE:
        return f"too few poses: the heads turn through {span:.0f}° of the {MIN_YAW_RANGE:.0f}° needed"
    return None


def objection(before: Evidence, after: Evidence, found_before: float, found_after: float, decoys: float) -> str | None:
    """Say why the starting pose model should be kept, or return None.

    `found_` are shares of frames with a face, and `decoys` is the adapted model's entry in `Trial.decoys`.
    """
    old, new = before.inconsistency, after.inconsistency
    if new > old - max(MIN_GAIN * old, MIN_GAIN_DEGREES):
        return f"it contradicts itself by {old:.1f}° here, and the adapted one ({new:.1f}°) is not clearly better"
    if new > MAX_INCONSISTENCY:
        return f"the adapted one still contradicts itself by {new:.1f}°, so faces may be too hard to see on this camera"
    if decoys > MAX_DECOYS and new > SURELY_FACES:
        return f"the adapted one finds {decoys:.0%} as many faces in upside-down frames, so many are not faces"
    if after.spread < MIN_SPREAD_FACTOR * new:
        return f"the adapted one gives nearly the same answer for every face, within {after.spread:.1f}°"
    if after.imitated > before.imitated:
        return f"the adapted one errs more on labelled renders: {after.imitated:.1f}°, against {before.imitated:.1f}°"
    if after.jitter is not None and before.jitter is not None and after.jitter > JITTER_SLACK * before.jitter:
        return f"the adapted one shakes more from frame to frame: {after.jitter:.1f}°, against {before.jitter:.1f}°"
    if found_after < found_before - FOUND_SLACK:
        return f"the adapted one finds a face in {found_after:.0%} of the frames, against {found_before:.0%}"
    return None
