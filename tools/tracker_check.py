"""Measure the tracker's jitter, lag and cost, and the cost of `Estimator.predict`, on one thread.

    python tools/tracker_check.py [VIDEO...]

The known motion is a photo in a 640×480 frame at 30 frames a second, with sensor noise and a slight shake. It first
stands still, then rolls to and fro. Videos have no truth, so they show counts, roughness and cost.
"""

import itertools
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer
from markdown_table import markdown_table
from matplotlib.cbook import get_sample_data

from hpe_tf import Estimator, Poses, Tracker, Video
from hpe_tf.deploy.machine import hardware
from hpe_tf.deploy.timing import time_interleaved
from hpe_tf.geometry.boxes import centre_and_side
from hpe_tf.geometry.euler import matrix_to_euler
from hpe_tf.geometry.rotations import geodesic
from hpe_tf.runtime.images import read_image

FPS, FRAME_SIZE, FACE_SIDE, SECONDS = 30, (640, 480), 140, 4
NOISE, SHAKE = 4, 0.3  # standard deviations, in grey levels and in pixels
MOTIONS = {"still": (0, 1), "slow": (5, 0.25), "fast": (20, 0.5)}  # degrees either way, and Hz
DECIMALS = (2, 0, 0)
SMOOTHINGS = (0, 0.5, 1, 2)
TIMES = np.arange(SECONDS * FPS) / FPS
ROUNDS = 7
TAKES, MAX_TILT, MAX_SHIFT = 8, 10, 20  # one take depends on how an int8 network happens to round that picture

Frames = list[tuple[np.ndarray, float]]


def rolling(photo: np.ndarray, box: np.ndarray, motion: str, take: int = 0) -> Iterator[tuple[np.ndarray, float]]:
    rng, (centre, side), (degrees, hertz) = np.random.default_rng(take), centre_and_side(box), MOTIONS[motion]
    tilt, place = rng.uniform(-MAX_TILT, MAX_TILT), np.divide(FRAME_SIZE, 2) + rng.uniform(-MAX_SHIFT, MAX_SHIFT, 2)
    for seconds in TIMES:
        warp = cv2.getRotationMatrix2D(centre, tilt - degrees * np.sin(2 * np.pi * hertz * seconds), FACE_SIDE / side)
        warp[:, 2] += place - centre + rng.normal(0, SHAKE, 2)
        frame = cv2.warpAffine(photo, warp, FRAME_SIZE, borderMode=cv2.BORDER_REPLICATE)
        yield (frame + NOISE * rng.standard_normal(frame.shape, np.float32)).clip(0, 255).astype(np.uint8), seconds


def track(tracker: Tracker, frames: Frames | Video) -> tuple[list[Poses], np.ndarray]:
    """Return each frame's poses and milliseconds."""
    results, spent = [], []
    for rgb, seconds in frames:
        start = time.perf_counter()
        results.append(tracker.update(rgb, seconds))
        spent.append(1000 * (time.perf_counter() - start))
    return results, np.array(spent)


def lag(rotations: np.ndarray, hertz: float) -> float:
    """Return the milliseconds by which a sine fitted to the roll trails the true one."""
    phase = 2 * np.pi * hertz * TIMES
    waves = np.column_stack([np.sin(phase), np.cos(phase), np.ones_like(phase)])
    sine, cosine, _ = np.linalg.lstsq(waves, matrix_to_euler(rotations)[:, 2])[0]
    return -1000 * np.arctan2(cosine, sine) / (2 * np.pi * hertz)


def report_smoothing(estimator: Estimator, photo: np.ndarray, box: np.ndarray) -> None:
    figures = np.empty((len(SMOOTHINGS), len(MOTIONS), TAKES))
    for (column, motion), take in itertools.product(enumerate(MOTIONS), range(TAKES)):
        frames = list(rolling(photo, box, motion, take))
        for row, smoothing in enumerate(SMOOTHINGS):
            results, _ = track(Tracker(estimator, smoothing=smoothing), frames)
            rotations = np.array([poses.rotation[0] for poses in results])
            jitter = np.sqrt(np.mean(geodesic(rotations[1:], rotations[:-1]) ** 2))
            figures[row, column, take] = jitter if motion == "still" else lag(rotations, MOTIONS[motion][1])
    rows = [
        [
            str(smoothing),
            *(f"{takes.mean():z.{n}f} ± {takes.std(ddof=1):.{n}f}" for takes, n in zip(row, DECIMALS, strict=True)),
        ]
        for smoothing, row in zip(SMOOTHINGS, figures, strict=True)
    ]
    header = "`smoothing`", "Jitter, ° a frame", "Lag in slow motion, ms", "Lag in fast motion, ms"
    print(markdown_table(header, rows))


def report_cost(estimator: Estimator, frames: Frames) -> None:
    # Each frame's least time over the rounds leaves out other load, and keeps the frames that detect.
    spent = np.min([track(Tracker(estimator), frames)[1] for _ in range(ROUNDS)], axis=0)
    print(f"Tracker.update: mean {spent.mean():.3f} ms, median {np.median(spent):.3f}, worst {spent.max():.2f}")
    rgb = frames[0][0]
    box, size = estimator.predict(rgb).boxes[:1], estimator.info.input_size
    jobs: dict[str, Callable[[], object]] = {
        "the network alone": partial(estimator.model, np.zeros((1, size, size, 3), np.uint8)),
        "predict with a box": lambda: estimator.predict(rgb, box),
        "predict with a box, and angles": lambda: estimator.predict(rgb, box).angles,
        "predict with the detector": lambda: estimator.predict(rgb),
    }
    for name, milliseconds in zip(jobs, time_interleaved(list(jobs.values()), 0.5), strict=True):
        print(f"{name}: median {np.median(milliseconds):.3f} ms")


def video_row(estimator: Estimator, path: Path) -> list[object]:
    roughness = []
    for smoothing in (0, 1):
        results, spent = track(Tracker(estimator, smoothing=smoothing), Video(path))
        seen = [dict(zip(poses.ids.tolist(), poses.rotation, strict=True)) for poses in results]
        triples = zip(seen, seen[1:], seen[2:], strict=False)
        # How far each pose is from where steady turning would have taken it.
        misses = [geodesic(b[id] @ a[id].T @ b[id], c[id]) for a, b, c in triples for id in a if id in b and id in c]
        roughness.append(f"{np.median(misses):.2f}" if misses else "-")
    counts = len(seen), sum(map(len, seen)), len(set().union(*seen))
    return [path.name, *counts, *roughness, float(spent.mean())]


def main(videos: Annotated[list[Path] | None, typer.Argument()] = None, model: str = "default") -> None:
    cv2.setNumThreads(1)
    print(hardware(), end="\n\n")
    estimator, photo = Estimator(model), read_image(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))
    box = estimator.predict(photo).boxes[0]
    report_smoothing(estimator, photo, box)
    report_cost(estimator, list(rolling(photo, box, "fast")))
    if videos:
        header = "Video", "Frames", "Faces", "Ids", "Roughness °, raw", "Smoothed", "ms a frame"
        print("\n" + markdown_table(header, (video_row(estimator, path) for path in videos)))


if __name__ == "__main__":
    typer.run(main)
