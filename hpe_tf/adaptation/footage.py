"""An even sample of the frames in the user's videos and photos, some of which are kept aside."""

import contextlib
import hashlib
import itertools
import logging
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from hpe_tf.errors import HpeError
from hpe_tf.runtime.batch.paths import find_sources, is_video
from hpe_tf.runtime.images import read_image
from hpe_tf.runtime.video import Video

MAX_FRAMES = 2400
HASHED_BYTES = 1 << 16
STRETCHES, ASIDE_EVERY = 30, 6
"""Every sixth stretch is kept aside. Single frames would have near copies on both sides."""

log = logging.getLogger(__name__)


class Frame(NamedTuple):
    rgb: np.ndarray
    name: str
    aside: bool
    following: np.ndarray | None
    """The next frame of a video."""


class Footage:
    """Each pass gives the same frames. A file that cannot be read is named once, and listed in `problems`."""

    def __init__(self, inputs: Sequence[str | Path]) -> None:
        sources = find_sources([str(name) for name in inputs])
        files = [source for source in sources if isinstance(source, Path)]
        if len(files) < len(sources):
            raise HpeError("adapting needs recorded footage, not a live camera; record a video first")
        self.problems: dict[Path, str] = {}
        photos = [file for file in files if not is_video(file)]
        lengths = {file: self._length(file) for file in files if is_video(file)}
        self._videos, total = [file for file, length in lengths.items() if length], sum(lengths.values())
        share = MAX_FRAMES // 2 if photos and total else MAX_FRAMES
        self._photos = photos[:: max(math.ceil(len(photos) / share), 1)]
        self._stride = max(math.ceil(total / share), 1)
        self._count = len(self._photos) + math.ceil(total / self._stride)

    def __len__(self) -> int:
        """About how many frames a pass gives."""
        return self._count

    def count_aside(self) -> int:
        return sum(map(self._is_aside, range(len(self))))

    def fingerprint(self) -> str:
        """Hash the size and a piece of each file in use. They stay the same when the footage is moved or copied."""
        digest = hashlib.sha256()
        for path in self._photos + self._videos:
            with contextlib.suppress(OSError), path.open("rb") as file:  # a pass will name it
                file.seek((size := path.stat().st_size) // 2)
                digest.update(b"%d %b" % (size, file.read(HASHED_BYTES)))
        return digest.hexdigest()

    def frames(self, task: str, aside_only: bool = False) -> Iterator[Frame]:
        """Yield the frames under a progress bar named `task`."""
        with tqdm(total=len(self), desc=task, unit="frame", disable=None) as bar:
            for place, file in enumerate(self._photos):
                bar.update()
                if self._is_aside(place) or not aside_only:
                    try:
                        yield Frame(read_image(file), file.name, self._is_aside(place), None)
                    except HpeError as error:
                        self._note(file, error)
            sampled = itertools.islice(self._video_frames(), None, None, self._stride)
            for place, (rgb, name, following) in enumerate(sampled, len(self._photos)):
                bar.update()
                if self._is_aside(place) or not aside_only:
                    yield Frame(rgb, name, self._is_aside(place), following)

    def _is_aside(self, place: int) -> bool:
        return place * STRETCHES // max(len(self), 1) % ASIDE_EVERY == ASIDE_EVERY // 2

    def _video_frames(self) -> Iterator[tuple[np.ndarray, str, np.ndarray | None]]:
        for file in self._videos:
            try:
                for (rgb, seconds), (following, _) in itertools.pairwise(itertools.chain(Video(file), [(None, 0.0)])):
                    assert rgb is not None
                    yield rgb, f"{file.name} at {seconds:.1f} s", following
            except HpeError as error:
                self._note(file, error)

    def _length(self, file: Path) -> int:
        try:
            video = Video(file)
            return video.frames or sum(1 for _ in video)
        except HpeError as error:
            self._note(file, error)
            return 0

    def _note(self, file: Path, error: HpeError) -> None:
        if file not in self.problems:
            log.warning("%s", error)
        self.problems[file] = str(error)
