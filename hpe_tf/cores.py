"""Spreading work over the cores."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

import cv2

from hpe_tf.errors import HpeError

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Item = TypeVar("Item")
Result = TypeVar("Result")


def core_count() -> int:
    """Count the cores that this process may use. On Linux, OpenCV respects CPU affinity and a container's quota."""
    return cv2.getNumberOfCPUs()


def map_ahead(pool: Executor, work: Callable[[Item], Result], items: Iterable[Item], ahead: int) -> Iterator[Result]:
    """Like `pool.map`, but never more than `ahead` items beyond the reader, which bounds the memory."""
    pending: deque[Future[Result]] = deque()
    for item in items:
        pending.append(pool.submit(work, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


@contextmanager
def process_pool(workers: int) -> Iterator[Executor]:
    """Yield workers that end with this process. They are spawned, as a fork after loading TensorFlow can deadlock."""
    from concurrent.futures import ProcessPoolExecutor

    lifeline, held = multiprocessing.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker, (lifeline,))
    try:
        yield pool
    except BrokenExecutor:
        raise HpeError("a worker process died; if memory ran out, use fewer --workers") from None
    finally:
        with lifeline, held:  # A second Ctrl-C cuts the shutdown short, and would leave the workers waiting for ever.
            pool.shutdown(cancel_futures=True)


def _start_worker(lifeline: "Connection") -> None:
    """Leave Ctrl-C to the parent, and end as soon as it closes `lifeline` or is killed."""

    def follow_parent() -> None:
        lifeline.poll(None)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
    cv2.setNumThreads(1)
