"""Measure face finding beside YuNet-n, on one thread: recall, false faces and time. It prints a Markdown table.

hpe_tf's column is `Estimator.predict`, so it includes checking each face and estimating its pose.
"""

import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import cv2
import numpy as np
import typer
from markdown_table import markdown_table
from tqdm import tqdm

from hpe_tf import Estimator
from hpe_tf.data.aflw2000 import read_aflw2000
from hpe_tf.geometry.boxes import box_around, centre_and_side, overlap
from hpe_tf.runtime.detector import Detector
from hpe_tf.runtime.images import find_images, read_image

Finder = Callable[[np.ndarray], np.ndarray]
Half = Literal["all", "even", "odd"]

FRAME = (320, 240)
FRONTAL_YAW, PROFILE_YAW, STEEP_PITCH, VALID_ANGLE = 30, 60, 30, 99
DARK_GAIN, DARK_NOISE, TURN = 0.2, 8, 45
FOUND = 0.4  # intersection over union of the squares around the two boxes
YUNET_THRESHOLD, YUNET_SCALE, YUNET_SHIFT = 0.6, 0.772, 0.116
TIMING_ROUNDS, TIMING_FRAMES = 5, 50
CHIPS = 1000
WITH_PEOPLE = {
    *(24077, 62096, 65033, 85048, 89072, 101085, 101087, 119082, 145086, 156065, 157055, 170057),
    *(189080, 216081, 220075, 229036, 271035, 285079, 299086, 300091, 302008, 361010, 376043, 385039),
}
"""The BSDS500 validation photos that show people or statues of them, model-labelled from a contact sheet."""


class Case(NamedTuple):
    """An image and the box of its labelled face, or None if it has no face, with the rows that it counts towards."""

    rows: list[str]
    rgb: np.ndarray
    box: np.ndarray | None


def yunet(path: Path) -> Finder:
    network = cv2.FaceDetectorYN.create(str(path), "", FRAME, YUNET_THRESHOLD)

    def find(rgb: np.ndarray) -> np.ndarray:
        network.setInputSize(rgb.shape[1::-1])
        found = network.detect(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1]
        corner, size = np.split(np.empty((0, 4)) if found is None else found[:, :4], 2, axis=1)
        side = size.max(axis=1, keepdims=True)
        centre = corner + size / 2 + side * [0, YUNET_SHIFT]
        return np.hstack([centre - YUNET_SCALE * side / 2, centre + YUNET_SCALE * side / 2])

    return find


