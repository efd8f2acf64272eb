"""Exporting a network, and proving that the file gives the network's answers before it is put in place."""

import itertools
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, get_args

import numpy as np

from hpe_tf.deploy.drift import DETECTIONS, POSE, measure_for
from hpe_tf.deploy.formats import SUFFIXES, Format, Part, Precision
from hpe_tf.deploy.isolation import isolated
from hpe_tf.deploy.packing import attach_detector, check_header, check_suffix, packed, repack
from hpe_tf.deploy.samples import Images, Samples, sample_inputs
from hpe_tf.errors import HpeError
from hpe_tf.files import check_outputs, replacing
from hpe_tf.runtime.info import DETECTOR_KEY, POSE_OUTPUTS, ModelInfo
from hpe_tf.runtime.model_file import (
    RUN_DETECTOR,
    RUN_EXPORT,
    RUN_FILES,
    RUN_KERAS,
    detector_beside,
    load_model,
    resolve_model,
)
from hpe_tf.stderr import silenced_stderr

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
    size: tuple[int, int] | None = None,
) -> Exported:
    """Export "default", "large", a run folder or a .keras file to `path`, whose suffix names the format.

    If the run has its own detector, the file carries it, unless `only` asks for one of the two networks.
    `calibration` is a data set that `read_faces` knows, a video, or arrays. Without it, the run's `Samples` and the
    bundled renders serve. If the mean drift is above `tolerance`, by default that in `deploy.drift`, this raises
    HpeError and leaves `path` as it was. `size` is the width and height of a detector's input in a C array.
    """
    path, source = Path(path), resolve_model(model)
    _check_target(path, [format] if format else list(SUFFIXES), precision)
    run = source.parent if source.name in RUN_FILES else None
    detector = _own_detector(run, only)
    if run and detector and only:
        check_outputs([path], [run / RUN_EXPORT])  # it would lose a network
    if run and calibration is None:
        calibration = Samples.load(run)

    def export(network_file: str | Path, target: Path, limit: float | None) -> Exported:
        with silenced_stderr():  # TensorFlow's start-up notices
            from hpe_tf.nets.saving import load_network

            network, info = load_network(network_file)
        images = sample_inputs(info, calibration, finder=source if detector else "default")
        return write_export(network, info, target, precision, images, limit)

    if only == "detector":
        model = detector or (model if load_model(source).info.output == "detections" else "detector")
    carries, header = detector is not None and only is None, path.suffix.lower() == SUFFIXES["c"]
    check_header(path, carries, size)
    if not (carries or header):
        return export(model, path, tolerance)
    with tempfile.TemporaryDirectory() as folder:
        first = export(model, Path(folder, path.stem + (".tflite" if header else path.suffix)), tolerance)
        if header:
            return replace(first, path=path, size=repack(first.path, path, size=size))
        assert detector
        slack = 1 if tolerance is None else tolerance / POSE.tolerances[precision]
        beside = first.path.with_stem(f"{path.stem}'s detector")
        carried = export(detector, beside, slack * DETECTIONS.tolerances[precision])
        attach_detector(first.path, carried.path, path)
    return replace(first, path=path, size=path.stat().st_size, detector=replace(carried, path=path))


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
    _check_target(path, ["tflite", "onnx"], precision)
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
        content = packed(_converter(path).convert(network, info, precision, calibration), path.suffix)
    measure = measure_for(info)
    limit = measure.tolerances[precision] if tolerance is None else tolerance
    with replacing(path) as partial:
        partial.write_bytes(content)
        # LiteRT aborts on the absurd int8 scales of a run that has diverged.
        isolated(_loads, partial, f"{path.name} was not written: in {precision} it crashes its runtime")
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


def _own_detector(run: Path | None, only: Part | None) -> Path | None:
    """Return the Keras file of a run's adapted detector."""
    if run is None:
        return None
    if detector := detector_beside(run / RUN_KERAS):
        return detector
    export = run / RUN_EXPORT
    if only != "pose" and export.is_file() and DETECTOR_KEY.encode() in export.read_bytes():
        raise HpeError(f"{run} has its own detector, but {RUN_DETECTOR} is missing; restore it, or use --only pose")
    return None


def _loads(path: Path) -> bool:
    return bool(load_model(path))


def _check_target(path: Path, formats: Sequence[Format], precision: Precision) -> None:
    check_suffix(path, formats)
    if precision not in get_args(Precision):
        raise HpeError(f"unknown precision {precision!r}; use one of {', '.join(get_args(Precision))}")


def require_tensorflow() -> None:
    import keras

    if keras.backend.backend() != "tensorflow":
        raise HpeError("export needs Keras's TensorFlow backend; run hpe export, or set KERAS_BACKEND=tensorflow")


def _converter(path: Path) -> ModuleType:
    """Import `deploy.tflite` or `deploy.onnx`, which each have a `convert`."""
    require_tensorflow()
    return import_module(f"hpe_tf.deploy{path.suffix.lower()}")
