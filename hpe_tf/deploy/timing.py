"""Timing several jobs fairly on a machine whose speed wanders, and one job as the machine warms up."""

import time
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hpe_tf.deploy.machine import celsius, megahertz

TURN_SECONDS = 0.02
WARM_UP_ROUNDS = 3
MIN_ROUNDS = 5
WINDOWS = 10


@dataclass(frozen=True)
class Window:
    seconds: float
    """When it ended, from the start of the run. The sensors were read then."""
    p50_ms: float
    celsius: float | None
    megahertz: float | None


def time_interleaved(jobs: Sequence[Callable[[], object]], seconds: float) -> list[np.ndarray]:
    """Return the milliseconds that each call of each job took, over about `seconds` a job.

    The jobs take short turns, so that other load and throttling fall on all of them alike.
    """
    for _ in range(WARM_UP_ROUNDS):
        for job in jobs:
            _turn(job)
    rounds: list[list[np.ndarray]] = []
    deadline = time.perf_counter() + seconds * len(jobs)
    while len(rounds) < MIN_ROUNDS or time.perf_counter() < deadline:
        rounds.append([_turn(job) for job in jobs])
    return [1000 * np.concatenate(turns) for turns in zip(*rounds, strict=True)]


def time_sustained(job: Callable[[], object], seconds: float) -> list[Window]:
    """Run one job without a pause, and report each of WINDOWS equal parts of that time."""
    start, windows = time.perf_counter(), []
    for _ in range(WINDOWS):
        median = 1000 * float(np.median(_turn(job, seconds / WINDOWS)))
        windows.append(Window(time.perf_counter() - start, median, celsius(), megahertz()))
    return windows


def _turn(job: Callable[[], object], seconds: float = TURN_SECONDS) -> np.ndarray:
    job()  # refills the caches that the previous job emptied
    stamps = array("d", [time.perf_counter()])
    while len(stamps) < 2 or stamps[-1] - stamps[0] < seconds:
        job()
        stamps.append(time.perf_counter())
    return np.diff(stamps)