def framed(
    rgb: np.ndarray, box: np.ndarray, side: float, size: tuple[int, int] = FRAME, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Scale a photo so that its face's box is `side` pixels long, and put that face somewhere in a grey frame."""
    centre, longer = centre_and_side(box)
    scale = float(side / longer)
    small = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    slack = np.maximum(np.divide(size, 2) - 0.8 * side, 0)
    shift = np.round(np.divide(size, 2) + np.random.default_rng(seed).uniform(-slack, slack) - scale * centre)
    frame = cv2.warpAffine(small, np.column_stack([np.eye(2), shift]), size, borderValue=(128, 128, 128))
    return frame, box * scale + np.tile(shift, 2)


def in_half(number: int, half: Half) -> bool:
    return half == "all" or number % 2 == (half == "odd")


def aflw2000_cases(folder: Path, half: Half) -> Iterator[Case]:
    faces = read_aflw2000(folder)
    assert faces.angles is not None
    for index, number in enumerate(int(Path(file).stem.removeprefix("image")) for file in faces.files):
        yaw, pitch, roll = np.abs(faces.angles[index])
        if max(yaw, pitch, roll) > VALID_ANGLE or not in_half(number, half):
            continue
        rgb, box = read_image(faces.path(index)), faces.boxes[index]
        kind = "frontal" if yaw < FRONTAL_YAW else "profile" if yaw > PROFILE_YAW else "half profile"
        steep = [f"Recall, pitch beyond {STEEP_PITCH}°, 105 px"] if pitch > STEEP_PITCH and yaw < PROFILE_YAW else []
        frame, placed = framed(rgb, box, 105, seed=number)
        yield Case([f"Recall, {kind}, 105 px", *steep], frame, placed)
        yield Case([f"Recall, {kind}, 35 px"], *framed(rgb, box, 35, seed=number))
        yield Case(["Recall, all, 20 px"], *framed(rgb, box, 20, seed=number))
        yield Case(["Recall, all, 240 px, filling the frame"], *framed(rgb, box, FRAME[1]))
        grey = cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        yield Case(["Recall, all, 105 px, grey"], grey, placed)
        dark = np.random.default_rng(number).normal(DARK_GAIN * frame, DARK_NOISE).clip(0, 255).astype(np.uint8)
        yield Case(["Recall, all, 105 px, dark and noisy"], dark, placed)
        turn = cv2.getRotationMatrix2D(centre_and_side(placed)[0].tolist(), TURN if index % 4 < 2 else -TURN, 1)
        yield Case([f"Recall, all, 105 px, turned by {TURN}°"], cv2.warpAffine(frame, turn, FRAME), placed)


def scene_cases(folder: Path, half: Half) -> Iterator[Case]:
    for path in find_images(folder):
        if int(path.stem) not in WITH_PEOPLE and in_half(int(path.stem), half):
            rgb = read_image(path)
            size = FRAME if rgb.shape[1] > rgb.shape[0] else FRAME[::-1]
            yield Case(["False faces a scene, 320×240"], cv2.resize(rgb, size, interpolation=cv2.INTER_AREA), None)
            yield Case(["False faces a scene, 481×321"], rgb, None)


def photo_cases(folder: Path, half: Half) -> Iterator[Case]:
    for index, path in enumerate(find_images(folder)):
        if in_half(index, half):
            points = np.loadtxt(path.with_suffix(".pts"), comments=("version", "n_points", "{", "}"))
            yield Case(["Recall, whole 300W photos"], read_image(path), box_around(points))


def chip_cases(folder: Path, half: Half) -> Iterator[Case]:
    for index, path in enumerate(find_images(folder)[:CHIPS]):
        if in_half(index, half):
            rgb = read_image(path)
            yield Case(["Recall, tight chips"], rgb, np.array([0, 0, *rgb.shape[1::-1]]))


def squares(boxes: np.ndarray) -> np.ndarray:
    centre, side = centre_and_side(boxes)
    return np.hstack([centre - side[:, None] / 2, centre + side[:, None] / 2])


def score(case: Case, boxes: np.ndarray) -> float:
    """Return whether the labelled face was found or, where there is none, how many faces were."""
    if case.box is None:
        return len(boxes)
    return float((overlap(squares(case.box[None]), squares(boxes)) >= FOUND).any())


def milliseconds(finders: list[Finder], frames: list[np.ndarray]) -> np.ndarray:
    """Return each finder's mean time over frames of one size, taking for each frame its median over the rounds.

    The finders take turns, so that other load on the machine falls on all alike.
    """
    times = np.empty((TIMING_ROUNDS, len(finders), len(frames)))
    for number, finder in np.ndindex(times.shape[:2]):
        for index, frame in enumerate(frames):
            start = time.perf_counter()
            finders[finder](frame)
            times[number, finder, index] = time.perf_counter() - start
    return 1000 * np.median(times, axis=0).mean(axis=1)


def main(
    aflw2000: Path,
    peer: Annotated[Path, typer.Argument(help="YuNet-n, as ONNX with a free input size.")],
    scenes: Annotated[Path | None, typer.Option(help="BSDS500's validation photos.")] = None,
    photos: Annotated[Path | None, typer.Option(help="300W.")] = None,
    chips: Annotated[Path | None, typer.Option(help="FairFace's val folder.")] = None,
    half: Annotated[Half, typer.Option(help="Thresholds were chosen on the even half.")] = "all",
    speed_only: bool = False,
) -> None:
    cv2.setNumThreads(1)
    estimator, detector = Estimator(), Detector()
    finders: list[Finder] = [lambda rgb: estimator.predict(rgb).boxes, lambda rgb: detector.detect(rgb)[0], yunet(peer)]
    sources = (aflw2000_cases, aflw2000), (scene_cases, scenes), (photo_cases, photos), (chip_cases, chips)
    cases = (case for read, folder in sources if folder and not speed_only for case in read(folder, half))
    results: dict[str, list[list[float]]] = {}
    for case in tqdm(cases, unit="image", disable=None):
        scores = [score(case, find(case.rgb)) for find in finders]
        for row in case.rows:
            results.setdefault(row, []).append(scores)
    table: list[list[object]] = []
    for row, values in sorted(results.items()):
        means = (format(mean, ".1%" if row.startswith("Recall") else ".3f") for mean in np.mean(values, axis=0))
        table.append([row, len(values), *means])
    timed = {"a portrait": (case for case in aflw2000_cases(aflw2000, half) if case.rows[0].endswith("105 px"))}
    if scenes:
        timed["a face-free scene"] = (case for case in scene_cases(scenes, half) if case.rows[0].endswith("481×321"))
    for name, shown in timed.items():
        images = [case.rgb for case in islice(shown, TIMING_FRAMES)]
        for width, height in FRAME, (640, 480):
            times = milliseconds(finders, [cv2.resize(rgb, (width, height)) for rgb in images])
            table.append([f"Milliseconds, {name}, {width}×{height}", len(images), *map(float, times)])
    print(markdown_table(("", "Images", "hpe_tf", "Its proposals alone", "YuNet-n"), table))


if __name__ == "__main__":
    typer.run(main)
