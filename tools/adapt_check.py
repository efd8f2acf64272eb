"""What `hpe adapt` gains on simulated cameras, as Markdown.

    python tools/adapt_check.py AFLW2000 PEERS WORK [CASE...]

Each case shoots AFLW2000's even half with a camera, adapts on those photos without their labels or boxes, and scores
the odd half through the same camera. A "still" case adapts on a video of one photo that barely moves instead. PEERS is
as for compare_peers.py. Finished cases are read back from WORK.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
from cameras import CAMERAS, shoot
from contenders import opentrack
from markdown_table import markdown_table

from hpe_tf.data.faces import Faces
from hpe_tf.data.photos import map_photos
from hpe_tf.data.readers import read_faces
from hpe_tf.evaluation.metrics import mean_errors
from hpe_tf.evaluation.predictors import with_detector, with_true_boxes
from hpe_tf.evaluation.protocols import choose_protocol
from hpe_tf.evaluation.scoring import select
from hpe_tf.runtime.estimator import Estimator
from hpe_tf.runtime.images import read_image, write_image
from hpe_tf.runtime.video import video_writer

CASES = [*CAMERAS, "still-clean", "still-night"]
STILL_FRAMES, STILL_SWAY = 600, 3.0  # and degrees or pixels
HEADER = "Camera", "default °", "opentrack °", "Adapted °", "Found before", "Found after", "Found, adapted °", "Verdict"


def film(case: str, even: Faces, folder: Path) -> None:
    camera = case.removeprefix("still-")
    if case == camera:
        for row in range(len(even)):
            write_image(folder / f"{row:04}.bmp", shoot(camera, read_image(even.path(row))))
        return
    photo = read_image(even.path(0))
    with video_writer(folder / "still.avi", 30) as write:
        for turn, x, y in STILL_SWAY * np.sin(np.arange(STILL_FRAMES)[:, None] / [23, 31, 41]):
            sway = cv2.getRotationMatrix2D((len(photo) / 2,) * 2, turn, 1) + np.array([[0, 0, x], [0, 0, y]])
            write(shoot(camera, cv2.warpAffine(photo, sway, photo.shape[1::-1])))


def measure(case: str, data: Path, peers: Path, work: Path) -> list[object]:
    faces = read_faces(data)
    even, odd = (select(faces, choose_protocol(faces, f"aflw2000-{half}")) for half in ("even", "odd"))
    film(case, even, work / "footage")
    began = time.monotonic()
    subprocess.run(
        [sys.executable, "-m", "hpe_tf", "adapt", work / "footage", "-o", work / "run"], check=True, stdout=2
    )
    print(f"{case}: adapting took {time.monotonic() - began:.0f} s", file=sys.stderr)
    before, after = Estimator(), Estimator(work / "run" / "model.tflite")
    predictors = [with_true_boxes(before), opentrack(peers).predict, with_true_boxes(after)]
    predictors += [with_detector(before), with_detector(after)]

    def answer(rgb: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        seen = shoot(case.removeprefix("still-"), rgb)
        return np.stack([predict(seen, boxes) for predict in predictors], axis=1)

    answers, _ = map_photos(odd, answer, len(predictors), 3, 3)
    found = ~np.isnan(answers[..., 0, 0])
    assert odd.rotations is not None
    given = [mean_errors(answers[:, column], odd.rotations).mae for column in range(3)]
    whole = mean_errors(answers[found[:, 4], 4], odd.rotations[found[:, 4]]).mae if found[:, 4].any() else "–"
    outcome = json.loads((work / "run" / "adapt.json").read_bytes())["outcome"]
    verdict = "Adapted" if outcome["pose_adapted"] else "Detector only" if outcome["detector_adapted"] else "Kept"
    return [case, *given, *(f"{share:.0%}" for share in found[:, 3:].mean(axis=0)), whole, verdict]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("data", "peers", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    arguments, rows = parser.parse_args(), []
    for case in arguments.cases or CASES:
        result = arguments.work / case / "row.json"
        if not result.exists():
            result.write_text(json.dumps(measure(case, arguments.data, arguments.peers, result.parent)))
        rows.append(json.loads(result.read_text()))
    print(markdown_table(HEADER, rows))


if __name__ == "__main__":
    main()
