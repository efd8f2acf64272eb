"""Timing several jobs fairly on a machine whose speed wanders, and naming that machine."""

import os
import platform
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

TURN_SECONDS = 0.02
WARM_UP_ROUNDS = 3
MIN_ROUNDS = 5


def time_interleaved(jobs: Sequence[Callable[[], object]], seconds: float) -> list[np.ndarray]:
    """Return the milliseconds that each call of each job took, over about `seconds` a job.

    The jobs take short turns, so that other load and throttling fall on all of them alike.
    """
    for _ in range(WARM_UP_ROUNDS):
        for job in jobs:
            _turn(job)
    rounds: list[list[list[float]]] = []
    deadline = time.perf_counter() + seconds * len(jobs)
    while len(rounds) < MIN_ROUNDS or time.perf_counter() < deadline:
        rounds.append([_turn(job) for job in jobs])
    return [1000 * np.concatenate(turns) for turns in zip(*rounds, strict=True)]


def _turn(job: Callable[[], object]) -> list[float]:
    job()  # refills the caches that the previous job emptied
    stamps = [time.perf_counter()]
    while stamps[-1] - stamps[0] < TURN_SECONDS:
        job()
        stamps.append(time.perf_counter())
    return np.diff(stamps).tolist()


def hardware() -> str:
    """Name the processor, or the board on a Raspberry Pi, with its core count and system."""
    cpuinfo = Path("/proc/cpuinfo")
    names = re.findall(r"^(?:model name|Model)\s*: (.+)", cpuinfo.read_text() if cpuinfo.exists() else "", re.MULTILINE)
    processor = names[-1] if names else platform.processor() or "unknown processor"
    return f"{processor}, {os.cpu_count()} cores, {platform.system()} {platform.machine()}"
