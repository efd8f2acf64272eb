"""What is remembered of each face in a video, and matching new sightings to it."""

import cv2
import numpy as np

from hpe_tf.geometry.boxes import centre_and_side
from hpe_tf.geometry.crop import crop
from hpe_tf.runtime.smoothing import RotationFilter, gain

VELOCITY_CUTOFF = 0.8  # Hz. Slow, so that a box dragged along by a passing face keeps its own heading.
STEADY_SHARE = 0.015  # of a box's height
LOOK_CUTOFF = 0.3  # Hz
LOOK_SIZE, LOOK_MARGIN, LOOK_LEVELS = 24, 1.3, 6

REACH = 1.0  # how far from its expected place a face may turn up, in box sides
REACH_PER_SECOND = 2.0  # and how that grows while it is not seen
MAX_LOOK_DISTANCE = 0.6  # beyond this a face that comes back is someone else
LOOK_WEIGHT = 2.0
HIDDEN_COST = 0.1


def look_of(rgb: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Describe a head by its colours, which turning hardly changes: the square root of a histogram."""
    patch = crop(rgb, box, LOOK_SIZE, LOOK_MARGIN)
    counts = cv2.calcHist([patch], [0, 1, 2], None, [LOOK_LEVELS] * 3, [0, 256] * 3)
    return np.sqrt(counts.ravel() / LOOK_SIZE**2)


class Track:
    """One face: where it was last seen, where it is heading and what it looks like."""

    def __init__(self, id: int, box: np.ndarray, look: np.ndarray, rotation: RotationFilter, seconds: float) -> None:
        self.id, self.box, self.look, self.filter = id, box, look, rotation
        self.seen = self._looked = seconds
        self.visible, self.best_score = True, 0.0
        self._aim = box
        self._velocity = np.zeros(4)  # pixels a second, the same for both corners

    def expected(self, seconds: float) -> np.ndarray:
        """Return the (4,) box at which the face should be."""
        return self.box + self._velocity * (seconds - self.seen)

    def aim(self, seconds: float) -> np.ndarray:
        """Return the (4,) box to crop. It stays put while the face does, or the network's noise would feed itself."""
        expected = self.expected(seconds)
        if cv2.norm(expected, self._aim, cv2.NORM_INF) > STEADY_SHARE * (expected[3] - expected[1]):
            self._aim = expected
        return self._aim

    def see(self, box: np.ndarray, rotation: np.ndarray, score: float, seconds: float) -> None:
        if (elapsed := seconds - self.seen) > 0:
            left, top, right, bottom = (box - self.expected(seconds)).tolist()
            rate = gain(VELOCITY_CUTOFF, elapsed) / elapsed / 2
            self._velocity += [(left + right) * rate, (top + bottom) * rate] * 2
        self.filter.update(rotation, elapsed)
        self.box, self.seen, self.visible, self.best_score = box, seconds, True, max(score, self.best_score)

    def remember(self, look: np.ndarray, seconds: float) -> None:
        mixed = self.look + gain(LOOK_CUTOFF, seconds - self._looked) * (look - self.look)
        self.look, self._looked = mixed / cv2.norm(mixed), seconds


def match(tracks: list[Track], boxes: np.ndarray, looks: np.ndarray, seconds: float) -> dict[int, Track]:
    """Give rows of (N, 4) `boxes` and (N, K) `looks` the tracks that they continue, the best fits first."""
    if not tracks or not len(boxes):
        return {}
    unseen, hidden = np.array([(seconds - track.seen, not track.visible) for track in tracks]).T
    reach = REACH + REACH_PER_SECOND * unseen
    distance = _distance(boxes, np.array([track.expected(seconds) for track in tracks])) / reach
    # A hidden face may have gone on as it went, or stopped.
    near = (distance < 1) | (_distance(boxes, np.array([track.box for track in tracks])) < reach)
    unlike = np.sqrt(np.maximum(1 - looks @ np.array([track.look for track in tracks]).T, 0))  # Hellinger distance
    rows, columns = np.nonzero(near & (unlike * hidden < MAX_LOOK_DISTANCE))
    cost = (distance + LOOK_WEIGHT * unlike + HIDDEN_COST * hidden)[rows, columns]
    matches, taken = {}, set()
    for pair in np.argsort(cost, kind="stable"):
        if rows[pair] not in matches and columns[pair] not in taken:
            matches[int(rows[pair])] = tracks[columns[pair]]
            taken.add(columns[pair])
    return matches


def _distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return how far (A, 4) boxes are from (B, 4) boxes in place and size, as (A, B) multiples of b's side."""
    (a_centres, a_sides), (b_centres, b_sides) = centre_and_side(a), centre_and_side(b)
    shift = np.linalg.norm(a_centres[:, None] - b_centres, axis=-1) / b_sides
    return shift + np.abs(np.log(a_sides[:, None] / b_sides))
