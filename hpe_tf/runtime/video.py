"""Reading videos, GIFs and cameras, and writing videos."""

import itertools
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from hpe_tf.errors import HpeError
from hpe_tf.files import replacing
from hpe_tf.runtime.model_file import silenced_stderr

VIDEO_SUFFIXES = {".3gp", ".avi", ".gif", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".webm", ".wmv"}
CODECS = {".avi": "MJPG", ".mkv": "mp4v", ".mov": "mp4v", ".mp4": "mp4v", ".webm": "VP80"}
USUAL_FPS = 30.0
COMPLETE_SHARE = 0.9  # a container's count of frames is an estimate


class Video:
    """A video file, a GIF or a camera's index. Iterating gives each frame as upright RGB, and its time in seconds."""

    def __init__(self, source: str | Path | int) -> None:
        self.name, self._live = f"camera {source}" if isinstance(source, int) else str(source), isinstance(source, int)
        if not isinstance(source, int) and not Path(source).exists():
            raise HpeError(f"{source}: no such file")
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # quiet: problems are reported once, as HpeError
        with silenced_stderr():
            if isinstance(source, int):
                self._capture = cv2.VideoCapture(source)
            else:
                self._capture = cv2.VideoCapture(_for_ffmpeg(Path(source)), cv2.CAP_FFMPEG)
        if not self._capture.isOpened():
            raise HpeError(f"{self.name}: " + ("cannot be opened" if self._live else "not a video, or a damaged one"))
        fps = self._capture.get(cv2.CAP_PROP_FPS)
        self.fps = fps if fps > 0 else USUAL_FPS
        self.frames = max(0, int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        """How many frames the file claims to have, or 0."""

    def __iter__(self) -> Iterator[tuple[np.ndarray, float]]:
        start, seconds = time.monotonic(), 0.0
        try:
            for count in itertools.count():
                read, bgr = self._capture.read()
                if not read:
                    break
                stamp = time.monotonic() - start if self._live else self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                # Raw streams and some AVI files have frames without a time.
                seconds = stamp if stamp > seconds else seconds + bool(count) / self.fps
                yield cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB, dst=bgr), seconds
        finally:
            self._capture.release()
        if self._live or not count or max(count, seconds * self.fps + 1) + 1 < COMPLETE_SHARE * self.frames:
            raise HpeError(f"{self.name}: " + ("stopped" if self._live else "damaged") + f" after {count} frames")


@contextmanager
def video_writer(path: Path, fps: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that takes each RGB frame. The suffix is one of `CODECS`, and `path` appears at the end."""
    writer = cv2.VideoWriter()
    with replacing(path) as partial:

        def write(rgb: np.ndarray) -> None:
            if not writer.isOpened():
                codec = cv2.VideoWriter.fourcc(*CODECS[path.suffix.lower()])
                with silenced_stderr():
                    opened = writer.open(_for_ffmpeg(partial), cv2.CAP_FFMPEG, codec, fps, rgb.shape[1::-1])
                if not opened:
                    raise HpeError(f"{path}: cannot write this video")
            writer.write(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))

        try:
            yield write
        finally:
            writer.release()


def _for_ffmpeg(path: Path) -> Any:
    """Absolute, or "10:30.mp4" would name a protocol; and bytes, since OpenCV fails on names that are not UTF-8."""
    return os.fsencode(path.absolute())
