"""Exporting a network, and proving that the file gives the network's answers before it is put in place."""

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, get_args

import numpy as np

from hpe_tf.deploy.drift import measure_for
from hpe_tf.deploy.formats import Format, Part, Precision
from hpe_tf.deploy.samples import Images, Samples, sample_inputs
from hpe_tf.errors import HpeError
from hpe_tf.files import replacing
from hpe_tf.runtime.info import DETECTOR_KEY, POSE_OUTPUTS, ModelInfo
from hpe_tf.runtime.model_file import RUN_DETECTOR, RUN_FILES, load_model, resolve_model, silenced_stderr

if TYPE_CHECKING:
    import keras

CHECKED_SHARE = 0.25


@dataclass(frozen=True)
class Exported:
    path: Path
    precision: Precision
    size: int
    """In bytes."""
    drift: float
    """The mean distance from the Keras network's answers, over `checked` images that calibration did not see."""
    worst_drift: float
    unit: str
    checked: int
    detector: "Exported | None" = None
    """The detector that the file carries."""

    def __str__(self) -> str:
        carried = "" if self.detector is None else f"\nwith its own detector: {self.detector._facts()}"
        return f"{self.path}: {self._facts()}{carried}"

    def _facts(self) -> str:
        return (
            f"{self.precision}, {self.size / 1e6:.2f} MB, drift from Keras {self.drift:.4f}{self.unit} "
            f"on average and {self.worst_drift:.4f}{self.unit} at worst over {self.checked} images"
        )


def export_model(
    model: str | Path,
    path: str | Path,
    format: Format | None = None,
    precision: Precision = "int8",
    calibration: str | Path | Samples | None = None,
    tolerance: float | None = None,
    only: Part | None = None,
) -> Exported:
    """Export "default", "large", a run folder or a .keras file to `path`, whose suffix names the format.

    If the run has its own detector, the file carries it, unless `only` asks for one of the two networks.
    `calibration` is a data set that `read_faces` knows, or arrays. Without it, the run's stored `Samples` and the
    bundled renders serve. If the mean drift is above `tolerance`, by default that in `deploy.drift`, this raises
    HpeError and leaves `path` as it was.
    """
    path = Path(path)
    _check_target(path, format, precision)
    run = _run_folder(model)
    if calibration is None and run:
        calibration = Samples.load(run)
    detector = None if only == "pose" else _own_detector(run)

    def export(source: str | Path, target: Path, limit: float | None) -> Exported:
        with silenced_stderr():  # TensorFlow's start-up notices
            from hpe_tf.nets.saving import load_network

            network, info = load_network(source)
        return write_export(network, info, target, precision, sample_inputs(info, calibration), limit)

    if only == "detector":
        return export(detector or "detector", path, tolerance)
    if detector is None:
        return export(model, path, tolerance)
    with tempfile.TemporaryDirectory() as folder:
        pose = export(model, Path(folder, path.name), tolerance)
        carried = export(detector, Path(folder, f"detector{path.suffix}"), None)
        attach_detector(pose.path, carried.path, path)
    return replace(pose, path=path, size=path.stat().st_size, detector=replace(carried, path=path))


def attach_detector(pose: Path, detector: Path, path: Path) -> None:
    """Write to `path` the exported `pose` model with the exported `detector` inside. All three have one format."""
    if len({file.suffix.lower() for file in (pose, detector, path)}) > 1:
        raise HpeError(f"{pose}, {detector} and {path} must have one format")
    _check_target(path, None, "int8")
    if [load_model(file).info.output == "detections" for file in (pose, detector)] != [False, True]:
        raise HpeError(f"{pose} must be a pose model, and {detector} a face detector")
    with replacing(path) as partial:
        partial.write_bytes(_converter(path).with_metadata(pose.read_bytes(), DETECTOR_KEY, detector.read_bytes()))


