"""Repacking exported files: a detector into its pose model or out of it, or into a C array. It needs no TensorFlow."""

import base64
from collections.abc import Sequence
from pathlib import Path

from hpe_tf.deploy.formats import CONVERTED, SUFFIXES, Format, Part
from hpe_tf.errors import HpeError
from hpe_tf.files import check_outputs, replacing
from hpe_tf.runtime.info import DETECTOR_KEY
from hpe_tf.runtime.model_file import SHIPPED_NAMES, load_model
from hpe_tf.runtime.seal import SEAL_KEY, sealed


def packed(content: bytes, suffix: str, detector: bytes | None = None) -> bytes:
    """Return a .tflite or .onnx file, sealed, that carries `detector` or none."""
    pack = _pack_onnx if suffix.lower() == ".onnx" else _pack_tflite
    return sealed(lambda seal: pack(content, detector, seal))


def attach_detector(pose: Path, detector: Path, path: Path) -> None:
    """Write to `path` the exported `pose` model with the exported `detector` inside."""
    if {file.suffix.lower() for file in (pose, detector, path)} not in ({".tflite"}, {".onnx"}):
        raise HpeError(f"{pose}, {detector} and {path} must be all .tflite or all .onnx")
    if [load_model(file).info.output == "detections" for file in (pose, detector)] != [False, True]:
        raise HpeError(f"{pose} must be a pose model, and {detector} a face detector")
    check_outputs([path], [pose, detector])
    with replacing(path) as partial:
        partial.write_bytes(packed(pose.read_bytes(), path.suffix, detector.read_bytes()))


def is_exported(model: str | Path) -> bool:
    """Say whether `model` is a .tflite or .onnx file's own path, with no Keras network to export."""
    return model not in SHIPPED_NAMES and Path(model).is_file() and Path(model).suffix.lower() in CONVERTED


def repack(source: Path, path: Path, only: Part | None = None, size: tuple[int, int] | None = None) -> int:
    """Write `only` one network of an exported file, or a .tflite file as a C header. Return the model's bytes."""
    header, suffix = path.suffix.lower() == SUFFIXES["c"], source.suffix.lower()
    if not (header and suffix == ".tflite") and not (only and path.suffix.lower() == suffix):
        raise HpeError(f"{source} is already exported; another format or precision needs its run folder or .keras file")
    check_outputs([path], [source])
    model, content = load_model(source), source.read_bytes()
    check_header(path, model.detector_file is not None and only is None, size)
    info = model.info
    if only == "detector" and info.output != "detections":
        if not (own := model.own_detector()) or not model.detector_file:
            raise HpeError(f"{source} carries no detector; for the built-in one, run hpe export detector")
        content, info = model.detector_file, own.info
    elif model.detector_file:
        content = packed(content, suffix)
    with replacing(path) as partial:
        if header:
            from hpe_tf.deploy.c_array import c_header

            partial.write_text(c_header(content, info, path.stem, size), "ascii")
        else:
            partial.write_bytes(content)
    return len(content)


def check_suffix(path: Path, formats: Sequence[Format]) -> None:
    suffixes = [SUFFIXES[format] for format in formats]
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise HpeError(f"{path}: the output must be a file whose name ends in {' or '.join(suffixes)}")


def check_header(path: Path, two_networks: bool, size: tuple[int, int] | None) -> None:
    if path.suffix.lower() != SUFFIXES["c"]:
        if size:
            raise HpeError("--size is for a detector's C array; in other formats its size is free")
    elif two_networks:
        raise HpeError("this model has its own detector, and a C array holds one network; use --only pose or detector")


def _pack_tflite(content: bytes, detector: bytes | None, seal: bytes) -> bytes:
    from hpe_tf.deploy.flatbuffer import pack, set_metadata, unpack

    model = unpack(content)
    set_metadata(model, DETECTOR_KEY, detector)
    set_metadata(model, SEAL_KEY, seal)
    return pack(model)


def _pack_onnx(content: bytes, detector: bytes | None, seal: bytes) -> bytes:
    import onnx

    model = onnx.load_from_string(content)
    entries = {entry.key: entry.value for entry in model.metadata_props}
    entries |= {DETECTOR_KEY: base64.b64encode(detector or b"").decode(), SEAL_KEY: seal.decode()}
    onnx.helper.set_model_props(model, {key: value for key, value in entries.items() if value})
    return model.SerializeToString()
