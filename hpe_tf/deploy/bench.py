"""Timing the network in any .tflite or .onnx file, ours or not, on random input with a batch of one."""

import logging
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hpe_tf.deploy.timing import time_interleaved
from hpe_tf.errors import HpeError
from hpe_tf.runtime.model_file import resolve_model, silenced_stderr

FREE_SIZE = 320

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Benchmark:
    model: str
    runtime: str
    threads: int
    inputs: list[list[int]]
    bytes: int
    load_ms: float
    """From reading the file to the first answer, without importing the runtime."""
    p50_ms: float
    p90_ms: float
    p99_ms: float
    runs: int
    off_xnnpack: dict[str, int] | None
    """How many of each operator LiteRT runs in its slower kernels. None for ONNX."""


class Network(NamedTuple):
    """A file that is loaded, has its input, and has run once."""

    run: Callable[[], object]
    inputs: list[list[int]]
    off_xnnpack: dict[str, int] | None = None
    runtime: str = ""
    load_ms: float = 0


def bench(
    models: Sequence[str | Path], threads: int = 1, seconds: float = 1, free_size: int = FREE_SIZE
) -> list[Benchmark]:
    """Time the models against each other for about `seconds` each. A free height or width is `free_size`."""
    with tempfile.TemporaryDirectory() as scratch:
        paths = [_deployable(model, Path(scratch, f"{number}.tflite")) for number, model in enumerate(models)]
        networks = [open_network(path, threads, free_size) for path in paths]
        sizes = [path.stat().st_size for path in paths]
    times = time_interleaved([network.run for network in networks], seconds)
    results = []
    for model, size, network, ms in zip(models, sizes, networks, times, strict=True):
        p50, p90, p99 = np.percentile(ms, [50, 90, 99]).tolist()
        facts = str(model), network.runtime, threads, network.inputs, size, network.load_ms
        results.append(Benchmark(*facts, p50, p90, p99, len(ms), network.off_xnnpack))
    return results


def _deployable(model: str | Path, spare: Path) -> Path:
    """Return the model's file, or for a Keras model its int8 export, written to `spare`."""
    path = resolve_model(model)
    if path.suffix.lower() != ".keras":
        return path
    from hpe_tf.deploy.export import export_model

    log.info("%s is timed as int8 TFLite", model)
    return export_model(path, spare).path


def as_table(results: Sequence[Benchmark]) -> str:
    rows = [["model", "runtime", "input", "MB", "load ms", "p50 ms", "p90 ms", "p99 ms", "off XNNPACK"]]
    for result in results:
        inputs = " ".join("x".join(map(str, shape)) for shape in result.inputs)
        times = [f"{result.load_ms:.1f}", *(f"{ms:.3f}" for ms in (result.p50_ms, result.p90_ms, result.p99_ms))]
        off = ", ".join(f"{count} {name}" for name, count in (result.off_xnnpack or {}).items()) or "none"
        off = "-" if result.off_xnnpack is None else off
        rows.append([result.model, result.runtime, inputs, f"{result.bytes / 1e6:.2f}", *times, off])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def open_network(path: Path, threads: int = 1, free_size: int = FREE_SIZE) -> Network:
    if path.suffix.lower() not in RUNTIMES:
        raise HpeError(f"{path}: a model file ends in .tflite, .onnx or .keras")
    name, module, load = RUNTIMES[path.suffix.lower()]
    library = import_module(module)
    start = time.perf_counter()
    try:
        with silenced_stderr():
            network = load(library, path, threads, free_size)
            network.run()
    except Exception as error:  # the libraries share no exception type
        reason = str(error).strip().partition("\n")[0]
        raise HpeError(f"{path}: {name} cannot run this file ({reason})") from error
    load_ms = 1000 * (time.perf_counter() - start)
    return network._replace(runtime=f"{name} {import_module(module.partition('.')[0]).__version__}", load_ms=load_ms)


def _open_tflite(litert: Any, path: Path, threads: int, free_size: int) -> Network:
    interpreter = litert.Interpreter(model_path=str(path), num_threads=threads)
    inputs = {
        source["index"]: _sample(source["shape_signature"].tolist(), source["dtype"], free_size)
        for source in interpreter.get_input_details()
    }
    for index, values in inputs.items():
        interpreter.resize_tensor_input(index, values.shape)
    interpreter.allocate_tensors()
    for index, values in inputs.items():
        interpreter.set_tensor(index, values)
    return Network(interpreter.invoke, [list(values.shape) for values in inputs.values()], off_xnnpack(interpreter))


def _open_onnx(onnxruntime: Any, path: Path, threads: int, free_size: int) -> Network:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Idle threads that spin would take cores from the next model's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    inputs = {}
    for source in session.get_inputs():
        element = source.type.removeprefix("tensor(").removesuffix(")")
        inputs[source.name] = _sample(source.shape, "float32" if element == "float" else element, free_size)
    return Network(lambda: session.run(None, inputs), [list(values.shape) for values in inputs.values()])


RUNTIMES = {
    ".tflite": ("LiteRT", "ai_edge_litert.interpreter", _open_tflite),
    ".onnx": ("ONNX Runtime", "onnxruntime", _open_onnx),
}


def _sample(shape: list, dtype: Any, free_size: int) -> np.ndarray:
    """Make an input: random pixels, floats below one, or zeros for wide integers, which may be indices."""
    sizes = [
        size if isinstance(size, int) and size > 0 else free_size if axis else 1 for axis, size in enumerate(shape)
    ]
    values = np.random.default_rng(0).random(sizes)
    return np.asarray(values * 127 if np.dtype(dtype).itemsize == 1 else values).astype(dtype)


def off_xnnpack(interpreter: Any) -> dict[str, int]:
    """Count the operators that an allocated LiteRT interpreter runs outside its delegate.

    LiteRT lists the file's operators, then a DELEGATE node for each run of them that it has replaced. So the operators
    still in use are those met on the way back from the outputs, where a tensor's last producer counts.
    """
    producers = {output: node for node in interpreter._get_ops_details() for output in node["outputs"]}
    pending = [result["index"] for result in interpreter.get_output_details()]
    used = {}
    while pending:
        node = producers.get(pending.pop())
        if node and node["index"] not in used:
            used[node["index"]] = node["op_name"]
            pending.extend(node["inputs"])
    return dict(Counter(name for name in used.values() if name != "DELEGATE"))
