"""One page on a score: its table, error against angle, a run's learning curves, and the faces that went worst."""

from pathlib import Path

import cv2
import numpy as np

from hpe_tf.data.photos import boxes_in, read_photo
from hpe_tf.errors import HpeError
from hpe_tf.evaluation.metrics import MEASURES, ROUNDING, TOLERANCE
from hpe_tf.evaluation.results import Answers, Score, label_angles
from hpe_tf.geometry.crop import crop
from hpe_tf.geometry.euler import ANGLE_NAMES, decompose, wrap
from hpe_tf.pages import Html, chart, gallery, picture, table, tag, warning, write_page
from hpe_tf.runtime.drawing import SUBPIXEL_BITS, subpixels
from hpe_tf.tables import read_table

BIN, MIN_BIN_FACES = 10, 5
MAX_PICTURES, PICTURE_SIZE, PICTURE_MARGIN = 120, 150, 1.7
TRUTH, PREDICTION = ((50, 120, 255), 3), ((60, 240, 60), 1)  # the thinner line is drawn on top, so both show
NOSE_LINE, CROWN_LINE = np.array([0, 0, -0.45]), np.array([0, -0.35, 0])  # in the head's frame, in picture sides
HISTORY = "history.csv"
NOT_CURVES = ("step", "skipped", "steps_per_second")
CURVE_NAMES = {"mae": "validation MAE (°)", "geodesic": "validation geodesic error (°)"}


def write_report(path: Path, answers: Answers, score: Score, model: str | Path | None) -> None:
    header, *rows = score.table()
    write_page(
        path,
        f"{'A model' if model is None else Path(model).resolve().name} on {score.protocol}",
        *map(warning, score.warnings),
        *(f"{line[0].upper()}{line[1:]}." for line in score.summary()),
        table(header, rows),
        *_error_charts(answers),
        *([] if model is None else _learning_curves(Path(model) / HISTORY)),
        *_worst_faces(answers),
    )


def _error_charts(answers: Answers) -> list[str]:
    errors, labels = answers.errors[answers.answered], wrap(label_angles(answers.faces)[answers.answered])
    charts = []
    for name, angles in zip(ANGLE_NAMES[:1] if answers.protocol.yaw_only else ANGLE_NAMES, labels.T, strict=False):
        bins = np.round(angles / BIN) * BIN
        centres, counts = np.unique(bins, return_counts=True)
        centres = centres[counts >= min(MIN_BIN_FACES, counts.max())]
        means = np.array([errors[bins == centre].mean(axis=0) for centre in centres])
        shown = [name] if answers.protocol.yaw_only else [name, "geodesic"]
        lines = {f"{each} error": (centres, means[:, MEASURES.index(each)]) for each in shown}
        charts.append(chart(lines, f"true {name} (°)", "mean error (°)"))
    note = f"In bins of {BIN}° that hold at least {MIN_BIN_FACES} faces, or else the fullest."
    return [tag("h2", "Error against angle"), note, gallery(charts)]


def _learning_curves(history: Path) -> list[str]:
    if not history.is_file():
        return []
    try:
        rows = read_table(history, ["step"])
        curves = {name: np.array([cell or "nan" for cell in rows.text(name)], float) for name in rows.columns}
    except (HpeError, ValueError) as error:
        return [warning(f"There are no learning curves: {error}")]
    titles = {name: CURVE_NAMES.get(name, name.replace("_", " ")) for name in curves if name not in NOT_CURVES}
    charts = (chart({title: (curves["step"], curves[name])}, "step", title) for name, title in titles.items())
    return [tag("h2", "Learning curves"), gallery(charts)]


def _worst_faces(answers: Answers) -> list[str]:
    measure = "yaw" if answers.protocol.yaw_only else "geodesic"
    errors = np.where(answers.answered, answers.errors[:, MEASURES.index(measure)], 0)
    worst = np.argsort(-errors, kind="stable")[: (errors > TOLERANCE + ROUNDING).sum()]
    note = f"{len(worst)} of {answers.answered.sum()} faces have a {measure} error above {TOLERANCE}°."
    if len(worst) > MAX_PICTURES:
        note += f" These are the worst {MAX_PICTURES}."
    if len(worst):
        note += (
            " Blue is the label and green the prediction: the line with a dot follows the nose, the other the crown."
            " The numbers are yaw, pitch and roll. A label may itself be wrong."
        )
    pictures = (_picture(answers, row, errors[row]) for row in worst[:MAX_PICTURES])
    return [tag("h2", f"Errors above {TOLERANCE}°"), note, gallery(pictures)]


def _picture(answers: Answers, row: int, error: float) -> Html:
    faces = answers.faces
    assert faces.rotations is not None
    try:
        rgb = read_photo(faces, row)
        canvas = crop(rgb, boxes_in(rgb, faces.boxes[row]), PICTURE_SIZE, PICTURE_MARGIN)
    except HpeError:  # a table of predictions is scored without reading any image
        canvas = np.full((PICTURE_SIZE, PICTURE_SIZE, 3), 128, np.uint8)
    lines = [str(faces.files[row]), f"error {error:.0f}°"]
    for word, rotation, pen in ("label", faces.rotations[row], TRUTH), ("model", answers.rotations[row], PREDICTION):
        _draw(canvas, rotation, *pen)
        lines.append(f"{word} " + " ".join(f"{round(angle):+d}" for angle in decompose(rotation, faces.order)))
    return picture(canvas, "\n".join(lines))


def _draw(canvas: np.ndarray, rotation: np.ndarray, colour: tuple[int, int, int], thickness: int) -> None:
    for line, extra in (CROWN_LINE, 0), (NOSE_LINE, 1):
        start, end = subpixels(len(canvas) * (0.5 + np.array([[0, 0], rotation[:2] @ line]))).tolist()
        cv2.line(canvas, start, end, colour, thickness + extra, cv2.LINE_AA, SUBPIXEL_BITS)
    cv2.circle(canvas, end, (thickness + 2) << SUBPIXEL_BITS, colour, cv2.FILLED, cv2.LINE_AA, SUBPIXEL_BITS)
