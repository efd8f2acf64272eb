"""One run over many sources: photos on all cores, videos through the tracker, and the outputs of both."""

import itertools
import sys
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from hpe_tf.cores import core_count
from hpe_tf.errors import HpeError
from hpe_tf.runtime.batch.paths import Source, is_video
from hpe_tf.runtime.batch.plot import AnglePlot
from hpe_tf.runtime.batch.rows import RowWriter
from hpe_tf.runtime.drawing import draw_poses
from hpe_tf.runtime.images import read_image, write_image
from hpe_tf.runtime.poses import Poses
from hpe_tf.runtime.tracker import Tracker
from hpe_tf.runtime.video import Video, video_writer

WORKERS = min(core_count(), 8)  # each holds one decoded photo


@dataclass
class Job:
    tracker: Tracker
    """Its estimator and its neutral pose also serve photos and given boxes."""
    rows: RowWriter
    boxes: Callable[[Source, int], np.ndarray] | None = None
    """Gives the boxes of a source's frame, instead of the detector."""
    refine: bool = False
    drawings: dict[Source, Path] = field(default_factory=dict)
    plot: Path | None = None

    frames: int = field(default=0, init=False)
    faces: int = field(default=0, init=False)
    failures: int = field(default=0, init=False)

    def run(self, sources: Sequence[Source]) -> None:
        """Write the sources' rows in order. One that fails is named on stderr and counted, and the rest go on."""
        photos = sum(not is_video(source) for source in sources)
        # Rows that go to the terminal show the progress themselves, and a bar would garble them.
        hidden = True if self.rows.on_terminal else None
        with closing(self.rows), tqdm(total=photos, unit=" frames", leave=False, disable=hidden) as self._progress:
            for videos, group in itertools.groupby(sources, is_video):
                if videos:
                    for source in group:
                        self._attempt(self._video, source)
                else:
                    self._photos(source for source in group if isinstance(source, Path))

    def _attempt(self, action: Callable[..., None], *arguments: object) -> None:
        try:
            action(*arguments)
        except HpeError as error:
            self.failures += 1
            tqdm.write(f"hpe: {error}", sys.stderr)

    def _photos(self, paths: Iterable[Path]) -> None:
        def emit(path: Path, poses: Future[Poses]) -> None:
            self._emit(str(path), 0, 0.0, poses.result())

        pending: deque[tuple[Path, Future[Poses]]] = deque()
        with ThreadPoolExecutor(WORKERS) as pool:
            for path in paths:
                pending.append((path, pool.submit(self._photo, path)))
                if len(pending) > 2 * WORKERS:
                    self._attempt(emit, *pending.popleft())
            for waiting in pending:
                self._attempt(emit, *waiting)

    def _photo(self, path: Path) -> Poses:
        rgb = read_image(path)
        poses = self._predict(rgb, path, 0)
        if path in self.drawings:
            write_image(self.drawings[path], draw_poses(rgb, poses))
        return poses

    def _video(self, source: Source) -> None:
        video, plot, stopped = Video(source), AnglePlot(), None
        self._progress.total = video.frames and (self._progress.total or 0) + video.frames
        self.tracker.reset()
        with ExitStack() as stack:
            draw = source in self.drawings and stack.enter_context(video_writer(self.drawings[source], video.fps))
            done = self.frames
            try:
                for frame, (rgb, seconds) in enumerate(video):
                    poses = self._predict(rgb, source, frame) if self.boxes else self.tracker.update(rgb, seconds)
                    if draw:
                        draw(draw_poses(rgb, poses, ids=True))
                    if self.plot:
                        plot.add(frame, seconds, poses)
                    self._emit(video.name, frame, seconds, poses)
            except (KeyboardInterrupt, HpeError) as error:
                if self.frames == done:
                    raise
                stopped = error  # the usual end of a camera's run: finish the drawing and the plot first
        if self.plot:
            write_image(self.plot, plot.render())
        if stopped:
            raise stopped

    def _predict(self, rgb: np.ndarray, source: Source, frame: int) -> Poses:
        boxes = self.boxes(source, frame) if self.boxes else None
        try:
            poses = self.tracker.estimator.predict(rgb, boxes, refine=self.refine)
        except HpeError as error:
            raise HpeError(f"{source}: {error}") from None
        return poses if self.tracker.neutral is None else poses.relative_to(self.tracker.neutral)

    def _emit(self, name: str, frame: int, seconds: float, poses: Poses) -> None:
        self.rows.write(name, frame, seconds, poses)
        self.frames += 1
        self.faces += len(poses)
        self._progress.update()
