"""Time each verb and the Python API on a small and a large input, and print the tables of docs/speed.md.

Name rows by the start of their titles, as in `python tools/speed.py predict Tracker`, to time only those.
"""

import argparse
import contextlib
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from markdown_table import markdown_table
from matplotlib.cbook import get_sample_data
from tqdm import tqdm

from hpe_tf.data.renders import bundled_renders
from hpe_tf.deploy.machine import hardware
from hpe_tf.runtime.images import read_image, write_image
from hpe_tf.runtime.video import video_writer

PHOTOS, MANIFEST_ROWS, LABELLED, FRAMES = 10_000, 650_000, 30_000, 150
SMALL, LARGE = (854, 480), (3840, 2160)
CROWD_ROWS, CROWD_COLUMNS, TILE = 10, 20, 96
FACE_BOX = np.array([16, 21, 80, 84])  # in a tile
HEADER = ("Small", "", "MB", "Large", "", "MB")
REPEAT_UNDER, REPEATS = 1.0, 3  # quick commands are run again, and the best time counts

# A child's peak memory starts at its parent's, so a process that has imported nothing does the measuring.
MEASURE = """import os, sys, time
start = time.perf_counter()
_, status, used = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024)
sys.exit(bool(status))"""
CALL = """import itertools, timeit, numpy as np
from hpe_tf import Estimator, Tracker, draw_poses
from hpe_tf.runtime.images import read_image
rgb, boxes, clock = read_image("{0}.jpg"), np.load("{0}.npy"), itertools.count(0, 1 / 30)
estimator, tracker = Estimator(), Tracker()
poses = estimator.predict(rgb)
assert len(poses) == len(boxes), len(poses)
print(1000 * min(timeit.repeat(lambda: CALL, number=15, repeat=4)) / 15)"""

