"""Poses from a video: stable ids, smoothing, and the detector only now and then."""

import itertools
import math
import time
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from hpe_tf.errors import HpeError
from hpe_tf.geometry.boxes import centre_and_side, overlap
from hpe_tf.runtime.arrays import Image, as_image, as_rotation
from hpe_tf.runtime.cuts import CutDetector
from hpe_tf.runtime.detector import DEFAULT_PIXELS, SMALLEST_FACE
from hpe_tf.runtime.estimator import Estimator, distinct
from hpe_tf.runtime.model_file import Model
from hpe_tf.runtime.poses import Poses
from hpe_tf.runtime.smoothing import RotationFilter
from hpe_tf.runtime.tracks import Track, look_of, match

KEEP_SCORE_SHARE = 0.6  # of the estimator's minimum score: a face near that minimum should not flicker
SURE_SCORE = 0.95  # a face that scores less needs the detector's support
MEMORY = 2.0  # seconds for which a hidden face keeps its id
HALVED_PIXELS = range(
    200_000, 4 * DEFAULT_PIXELS
)  # frames searched at half size; the detector shrinks larger ones more


class Tracker:
    """Follows the faces of one video, at the cost of one pass of the pose network for each face and frame.

    Args:
        estimator: its model, thresholds and camera are used. Several trackers may share one. Or a model for a new one.
        smoothing: 0 gives raw poses, and 2 smooths twice as much as the default.
        detect_every: the longest time in seconds until a newcomer is noticed.
        neutral: the pose to report as zero, as a (3, 3) rotation or as yaw, pitch, roll. See also `calibrate`.
    """

    def __init__(
        self,
        estimator: Estimator | str | Path | Model | None = None,
        *,
        smoothing: float = 1.0,
        detect_every: float = 0.5,
        neutral: ArrayLike | None = None,
    ) -> None:
        if not (0 <= smoothing < math.inf and detect_every >= 0):
            raise HpeError(f"smoothing and detect_every are 0 or more, not {smoothing} and {detect_every}")
        self.estimator = estimator if isinstance(estimator, Estimator) else Estimator(estimator or "default")
        self.smoothing, self.detect_every = smoothing, detect_every
        self.neutral = None if neutral is None else as_rotation(neutral)
        self._ids = itertools.count()
        self.reset()

    def reset(self) -> None:
        """Forget all faces and the time, to start another video. No id is used twice."""
        self._tracks: list[Track] = []
        self._cuts = CutDetector()
        self._seconds = self._detected = -math.inf

    def calibrate(self) -> np.ndarray:
        """From now on, report the largest visible face's present pose as zero. Return that (3, 3) neutral rotation."""
        visible = [track for track in self._tracks if track.visible]
        if not visible:
            raise HpeError("no face is in view to calibrate on")
        self.neutral = max(visible, key=lambda track: centre_and_side(track.box)[1]).filter.rotation.copy()
        return self.neutral

    def update(self, image: Image, seconds: float | None = None) -> Poses:
        """Return the poses of the faces visible in the next frame, by id. `seconds` is its time, by default now."""
        rgb, seconds = as_image(image), time.monotonic() if seconds is None else float(seconds)
        if not (math.isfinite(seconds) and seconds >= self._seconds):
            raise HpeError(f"time cannot go from {self._seconds} s to {seconds} s; call reset() to start another video")
        # Detect now if the next frame would come too late.
        due = (seconds - self._detected) + (seconds - self._seconds) > self.detect_every
        self._seconds = seconds
        if self._cuts.is_cut(rgb):
            self._tracks, due = [], True
        # A long wait for a frame, as in a time-lapse, is not a face's absence.
        self._tracks = [track for track in self._tracks if track.visible or seconds - track.seen <= MEMORY]

        if not self.estimator.locates:
            return self._report(*self._assign(rgb, self._find(rgb)))
        poses, lost = self._follow(rgb)
        if due or lost:
            poses = poses[poses.scores >= SURE_SCORE]
            poses, self._detected = poses + self._find(rgb, known=poses.boxes), seconds
        elif len(poses) == len(self._tracks) == 1 and self._tracks[0].visible:
            return self._report(poses, self._tracks)  # nobody to be confused with
        return self._report(*self._assign(rgb, distinct(poses)))

    def _find(self, rgb: np.ndarray, known: np.ndarray | None = None) -> Poses:
        min_face, pixels = self.estimator.min_face, rgb.shape[0] * rgb.shape[1]
        if min_face is None and pixels in HALVED_PIXELS:
            min_face = 2 * SMALLEST_FACE
        return self.estimator.find(rgb, min_face, known)

    def _follow(self, rgb: np.ndarray) -> tuple[Poses, bool]:
        """Look for each face where it should be, and say whether one was lost. A doubtful one gets no second look."""
        tracks = [track for track in self._tracks if track.visible or track.best_score >= SURE_SCORE]
        aims = np.array([track.aim(self._seconds) for track in tracks]).reshape(-1, 4)
        poses = self.estimator.follow(rgb, aims)
        found, lost, least = [], False, self.estimator.min_score
        for row, (track, score) in enumerate(zip(tracks, poses.scores.tolist(), strict=True)):
            if score >= (least * KEEP_SCORE_SHARE if track.visible else max(least, SURE_SCORE)):
                found.append(row)
            else:
                lost |= track.visible and track.best_score >= SURE_SCORE
        return poses if len(found) == len(poses) else poses[found], lost

    def _assign(self, rgb: np.ndarray, poses: Poses) -> tuple[Poses, list[Track]]:
        """Return the poses in order of id, and a track for each. The other tracks become hidden."""
        looks = np.array([look_of(rgb, box) for box in poses.boxes])
        tracks = match(self._tracks, poses.boxes, looks, self._seconds)
        for track in self._tracks:
            track.visible = False
        alone = np.count_nonzero(overlap(poses.boxes, poses.boxes), axis=1) == 1
        for row in range(len(poses)):
            if row not in tracks:
                rotation = RotationFilter(poses.rotation[row], self.smoothing)
                tracks[row] = Track(next(self._ids), poses.boxes[row].copy(), looks[row], rotation, self._seconds)
                self._tracks.append(tracks[row])
            elif alone[row]:
                tracks[row].remember(looks[row], self._seconds)
        order = sorted(tracks, key=lambda row: tracks[row].id)
        return poses[order], [tracks[row] for row in order]

    def _report(self, poses: Poses, tracks: list[Track]) -> Poses:
        rotation = np.empty_like(poses.rotation)
        for row, track in enumerate(tracks):
            track.see(poses.boxes[row].copy(), poses.rotation[row], float(poses.scores[row]), self._seconds)
            rotation[row] = track.filter.rotation
        if self.neutral is not None:
            rotation = self.neutral.T @ rotation
        return Poses(
            rotation, poses.boxes, poses.scores, np.array([track.id for track in tracks], int), poses.landmarks
        )
