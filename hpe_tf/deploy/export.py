"""Exporting a network, and proving that the file gives the network's answers before it is put in place."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import numpy as np

from hpe_tf.deploy.drift import measure_for
from hpe_tf.deploy.formats import Format, Precision
from hpe_tf.deploy.samples import sample_inputs
from hpe_tf.errors import HpeError
from hpe_tf.files import replacing
from hpe_tf.runtime.info import POSE_OUTPUTS, ModelInfo
from hpe_tf.runtime.model_file import load_model, silenced_stderr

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

    def __str__(self) -> str:
        return (
            f"{self.path}: {self.precision}, {self.size / 1e6:.2f} MB, drift from Keras {self.drift:.4f}{self.unit} "
            f"on average and {self.worst_drift:.4f}{self.unit} at worst over {self.checked} images"
        )


def export_model(
    model: str | Path,
    path: str | Path,
    format: Format | None = None,
    precision: Precision = "int8",
    calibration: str | Path | None = None,
    tolerance: float | None = None,
) -> Exported:
    """Export "default", "large", a run folder or a .keras file to `path`, whose suffix names the format.

    `calibration` is a data set that `read_faces` knows; without it the bundled renders serve. If the mean drift is
    above `tolerance`, by default that in `deploy.drift`, this raises HpeError and leaves `path` as it was.
    """
    _check_target(Path(path), format, precision)
    with silenced_stderr():  # TensorFlow's start-up notices
        from hpe_tf.nets.saving import load_network

        network, info = load_network(model)
    return write_export(network, info, path, precision, sample_inputs(info, calibration), tolerance)


def write_export(
    network: "keras.Model",
    info: ModelInfo,
    path: str | Path,
    precision: Precision,
    images: np.ndarray,
    tolerance: float | None = None,
) -> Exported:
    """Export a network in memory. The first quarter of (N, H, W, 3) uint8 `images` checks it; the rest calibrate."""
    from hpe_tf.nets.variants import plain

    path = Path(path)
    _check_target(path, None, precision)
    if len(images) < 2:
        raise HpeError(f"an export needs two images or more, to calibrate and to check it; got {len(images)}")
    if info.output != "detections" and POSE_OUTPUTS.get(network.output_shape[-1]) != info.output:
        raise HpeError(f"the network's output has shape {network.output_shape}, which is not {info.output!r}")
    checks, calibration = np.split(images.copy(), [max(round(CHECKED_SHARE * len(images)), 1)])
    calibration[:, 0, :2] = [[0], [255]]  # so that every pixel value gets through, however dim the images are
    with silenced_stderr():
        network = plain(network)
        expected = network.predict(checks.astype(np.float32), verbose=0)
        if not np.isfinite(expected).all():
            raise HpeError(f"{path} was not written: the network gives NaN or infinity, so its training diverged")
        content = _convert(network, info, path, precision, calibration)
    measure = measure_for(info)
    limit = measure.tolerances[precision] if tolerance is None else tolerance
    with replacing(path) as partial:
        partial.write_bytes(content)
        if _crashes_its_runtime(partial):
            raise HpeError(f"{path} was not written: it crashes its runtime in {precision}; did its training diverge?")
        drift = measure.drift(expected, load_model(partial)(checks), info)
        if not drift.mean() <= limit:
            raise HpeError(
                f"{path} was not written: in {precision} it drifts from Keras by {drift.mean():.3g}{measure.unit} on "
                f"average, and the tolerance is {limit:g}{measure.unit}; try a higher precision or --calibration"
            )
    return Exported(path, precision, len(content), float(drift.mean()), float(drift.max()), measure.unit, len(checks))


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


def _convert(network: "keras.Model", info: ModelInfo, path: Path, precision: Precision, images: np.ndarray) -> bytes:
    import keras

    if keras.backend.backend() != "tensorflow":
        raise HpeError("export needs Keras's TensorFlow backend; run hpe export, or set KERAS_BACKEND=tensorflow")
    if path.suffix.lower() == ".onnx":
        from hpe_tf.deploy.onnx import to_onnx

        return to_onnx(network, info, precision, images)
    from hpe_tf.deploy.tflite import to_tflite

    return to_tflite(network, info, precision, images)
