"""report.html: the verdict, its evidence, the user's own frames before and after, and the poses that they cover."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from hpe_tf.adaptation.folder import Outcome
from hpe_tf.adaptation.footage import Frame
from hpe_tf.geometry.euler import ANGLE_NAMES
from hpe_tf.pages import Html, chart, gallery, picture, table, tag, warning, write_page
from hpe_tf.runtime.drawing import draw_poses
from hpe_tf.runtime.estimator import Estimator

MEASURES = {
    "rotation": "Miss when the picture is turned by 15°",
    "flip": "Miss when the picture is mirrored",
    "jitter": "Change from one frame to the next",
    "imitated": "Error on labelled renders in this camera's look",
    "plain": "Error on clean labelled renders",
    "spread": "Spread of the answers (near zero is a collapse)",
}
PICTURE_SIDE = 480
DARKEST = 16  # the lowest level that is shown as white
BIN = 10


def write_report(
    path: Path, outcome: Outcome, frames: Sequence[Frame], estimators: dict[str, Estimator], angles: np.ndarray
) -> None:
    """Each of the named `estimators` draws on each frame. `angles` are the training faces' (N, 3) yaw, pitch, roll."""
    write_page(
        path,
        "Adapting to your camera",
        tag("p", tag("b", outcome.verdict)) if outcome.pose_adapted else warning(outcome.verdict),
        *(warning(f"Left out: {problem}") for problem in outcome.unreadable),
        *_evidence(outcome),
        *(
            [
                tag("h2", "Your frames"),
                "None was trained on, and dark ones are brightened. The blue axis should come out of the nose.",
            ]
            if frames
            else []
        ),
        *(gallery(_drawn(frame, name, estimator) for name, estimator in estimators.items()) for frame in frames),
        tag("h2", "Poses covered"),
        f"The model's own answers for the distinct faces and poses that were not kept aside: {len(angles):,} in all.",
        _coverage(angles),
    )


def _evidence(outcome: Outcome) -> list[str]:
    if outcome.before is None or outcome.after is None:
        return []
    rows: list[Sequence[object]] = [
        ("Frames in which a face is found", f"{outcome.found_before:.0%}", f"{outcome.found_after:.0%}")
    ]
    for name, meaning in MEASURES.items():
        before, after = getattr(outcome.before, name), getattr(outcome.after, name)
        if before is not None:
            rows.append((meaning, f"{before:.1f}°", f"{after:.1f}°"))
    return [
        tag("h2", "Evidence"),
        "The footage has no labels, so its true error is unknown. These are means for the int8 models, on a sixth of"
        " the footage that was kept out of training.",
        table(("", "Starting model", "Adapted model"), rows),
    ]


def _drawn(frame: Frame, name: str, estimator: Estimator) -> Html:
    poses = estimator.predict(frame.rgb)
    scale = min(PICTURE_SIDE / max(frame.rgb.shape), 1.0)
    bright = cv2.convertScaleAbs(frame.rgb, alpha=255 / max(np.percentile(frame.rgb[::4, ::4], 99), DARKEST))
    small = cv2.resize(draw_poses(bright, poses), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return picture(small, f"{name}: {frame.name}" + ("" if len(poses) else ", no face found"))


def _coverage(angles: np.ndarray) -> Html:
    edges = np.arange(-100 - BIN / 2, 100 + BIN, BIN)
    counts = (np.histogram(values.clip(edges[0], edges[-1]), edges)[0] for values in angles.T)
    lines = {name: (edges[1:] - BIN / 2, count) for name, count in zip(ANGLE_NAMES, counts, strict=True)}
    return chart(lines, "degrees", f"faces per {BIN}°")
