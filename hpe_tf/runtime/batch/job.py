"""One run over many sources. Photos and short clips are shared among processes, and the rows keep their order."""

import itertools
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from tqdm import tqdm

from hpe_tf.cores import map_ahead, process_pool
from hpe_tf.runtime.batch.crowds import CrowdModel
from hpe_tf.runtime.batch.paths import Source, is_video
from hpe_tf.runtime.batch.worker import Frame, Options, Task, Worker, run_tasks
from hpe_tf.runtime.model_file import KerasModel, LiteRtModel

# Rough costs in seconds. They decide only where the work is done.
FILE_COST, PHOTO_BYTE_COST, VIDEO_BYTE_COST = 4e-3, 2.5e-8, 2e-7
WORTH_A_PROCESS = 0.5
CHUNK_COST = 0.05
LONG_COST = 5.0  # a longer video stays in this process, where its rows stream out and Ctrl-C keeps them
CHUNKS_AHEAD = 4  # for each process


class Job:
    def __init__(self, options: Options, workers: int) -> None:
        self._worker = Worker(options)
        estimator = self._worker.estimator
        # Keras already uses every core, and each process would load TensorFlow.
        self._workers = 1 if isinstance(estimator.model, KerasModel) else workers
        if isinstance(estimator.model, LiteRtModel) and options.threads == 1:
            estimator.model = CrowdModel(estimator.model, workers)
        self.frames = self.faces = self.failures = 0
        self.seconds: dict[str, float] = defaultdict(float)

    def run(self, tasks: Sequence[Task], write: Callable[[bytes], None], progress: bool) -> None:
        """Write the tasks' rows in order. One that fails is named on stderr and counted, and the rest go on."""
        costs = [_cost(task.source) for task in tasks]
        short = [(task, cost) for task, cost in zip(tasks, costs, strict=True) if cost < LONG_COST]
        processes = min(self._workers, len(short), int(sum(cost for _, cost in short) / WORTH_A_PROCESS))
        self._write = write
        with ExitStack() as stack:
            self._bar = stack.enter_context(
                tqdm(total=len(tasks), unit=" frames", leave=False, disable=None if progress else True)
            )
            if processes > 1:
                pool, work = stack.enter_context(process_pool(processes)), partial(run_tasks, self._worker.options)
                results = itertools.chain.from_iterable(map_ahead(pool, work, _chunks(short), CHUNKS_AHEAD * processes))
            for task, cost in zip(tasks, costs, strict=True):
                if processes > 1 and cost < LONG_COST:
                    frames, problem = next(results)
                    self._announce(len(frames) or 1)
                    for frame in frames:
                        self._emit(frame)
                else:
                    problem = self._worker.run(task, self._emit, self._announce)
                if problem:
                    self.failures += 1
                    tqdm.write(f"hpe: {problem}", sys.stderr)

    def _announce(self, frames: int) -> None:
        """Each source was counted as one frame. A camera's 0 leaves the total unknown."""
        self._bar.total = frames and self._bar.total and self._bar.total + frames - 1

    def _emit(self, frame: Frame) -> None:
        self._write(frame.rows)
        self.frames += 1
        self.faces += frame.faces
        for stage, spent in frame.seconds.items():
            self.seconds[stage] += spent
        self._bar.update()


def _cost(source: Source) -> float:
    if not (isinstance(source, Path) and source.is_file()):  # a camera or a pipe
        return LONG_COST
    return FILE_COST + source.stat().st_size * (VIDEO_BYTE_COST if is_video(source) else PHOTO_BYTE_COST)


def _chunks(tasks: list[tuple[Task, float]]) -> Iterator[list[Task]]:
    chunk, total = [], 0.0
    for task, cost in tasks:
        chunk.append(task)
        total += cost
        if total >= CHUNK_COST:
            yield chunk
            chunk, total = [], 0.0
    yield chunk
