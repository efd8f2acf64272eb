"""Putting a detector into an exported pose model, taking it out again, and sealing the result."""

import base64
from pathlib import Path

from hpe_tf.errors import HpeError
from hpe_tf.files import replacing
from hpe_tf.runtime.batch.paths import check_outputs
from hpe_tf.runtime.info import DETECTOR_KEY
from hpe_tf.runtime.model_file import load_model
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
