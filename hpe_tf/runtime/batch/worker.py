"""Predicting on one photo or video, in this process or another, with the same result."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hpe_tf.errors import HpeError
from hpe_tf.runtime.batch.paths import Source, is_video
from hpe_tf.runtime.batch.plot import AnglePlot
from hpe_tf.runtime.batch.rows import format_rows
from hpe_tf.runtime.drawing import draw_poses
from hpe_tf.runtime.estimator import Estimator
from hpe_tf.runtime.images import read_image, write_image
from hpe_tf.runtime.poses import Poses
from hpe_tf.runtime.tracker import Tracker
from hpe_tf.runtime.video import Video, video_writer


@dataclass(frozen=True)
class Options:
    """Those of `hpe predict` that are the same for every source."""

    model: str
    threads: int
    min_score: float
    min_face: float | None
    fov: float | None
    smoothing: float
    neutral: tuple[float, float, float] | None
    box: tuple[float, float, float, float] | None
    refine: bool
    plot: Path | None
    jsonl: bool


class Task(NamedTuple):
    source: Source
    boxes: dict[int, np.ndarray] | None
    """Each frame's (N, 4) boxes, instead of the detector's."""
    drawing: Path | None


class Frame(NamedTuple):
    """What one photo or frame gave."""

    rows: bytes
    faces: int
    seconds: dict[str, float]
    """Spent in each stage."""


class Worker:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.estimator = Estimator(
            options.model, options.threads, min_score=options.min_score, min_face=options.min_face, fov=options.fov
        )
        self._neutral = self._new_tracker().neutral  # which also checks the options

    def run(self, task: Task, emit: Callable[[Frame], None], announce: Callable[[int], None]) -> str | None:
        """Emit the task's frames, after announcing how many a video claims to have. Return what went wrong, if any."""
        try:
            if is_video(task.source):
                video = Video(task.source)
                announce(video.frames)
                self._video(task, video, emit)
            else:
                self._photo(task, emit)
        except HpeError as error:
            return str(error)
        return None

    def _new_tracker(self) -> Tracker:
        return Tracker(self.estimator, smoothing=self.options.smoothing, neutral=self.options.neutral)

    def _photo(self, task: Task, emit: Callable[[Frame], None]) -> None:
        rgb = read_image(str(task.source))
        poses = self._poses(task, rgb, 0)
        emit(self._frame(str(task.source), 0, 0.0, poses))
        if task.drawing:
            write_image(task.drawing, draw_poses(rgb, poses))

    def _video(self, task: Task, video: Video, emit: Callable[[Frame], None]) -> None:
        tracker, plot, stopped, started = self._new_tracker(), AnglePlot(), None, False
        with ExitStack() as stack:
            draw = task.drawing and stack.enter_context(video_writer(task.drawing, video.fps))
            try:
                for frame, (rgb, seconds) in enumerate(stack.enter_context(closing(iter(video)))):
                    poses = self._poses(task, rgb, frame, lambda rgb: tracker.update(rgb, seconds))  # noqa: B023
                    if draw:
                        draw(draw_poses(rgb, poses, ids=True))
                    if self.options.plot:
                        plot.add(frame, seconds, poses)
                    emit(self._frame(video.name, frame, seconds, poses))
                    started = True
            except (KeyboardInterrupt, HpeError) as error:
                if not started:
                    raise
                stopped = error  # the usual end of a camera's run: finish the drawing and the plot first
        if self.options.plot:
            write_image(self.options.plot, plot.render())
        if stopped:
            raise stopped

    def _poses(
        self, task: Task, rgb: np.ndarray, frame: int, track: Callable[[np.ndarray], Poses] | None = None
    ) -> Poses:
        boxes = self.options.box if task.boxes is None else task.boxes.get(frame, ())
        try:
            if track and boxes is None:
                return track(rgb)
            poses = self.estimator.predict(rgb, boxes, refine=self.options.refine)
        except HpeError as error:
            raise HpeError(f"{task.source}: {error}") from None
        return poses if self._neutral is None else poses.relative_to(self._neutral)

    def _frame(self, name: str, frame: int, seconds: float, poses: Poses) -> Frame:
        spent, self.estimator.seconds = self.estimator.seconds, dict.fromkeys(self.estimator.seconds, 0.0)
        return Frame(format_rows(name, frame, seconds, poses, self.options.jsonl), len(poses), spent)


_worker = cache(Worker)


def run_tasks(options: Options, tasks: list[Task]) -> list[tuple[list[Frame], str | None]]:
    """In a worker process, return each task's frames and what went wrong with it. The models are loaded once."""
    results = []
    for task in tasks:
        frames: list[Frame] = []
        results.append((frames, _worker(options).run(task, frames.append, lambda count: None)))
    return results