Sizes = dict[str, str]
"""Each input's label, and what stands for it in the command."""
FACES, PIXELS = {"1 face": "one", "200 faces": "crowd"}, {"480p": "small", "4K": "large"}
CALLS = {
    "predict(rgb, boxes)": "estimator.predict(rgb, boxes)",
    "predict(rgb)": "estimator.predict(rgb)",
    "Tracker.update": "tracker.update(rgb, next(clock))",
    "draw_poses": "draw_poses(rgb, poses)",
}
READ = """import timeit
from hpe_tf.data.readers import read_faces
print(1000 * timeit.timeit(lambda: read_faces("{}"), number=1))"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: float
    last_line: str


def measure(*arguments: str) -> Cost:
    """Run Python with the arguments. The peak is that of the largest process."""
    command = [sys.executable, "-S", "-c", MEASURE, sys.executable, *arguments]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{shlex.join(arguments)} failed:\n{result.stderr}")
    *output, figures = "", *result.stdout.splitlines()
    seconds, cpu_seconds, peak_bytes = map(float, figures.split())
    return Cost(seconds, cpu_seconds, peak_bytes, output[-1])


def run_verb(line: str) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        costs: list[Cost] = []
        while not costs or (costs[0].seconds < REPEAT_UNDER and len(costs) < REPEATS):
            costs.append(measure("-m", "hpe_tf", *line.replace("RUN", f"{folder}/{len(costs)}").split()))
    return min(costs)


def write_scenes(frames: int) -> None:
    """Write each scene as a photo, its boxes and a video that pans. One and 200 faces share a size of frame."""
    portrait = read_image(get_sample_data("grace_hopper.jpg", asfileobj=False))
    tile = cv2.resize(portrait[100:370, 130:400], (TILE, TILE), interpolation=cv2.INTER_AREA)
    corners = TILE * np.array([(x, y, x, y) for y in range(CROWD_ROWS) for x in range(CROWD_COLUMNS)])
    crowd = np.tile(tile, (CROWD_ROWS, CROWD_COLUMNS, 1))
    one = np.full_like(crowd, 90)
    one[:TILE, :TILE] = tile
    scenes = {"one": (one, [FACE_BOX]), "crowd": (crowd, corners + FACE_BOX)}
    wide = np.pad(portrait[:480], ((0, 0), (171, 171), (0, 0)), "edge")
    for name, size in (("small", SMALL), ("large", LARGE)):
        scenes[name] = cv2.resize(wide, size), np.array([[346, 160, 526, 335]]) * size[1] / SMALL[1]
    for name, (rgb, boxes) in scenes.items():
        write_image(f"{name}.jpg", rgb)
        np.save(f"{name}.npy", boxes)
        with video_writer(Path(f"{name}.mp4"), 30) as write:
            for frame in range(frames):
                write(np.roll(rgb, abs(frame % 16 - 8), axis=1))


def write_tables(photos: int, marks: int, rows: int) -> None:
    def write(name: str, header: str, lines: Iterable[str]) -> None:
        Path(name).write_text("\n".join([header, *lines]))

    Path("photos").mkdir()
    for index in range(photos):
        Path(f"photos/{index}.jpg").hardlink_to("small.jpg")
    for name, count in {
        "few-photos": photos // 10,
        "many-photos": photos,
        "few-rows": rows // 10,
        "many-rows": rows,
    }.items():
        lines = (f"photos/{row % photos}.jpg,10.25,-20.5,3.75,346.5,160.5,526.5,335.5" for row in range(count))
        write(f"{name}.csv", "path,yaw,pitch,roll,x0,y0,x1,y1", lines)
    faces = bundled_renders()
    assert faces.landmarks is not None and faces.rotations is not None
    points = [
        ",".join(f"{value:.1f}" for value in row.ravel()) for row in faces.landmarks[faces.rotations[:, 2, 2] > 0]
    ]
    header = ",".join(["path", *(f"{axis}{point}" for point in range(68) for axis in "xy")])
    for name, count in (("few", marks // 10), ("many", marks)):
        write(f"{name}-marks.csv", header, (f"small.jpg,{points[row % len(points)]}" for row in range(count)))


def tenfold(count: int, unit: str, stem: str) -> Sizes:
    return {f"{count // 10:,} {unit}": f"few-{stem}.csv", f"{count:,} {unit}": f"many-{stem}.csv"}


def verbs(photos: int, marks: int) -> list[tuple[str, str, Sizes]]:
    steps = {f"{n:,} steps": f"--set training.steps={n} --set consistency.start={n * 3 // 4}" for n in (100, 1000)}
    return [
        ("--help", "--help", {"": ""}),
        ("predict photos", "predict {} -o out.csv", {"1 photo": "small.jpg", f"{photos:,} photos": "photos"}),
        ("predict photo", "predict {}.jpg", FACES),
        ("predict video", "predict {}.mp4 -o out.csv", FACES),
        ("predict video", "predict {}.mp4 -o out.csv", PIXELS),
        ("predict video --draw", "predict {}.mp4 -o out.csv --draw out.mp4", PIXELS),
        ("render", "render -n {} -o RUN", {"100 heads": "100", "1,000 heads": "1000"}),
        ("eval", "eval {}", tenfold(photos, "faces", "photos")),
        ("label", "label {} -o out.csv", tenfold(marks, "faces", "marks")),
        ("export", "export {} -o out.tflite", {"default": "default", "large": "large"}),
        ("bench", "bench {}", {"1 row": "default", "6 rows": "default large --batch 1 --batch 4 --batch 16"}),
        ("train smoke", "train smoke -o RUN {}", steps),
    ]


def verb_row(title: str, line: str, sizes: Sizes) -> list[object]:
    row: list[object] = [f"`{title}`"]
    for label, value in sizes.items():
        cost = run_verb(line.format(value))
        row += [label, cost.seconds, round(cost.peak_bytes / 1e6)]
    return [*row, *[""] * (len(HEADER) + 1 - len(row)), f"{cost.cpu_seconds / cost.seconds:.1f}"]


def call_row(title: str, script: str, sizes: Sizes) -> list[object]:
    row: list[object] = [f"`{title}`"]
    for label, value in sizes.items():
        cost = measure("-c", script.format(value))
        row += [label, float(cost.last_line), round(cost.peak_bytes / 1e6)]
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("titles", nargs="*", default=[""])
    parser.add_argument("--shrink", type=int, default=1, help="divide the counts of photos, frames and rows by this")
    arguments = parser.parse_args()
    photos, marks, rows, frames = (count // arguments.shrink for count in (PHOTOS, LABELLED, MANIFEST_ROWS, FRAMES))
    calls = [(title, CALL.replace("CALL", call), sizes) for title, call in CALLS.items() for sizes in (FACES, PIXELS)]
    calls.append(("read_faces", READ, tenfold(rows, "rows", "rows")))
    tables = [
        (["`hpe`", *(name or "s" for name in HEADER), "Cores busy"], verb_row, verbs(photos, marks)),
        (["Python", *(name or "ms" for name in HEADER)], call_row, calls),
    ]
    print(f"{hardware()}\n")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["HPE_CACHE"] = f"{folder}/cache"
        write_scenes(frames)
        write_tables(photos, marks, rows)
        for header, time, jobs in tables:
            chosen = [job for job in jobs if job[0].startswith(tuple(arguments.titles))]
            print(markdown_table(header, [time(*job) for job in tqdm(chosen, leave=False, disable=None)]), flush=True)


if __name__ == "__main__":
    main()
