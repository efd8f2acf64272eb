"""Export a pose model and the detector in every format and precision, and score and time each file.

    python tools/export_table.py AFLW2000/ [--model default]

It exits with status 1 if the two fp32 files disagree, a file loses accuracy, or an operator is left off XNNPACK.
"""

import itertools
import sys
import tempfile
from pathlib import Path
from typing import get_args

import numpy as np
import typer
from markdown_table import markdown_table

from hpe_tf import Estimator
from hpe_tf.data.faces import Faces
from hpe_tf.data.photos import map_photos
from hpe_tf.data.readers import read_faces
from hpe_tf.deploy.bench import Benchmark, bench
from hpe_tf.deploy.export import Exported, export_model
from hpe_tf.deploy.formats import CONVERTED, Precision
from hpe_tf.deploy.graphs import FREE_SIZE, read_graph
from hpe_tf.deploy.machine import hardware
from hpe_tf.deploy.runtimes import Case, Runtime, open_case
from hpe_tf.deploy.split import InRuntime
from hpe_tf.evaluation.metrics import mean_errors
from hpe_tf.evaluation.protocols import choose_protocol
from hpe_tf.evaluation.scoring import select
from hpe_tf.geometry.rotations import geodesic
from hpe_tf.runtime.model_file import load_model, resolve_model

MAX_DISAGREEMENT, MAX_LOSS = 0.01, 0.1  # degrees
RUNTIMES = Runtime("litert"), Runtime("onnxruntime"), Runtime("opencv")
COLUMNS = "File", "Precision", "Runtime", "MB", "p50 ms", "Drift"


def measure(model: str, folder: Path, seconds: float) -> list[tuple[Exported, Benchmark]]:
    """Export six files, and time each in every runtime that reads it."""
    variants = itertools.product(CONVERTED, get_args(Precision))
    exports = {
        str(path := folder / f"{precision}{suffix}"): export_model(model, path, precision=precision)
        for suffix, precision in variants
    }
    return [(exports[timed.model], timed) for timed in bench(list(exports), RUNTIMES, seconds=seconds)]


def cells(exported: Exported, timed: Benchmark) -> list[object]:
    facts = exported.path.suffix, exported.precision, timed.runtime, exported.size / 1e6
    return [*facts, f"{timed.p50_ms:.3f}", f"{exported.drift:.4f}"]


def answers(faces: Faces, model: str, rows: list[tuple[Exported, Benchmark]]) -> np.ndarray:
    """Return the (1 + rows, N, 3, 3) rotations from Keras, then from each file in its runtime."""
    estimators = [Estimator(resolve_model(model).with_suffix(".keras"))]
    for exported, timed in rows:
        path, runtime = exported.path, next(runtime for runtime in RUNTIMES if str(runtime) == timed.runtime)
        network = open_case(Case(path, read_graph((path, FREE_SIZE)), runtime))
        estimators.append(Estimator(InRuntime(load_model(path), network)))

    def predict(rgb: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        return np.stack([estimator.predict(rgb, boxes).rotation for estimator in estimators], axis=1)

    return map_photos(faces, predict, len(estimators), 3, 3)[0].swapaxes(0, 1)


def main(data: str, model: str = "default", seconds: float = 0.5) -> None:
    faces = read_faces(data)
    faces = select(faces, choose_protocol(faces))
    assert faces.rotations is not None
    with tempfile.TemporaryDirectory() as folder:
        poses, detectors = (measure(name, Path(folder, str(n)), seconds) for n, name in enumerate((model, "detector")))
        rotations = answers(faces, model, poses)
    exact, *errors = (mean_errors(predicted, faces.rotations).mae for predicted in rotations)
    rows = [
        [*cells(*pose), f"{mae:.3f}", f"{mae - exact:+.3f}", f"{geodesic(predicted, rotations[0]).mean():.4f}"]
        for pose, mae, predicted in zip(poses, errors, rotations[1:], strict=True)
    ]
    fp32 = [each for (file, _), each in zip(poses, rotations[1:], strict=True) if file.precision == "fp32"]
    apart = max(geodesic(fp32[0], other).max() for other in fp32[1:])
    off = sum(sum((timed.off_delegate or {}).values()) for _, timed in poses + detectors)
    print(f"{hardware()}, one thread. {model} on {len(faces):,} faces, where Keras has an MAE of {exact:.3f}°.\n")
    print(markdown_table([*COLUMNS, "MAE °", "Loss °", "From Keras °"], rows))
    print(f"The fp32 files differ by at most {apart:.4f}°. Operators off XNNPACK: {off}.\n")
    print(f"The detector, on {FREE_SIZE}×{FREE_SIZE} pixels:\n")
    print(markdown_table(COLUMNS, itertools.starmap(cells, detectors)))
    if not (apart <= MAX_DISAGREEMENT and np.max(errors) - exact <= MAX_LOSS and not off):
        sys.exit(f"the limits are {MAX_DISAGREEMENT}° between fp32 files, {MAX_LOSS}° of loss, and all on XNNPACK")


if __name__ == "__main__":
    typer.run(main)
