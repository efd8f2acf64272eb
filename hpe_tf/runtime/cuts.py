"""Noticing scene cuts in a video."""

import cv2
import numpy as np

THUMBNAIL = (32, 24)
CHANGED_LEVEL = 20  # of 255
CUT_SHARE = 0.35  # by how much the share of changed pixels must jump. A pan changes many pixels in every frame.
BLANK_SPREAD = 6
SAME_SCENE_CORRELATION = 0.8  # a change of exposure changes every pixel, but keeps the pattern


class CutDetector:
    def __init__(self) -> None:
        self._thumbnail: np.ndarray = np.empty(0, np.uint8)
        self._shape: tuple[int, ...] = ()
        self._changed = 0.0

    def is_cut(self, rgb: np.ndarray) -> bool:
        """Say whether (H, W, 3) `rgb` starts a new scene, as the first frame and a change of size do."""
        before, self._thumbnail = self._thumbnail, cv2.resize(rgb, THUMBNAIL, interpolation=cv2.INTER_NEAREST)
        if rgb.shape != self._shape:
            self._shape, self._changed = rgb.shape, 0.0
            return True
        usual = self._changed
        self._changed = np.count_nonzero(cv2.absdiff(before, self._thumbnail) > CHANGED_LEVEL) / before.size
        if self._changed < usual + CUT_SHARE:
            return False
        if self._thumbnail.std() < BLANK_SPREAD:  # a covered lens or a flash: compare again when it is over
            self._thumbnail, self._changed = before, usual
            return False
        return bool(cv2.matchTemplate(before, self._thumbnail, cv2.TM_CCOEFF_NORMED)[0, 0] < SAME_SCENE_CORRELATION)
