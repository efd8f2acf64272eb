"""Reading videos, GIFs and cameras, and writing videos."""

import itertools
import os
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from hpe_tf.cores import map_ahead
from hpe_tf.errors import HpeError
from hpe_tf.files import replacing
from hpe_tf.limits import MAX_FRAME_PIXELS
from hpe_tf.runtime.images import check_size
from hpe_tf.stderr import silenced_stderr

VIDEO_SUFFIXES = {".3gp", ".avi", ".gif", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv"}
VIDEO_SUFFIXES |= {".flv", ".h264", ".h265", ".m2ts", ".mjpeg", ".mjpg", ".mts", ".ogv", ".ts"}  # from recorders
CODECS = {".avi": "MJPG", ".mkv": "mp4v", ".mov": "mp4v", ".mp4": "mp4v", ".webm": "VP80"}
USUAL_FPS = 30.0
COMPLETE_SHARE = 0.9  # a container's count of frames is an estimate
FRAMES_AHEAD = 2
MAX_BAD_FRAMES = 300  # in a row. OpenCV gives the same answer for a bad frame as for the end of the file.
MATROSKA_MAGIC, MATROSKA_SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
MATROSKA_HEAD, MATROSKA_TAIL = 256, 1024  # bytes


class Video:
    """A video file, a GIF or a camera's index. Iterating gives each frame as upright RGB, and its time in seconds.

    A file is decoded on other threads, a few frames ahead. A damaged one gives the frames it has, and then an error.
    """

    def __init__(self, source: str | Path | int) -> None:
        self.name, self._live = f"camera {source}" if isinstance(source, int) else str(source), isinstance(source, int)
        if not isinstance(source, int) and not Path(source).exists():
            raise HpeError(f"{source}: no such file")
        self._source, self._unread, self._lost = source, True, 0
        self._capture = capture = _open(source)
        if not capture.isOpened():
            raise HpeError(f"{self.name}: " + ("cannot be opened" if self._live else "not a video, or a damaged one"))
        self._stretch = self._pixel_shape()
        size = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        width, height = (max(round(side * factor), 0) for side, factor in zip(size, self._stretch, strict=True))
        check_size(self.name, width, height, MAX_FRAME_PIXELS)
        fps = capture.get(cv2.CAP_PROP_FPS)
        self.fps = fps if fps > 0 else USUAL_FPS
        self.frames = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        """How many frames the file claims to have, or 0."""

    def __iter__(self) -> Generator[tuple[np.ndarray, float], None, None]:
        capture = self._capture if self._unread else _open(self._source)
        self._unread, self._lost, self._start, count, seconds = False, 0, time.monotonic(), 0, 0.0
        reader, captures = ThreadPoolExecutor(1), itertools.repeat(capture)
        # Reading a camera ahead would only make its frames older.
        frames = map(self._read, captures) if self._live else map_ahead(reader, self._read, captures, FRAMES_AHEAD)
        try:
            for frame in frames:
                if frame is None:
                    break
                rgb, stamp = frame
                # Raw streams and some AVI files have frames without a time.
                seconds = stamp if stamp > seconds else seconds + bool(count) / self.fps
                count += 1
                yield rgb, seconds
        finally:
            reader.shutdown(cancel_futures=True)
            capture.release()
        if self._lost:
            raise HpeError(f"{self.name}: damaged; {count} frames were read, and at least {self._lost} could not be")
        if self._live or not count or self._is_cut_short(max(count, seconds * self.fps + 1)):
            raise HpeError(f"{self.name}: " + ("stopped" if self._live else "damaged") + f" after {count} frames")

    def _read(self, capture: cv2.VideoCapture) -> tuple[np.ndarray, float] | None:
        for failures in range(1 if self._live else MAX_BAD_FRAMES):
            read, bgr = capture.read()
            if read:
                self._lost += failures
                stamp = time.monotonic() - self._start if self._live else capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                if self._stretch != (1, 1):
                    bgr = cv2.resize(bgr, None, None, *self._stretch)
                return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), stamp  # in place is slower: OpenCV copies first
        return None

    def _pixel_shape(self) -> tuple[float, float]:
        """Return the factors in x and y that make the upright frame's pixels square, as camcorders' often are not."""
        wide, high = self._capture.get(cv2.CAP_PROP_SAR_NUM), self._capture.get(cv2.CAP_PROP_SAR_DEN)
        if self._live or wide <= 0 or high <= 0:
            return 1, 1
        x, y = max(wide / high, 1), max(high / wide, 1)
        return (y, x) if self._capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 else (x, y)

    def _is_cut_short(self, frames: float) -> bool:
        """A video that was trimmed without encoding it again also shows fewer frames, but still holds them all."""
        expected = COMPLETE_SHARE * self.frames - 1
        if frames >= expected or _is_whole_matroska(Path(str(self._source))):
            return False
        packets = _open(self._source, cv2.CAP_PROP_FORMAT, -1)
        return sum(iter(packets.grab, False)) < expected


def _is_whole_matroska(path: Path) -> bool:
    """MKV and WebM count frames by their longest track, which may be the sound. But they also state their size."""
    with path.open("rb") as file:
        head = file.read(MATROSKA_HEAD)
        rest = head.partition(MATROSKA_SEGMENT)[2]
        if not (head.startswith(MATROSKA_MAGIC) and rest):
            return False
        width = 9 - rest[0].bit_length()  # leading zeros tell the number's bytes, and a one comes before its value
        end = len(head) - len(rest) + width + int.from_bytes(rest[:width]) % (1 << 7 * width)
        if end > path.stat().st_size:
            return False
        file.seek(max(end - MATROSKA_TAIL, 0))
        return any(file.read(MATROSKA_TAIL))  # an unfinished download may have its full size, and end in zeros


def _open(source: str | Path | int, *properties: int) -> cv2.VideoCapture:
    with silenced_stderr():
        if isinstance(source, int):
            return cv2.VideoCapture(source)
        return cv2.VideoCapture(_for_ffmpeg(Path(source)), cv2.CAP_FFMPEG, properties)


@contextmanager
def video_writer(path: Path, fps: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that takes each RGB frame. The suffix is one of `CODECS`, and `path` appears at the end."""
    writer = cv2.VideoWriter()
    encoding: Future[Any] | None = None

    def finish_frame() -> None:
        if encoding and encoding.result() is False:
            raise HpeError(f"{path}: cannot write a frame; is the disk full?")

    def write(rgb: np.ndarray) -> None:
        nonlocal encoding
        if encoding is None:
            codec = cv2.VideoWriter.fourcc(*CODECS[path.suffix.lower()])
            with silenced_stderr():
                opened = writer.open(_for_ffmpeg(partial), cv2.CAP_FFMPEG, codec, fps, rgb.shape[1::-1])
            if not opened:
                raise HpeError(f"{path}: cannot write this video")
        bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
        finish_frame()
        encoding = encoder.submit(writer.write, bgr)

    with replacing(path) as partial:
        try:
            with ThreadPoolExecutor(1) as encoder:
                yield write
                finish_frame()
        finally:
            writer.release()


def _for_ffmpeg(path: Path) -> Any:
    """Absolute, or "10:30.mp4" would name a protocol; and bytes, since OpenCV fails on names that are not UTF-8."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # quiet: problems are reported once, as HpeError
    return os.fsencode(path.absolute())
