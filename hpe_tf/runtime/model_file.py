"""Loading .tflite, .onnx and .keras files behind one interface. None of them can run code from the file."""

import base64
import io
import struct
import tempfile
import threading
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from hpe_tf.errors import HpeError
from hpe_tf.limits import MAX_MODEL_BYTES
from hpe_tf.runtime.info import DETECTOR_KEY, METADATA_KEY, ModelInfo
from hpe_tf.runtime.seal import is_broken
from hpe_tf.stderr import silenced_stderr

SHIPPED = Path(__file__).parent.parent / "models"
SHIPPED_NAMES = ("default", "large", "detector")
RUN_EXPORT, RUN_KERAS, RUN_DETECTOR = "model.tflite", "model.keras", "detector.keras"
RUN_FILES = RUN_EXPORT, RUN_KERAS
RUN_BEGINNINGS = {"adapt.json": "hpe adapt", "recipe.toml": "hpe train"}
"""What each command writes in its folder long before the model."""
MAX_REASON = 300
ONNX_CPU = "CPUExecutionProvider"
ONNX_FATAL_ONLY = 4  # it would log each error as well as raise it


class Model(ABC):
    """A network and its description. Threads may share one."""

    path: Path
    info: ModelInfo
    detector_file: bytes | None = None
    """The face detector that was adapted with this pose network, as a file of the same format."""

    def own_detector(self, threads: int = 1) -> "Model | None":
        """Load `detector_file`, if there is one."""
        return None if self.detector_file is None else _load(self.path, self.detector_file, threads)

    @abstractmethod
    def __call__(self, images: np.ndarray) -> np.ndarray:
        """Map (N, H, W, 3) uint8 RGB, with N of one or more, to the (N, ...) float32 output."""


def resolve_model(model: str | Path) -> Path:
    """Return the file meant by "default", "large", "detector", a run folder or a path."""
    path = SHIPPED / f"{model}.tflite" if model in SHIPPED_NAMES else Path(model)
    if path.is_dir():
        for name in RUN_FILES:
            if (path / name).is_file():
                return path / name
        for name, command in RUN_BEGINNINGS.items():
            if (path / name).is_file():
                raise HpeError(f"{path} is unfinished and has no model yet; run the same {command} command again")
        raise HpeError(f"{path}: this folder holds no {' or '.join(RUN_FILES)}")
    if not path.is_file():
        raise HpeError(f"{path}: no such model; use default, large, a run folder, or a .tflite, .onnx or .keras file")
    return path


def load_model(model: str | Path, threads: int = 1) -> Model:
    """Load what `resolve_model` finds. Keras chooses its own number of threads."""
    if threads < 1:
        raise HpeError(f"threads must be 1 or more, not {threads}")
    path = resolve_model(model)
    loaded = _load(path, read_model(path), threads)
    if loaded.info.output != "detections" and (beside := detector_beside(path)):
        loaded.detector_file = read_model(beside)
    return loaded


def detector_beside(path: Path) -> Path | None:
    """If `path` is the Keras file of a run that has its own detector, return that detector's Keras file."""
    beside = path.with_name(RUN_DETECTOR)
    return beside if path.name == RUN_KERAS and beside.is_file() else None


def read_model(path: Path) -> bytes:
    """Return a model file's bytes, if its name, size and checksum are in order."""
    if path.suffix.lower() not in FORMATS:
        raise HpeError(f"{path}: a model file ends in .tflite, .onnx or .keras")
    _check_size(path, path.stat().st_size)
    content = path.read_bytes()
    if not content or is_broken(content):
        raise HpeError(f"{path}: the file is {'damaged' if content else 'empty'}; copy or export it again")
    return content


def check_unpacked_size(archive: zipfile.ZipFile) -> None:
    _check_size("unpacked, it", sum(member.file_size for member in archive.infolist()))