def write_export(
    network: "keras.Model",
    info: ModelInfo,
    path: str | Path,
    precision: Precision,
    images: Images,
    tolerance: float | None = None,
) -> Exported:
    """Export a network in memory. The first quarter of `images`, its inputs, checks it; the rest calibrate."""
    from hpe_tf.nets.variants import plain

    path = Path(path)
    _check_target(path, None, precision)
    if len(images) < 2:
        raise HpeError(f"an export needs two images or more, to calibrate and to check it; got {len(images)}")
    if info.output != "detections" and POSE_OUTPUTS.get(network.output_shape[-1]) != info.output:
        raise HpeError(f"the network's output has shape {network.output_shape}, which is not {info.output!r}")
    checked = max(round(CHECKED_SHARE * len(images)), 1)
    checks, calibration = _batches(list(images[:checked])), [image.copy() for image in images[checked:]]
    for image in calibration:
        image[0, :2] = [[0], [255]]  # so that every pixel value gets through, however dim the images are
    with silenced_stderr():
        network = plain(network)
        expected = [network.predict(batch.astype(np.float32), verbose=0) for batch in checks]
        if not all(np.isfinite(output).all() for output in expected):
            raise HpeError(f"{path.name} was not written: the network gives NaN or infinity, so its training diverged")
        content = _converter(path).convert(network, info, precision, calibration)
    measure = measure_for(info)
    limit = measure.tolerances[precision] if tolerance is None else tolerance
    with replacing(path) as partial:
        partial.write_bytes(content)
        if _crashes_its_runtime(partial):
            raise HpeError(f"{path.name} was not written: it crashes its runtime in {precision}; did training diverge?")
        actual = map(load_model(partial), checks)
        drift = np.concatenate([measure.drift(*outputs, info) for outputs in zip(expected, actual, strict=True)])
        if not drift.mean() <= limit:
            raise HpeError(
                f"{path.name} was not written: in {precision} it drifts from Keras by {drift.mean():.3g}{measure.unit} "
                f"on average, and the tolerance is {limit:g}{measure.unit}; try a higher precision or --calibration"
            )
    return Exported(path, precision, len(content), float(drift.mean()), float(drift.max()), measure.unit, checked)


def _batches(images: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [np.stack(list(group)) for _, group in itertools.groupby(sorted(images, key=np.shape), np.shape)]


def _run_folder(model: str | Path) -> Path | None:
    path = resolve_model(model)
    return path.parent if path.name in RUN_FILES else None


def _own_detector(run: Path | None) -> Path | None:
    """Return the Keras file of a run's adapted detector."""
    if run is None:
        return None
    if (run / RUN_DETECTOR).is_file():
        return run / RUN_DETECTOR
    if (run / RUN_FILES[0]).is_file() and load_model(run).detector_file:
        raise HpeError(f"{run} has its own detector, but {RUN_DETECTOR} is missing; restore it, or use --only pose")
    return None


def _crashes_its_runtime(path: Path) -> bool:
    """Load the file in another process, because LiteRT aborts on absurd int8 scales."""
    program = "import sys; from hpe_tf.runtime.model_file import load_model; load_model(sys.argv[1])"
    return subprocess.run([sys.executable, "-c", program, path], capture_output=True).returncode < 0


def _check_target(path: Path, format: Format | None, precision: Precision) -> None:
    suffixes = [f".{name}" for name in ([format] if format else get_args(Format))]
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise HpeError(f"{path}: the output must be a file whose name ends in {' or '.join(suffixes)}")
    if precision not in get_args(Precision):
        raise HpeError(f"unknown precision {precision!r}; use one of {', '.join(get_args(Precision))}")


def _converter(path: Path) -> ModuleType:
    """Import `deploy.tflite` or `deploy.onnx`, which have the same two functions."""
    import keras

    if keras.backend.backend() != "tensorflow":
        raise HpeError("export needs Keras's TensorFlow backend; run hpe export, or set KERAS_BACKEND=tensorflow")
    return import_module(f"hpe_tf.deploy{path.suffix.lower()}")
