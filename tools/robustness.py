"""How answers change with poor images, inexact boxes and very small turns. All results are in degrees."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from hpe_tf.cores import core_count
from hpe_tf.data.faces import Faces
from hpe_tf.evaluation.predictors import Predictor
from hpe_tf.geometry.boxes import centre_and_side
from hpe_tf.geometry.rotations import geodesic
from hpe_tf.runtime.images import read_image

LOW_LIGHT_GAIN, LOW_LIGHT_NOISE = 0.15, 3
SMALL_FACE = 32
MASKED_LANDMARKS = [*range(2, 15), 29]  # the jaw below the ears, and the middle of the nose
MASK_COLOUR = 165, 200, 225
BOX_CHANGE = 0.1
SHIFTS = BOX_CHANGE * np.array([[1, 0, 1, 0], [-1, 0, -1, 0], [0, 1, 0, 1], [0, -1, 0, -1]])
TURN_STEP, TURN_STEPS = 0.05, 80
SMALL_TURN = 0.2


class View(NamedTuple):
    rgb: np.ndarray
    box: np.ndarray
    landmarks: np.ndarray
    row: int


def low_light(view: View) -> View:
    noise = np.random.default_rng(view.row).standard_normal(view.rgb.shape, np.float32)
    dim = view.rgb * np.float32(LOW_LIGHT_GAIN) + LOW_LIGHT_NOISE * noise
    return view._replace(rgb=dim.round().clip(0, 255).astype(np.uint8))


def small(view: View) -> View:
    scale = SMALL_FACE / float(centre_and_side(view.box)[1])
    rgb = cv2.resize(view.rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return view._replace(rgb=rgb, box=view.box * scale, landmarks=view.landmarks * scale)


def grey(view: View) -> View:
    return view._replace(rgb=cv2.cvtColor(cv2.cvtColor(view.rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB))


def masked(view: View) -> View:
    outline = cv2.convexHull(view.landmarks[MASKED_LANDMARKS].round().astype(np.int32))
    return view._replace(rgb=cv2.fillConvexPoly(view.rgb.copy(), outline, MASK_COLOUR, cv2.LINE_AA))


CONDITIONS = {"Low light": low_light, f"{SMALL_FACE} px face": small, "Grey": grey, "Masked": masked}
STRESS_COLUMNS = [*CONDITIONS, f"Drift, box moved {BOX_CHANGE:.0%}", f"Drift, box grown {BOX_CHANGE:.0%}"]
RESOLUTION_COLUMNS = ["Longest turn with no change", f"Mean answer to a {SMALL_TURN}° turn", "Scatter about a line"]


def stress(faces: Faces, predictors: Sequence[Predictor]) -> np.ndarray:
    """Return (predictors, STRESS_COLUMNS): mean geodesic errors, then mean distances from the true box's answer."""

    def measure(view: View) -> list[list[float]]:
        assert faces.rotations is not None
        spoilt = [condition(view) for condition in CONDITIONS.values()]
        box, extent = view.box, view.box[2:] - view.box[:2]
        grown = box + BOX_CHANGE / 2 * np.concatenate([-extent, extent])
        boxes = np.array([box, grown, *(box + SHIFTS * extent.max())])
        rows = []
        for predict in predictors:
            answers = np.concatenate([predict(each.rgb, each.box[None]) for each in spoilt])
            true_box, *others = predict(view.rgb, boxes)
            drift = geodesic(np.array(others), true_box)
            rows.append([*geodesic(answers, faces.rotations[view.row]), drift[1:].mean(), drift[0]])
        return rows

    return _for_each(faces, measure).mean(axis=0)


def resolution(faces: Faces, predictors: Sequence[Predictor]) -> np.ndarray:
    """Turn each image in steps of TURN_STEP, and return (predictors, RESOLUTION_COLUMNS).

    An output with coarse levels stands still over many steps. The scatter is the root mean square, and includes what
    resampling the image does.
    """
    turns = TURN_STEP * np.arange(TURN_STEPS + 1)
    stride = round(SMALL_TURN / TURN_STEP)

    def measure(view: View) -> list[list[float]]:
        centre, size = centre_and_side(view.box)[0].tolist(), view.rgb.shape[1::-1]
        frames = [cv2.warpAffine(view.rgb, cv2.getRotationMatrix2D(centre, -turn, 1), size) for turn in turns]
        rows = []
        for predict in predictors:
            answers = np.concatenate([predict(frame, view.box[None]) for frame in frames])
            relative = answers @ answers[0].T
            seen = np.degrees(np.arctan2(relative[:, 1, 0] - relative[:, 0, 1], relative[:, 0, 0] + relative[:, 1, 1]))
            changes = np.flatnonzero(np.r_[True, np.diff(seen) != 0, True])
            scatter = np.std(seen - np.polyval(np.polyfit(turns, seen, 1), turns))
            rows.append([(np.diff(changes).max() - 1) * TURN_STEP, np.mean(seen[stride:] - seen[:-stride]), scatter])
        return rows

    results = _for_each(faces, measure)
    return np.column_stack([results[..., 0].max(axis=0), results[..., 1:].mean(axis=0)])


def _for_each(faces: Faces, measure: Callable[[View], list[list[float]]]) -> np.ndarray:
    def run(row: int) -> list[list[float]]:
        assert faces.landmarks is not None
        return measure(View(read_image(faces.path(row)), faces.boxes[row], faces.landmarks[row], row))

    with ThreadPoolExecutor(core_count()) as pool:
        return np.array(list(tqdm(pool.map(run, range(len(faces))), total=len(faces), leave=False, disable=None)))