def _check_size(what: object, size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise HpeError(f"{what} has {size / 1e9:.1f} GB, and models are limited to {MAX_MODEL_BYTES / 1e9:g} GB")


def _load(path: Path, content: bytes, threads: int) -> Model:
    with blamed_on(path, "not a model that can be loaded"):
        model = FORMATS[path.suffix.lower()](content, threads)
    model.path = path
    return model


@contextmanager
def blamed_on(path: Path, problem: str) -> Iterator[None]:
    """Turn whatever a runtime raises in the block into one line about `path`."""
    try:
        yield
    except HpeError as error:
        raise HpeError(f"{path}: {error}") from None
    except ModuleNotFoundError:
        raise
    except Exception as error:  # the libraries share no exception type
        reason = str(error).strip().partition("\n")[0][:MAX_REASON]
        raise HpeError(f"{path}: {problem} ({reason})") from error


class LiteRtModel(Model):
    """A .tflite file with a batch size of one. Its height and width may be free, as a detector's are."""

    def __init__(self, content: bytes, threads: int) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self.interpreter = Interpreter(model_content=content, num_threads=threads)
        self.info = _described(tflite_metadata(content, METADATA_KEY))
        self.detector_file = tflite_metadata(content, DETECTOR_KEY)
        with silenced_stderr():  # LiteRT announces XNNPACK from C++, and has no setting for it
            self.interpreter.allocate_tensors()
        (source,), (result,) = self.interpreter.get_input_details(), self.interpreter.get_output_details()
        if (source["dtype"], result["dtype"]) != (np.uint8, np.float32):
            raise HpeError("the model must take uint8 and give float32")
        self.info.check_shapes(source["shape"].tolist(), result["shape"].tolist())
        self._input, self._output, self._shape = source["index"], result["index"], tuple(source["shape"][1:].tolist())
        self._lock = threading.Lock()

    def __call__(self, images: np.ndarray) -> np.ndarray:
        outputs = []
        with self._lock:
            if images.shape[1:] != self._shape:
                self.interpreter.resize_tensor_input(self._input, (1, *images.shape[1:]), strict=True)
                self.interpreter.allocate_tensors()
                self._shape = images.shape[1:]
            for row in range(len(images)):
                self.interpreter.set_tensor(self._input, images[row : row + 1])
                self.interpreter.invoke()
                outputs.append(self.interpreter.get_tensor(self._output))
        return np.concatenate(outputs)


class OnnxModel(Model):
    """An .onnx file with a free batch size."""

    def __init__(self, content: bytes, threads: int) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, ONNX_FATAL_ONLY
        self.session = onnxruntime.InferenceSession(content, options, [ONNX_CPU], enable_fallback=False)
        metadata = self.session.get_modelmeta().custom_metadata_map
        self.info = _described(metadata.get(METADATA_KEY))
        self.detector_file = base64.b64decode(metadata.get(DETECTOR_KEY, "")) or None
        (source,), (result,) = self.session.get_inputs(), self.session.get_outputs()
        if (source.type, result.type) != ("tensor(uint8)", "tensor(float)"):
            raise HpeError("the model must take uint8 and give float32")
        self.info.check_shapes(source.shape, result.shape)
        self._input = source.name

    def __call__(self, images: np.ndarray) -> np.ndarray:
        return self.session.run(None, {self._input: images})[0]


class KerasModel(Model):
    """A .keras file. Only this class imports a training framework."""

    BATCH = 64

    def __init__(self, content: bytes, threads: int) -> None:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_unpacked_size(archive)
            if archive.testzip():
                raise HpeError("the file is damaged; copy it again")
            text = archive.read(METADATA_KEY) if METADATA_KEY in archive.namelist() else None
        self.info = _described(text)
        with silenced_stderr(), tempfile.TemporaryDirectory() as folder:  # TensorFlow's start-up notices
            import keras

            path = Path(folder, "model.keras")  # Keras loads only from a path
            path.write_bytes(content)
            self.network = keras.saving.load_model(path, compile=False, safe_mode=True)
        self.info.check_shapes(self.network.input_shape, self.network.output_shape)

    def __call__(self, images: np.ndarray) -> np.ndarray:
        batches = (images[start : start + self.BATCH] for start in range(0, len(images), self.BATCH))
        return np.concatenate([self.network.predict_on_batch(batch.astype(np.float32)) for batch in batches])


FORMATS: dict[str, Callable[[bytes, int], Model]] = {".tflite": LiteRtModel, ".onnx": OnnxModel, ".keras": KerasModel}


def tflite_metadata(content: bytes, name: str) -> bytes | None:
    """Return an entry of a TFLite model's metadata. The generated schema would take 0.1 s or more to import."""
    from flatbuffers.table import Table

    model_buffers, model_metadata, metadata_name, metadata_buffer, buffer_data = 12, 16, 4, 6, 4  # vtable offsets
    model = Table(content, struct.unpack_from("<I", content)[0])

    def tables(field: int) -> list[Table]:
        offset = model.Offset(field)
        count = model.VectorLen(offset) if offset else 0
        return [Table(content, model.Indirect(model.Vector(offset) + 4 * i)) for i in range(count)]

    for entry in tables(model_metadata):
        if entry.String(entry.Pos + entry.Offset(metadata_name)) == name.encode():
            (index,) = struct.unpack_from("<I", content, entry.Pos + entry.Offset(metadata_buffer))
            buffer = tables(model_buffers)[index]
            return buffer.String(buffer.Pos + buffer.Offset(buffer_data))
    return None


def _described(text: bytes | str | None) -> ModelInfo:
    if text is None:
        raise HpeError("the model does not describe its input and output; write it with hpe train or hpe export")
    return ModelInfo.from_json(text)
