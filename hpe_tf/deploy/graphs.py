"""What any .tflite or .onnx file takes and computes, as its runtime reports it."""

import json
import math
import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hpe_tf.runtime.model_file import ONNX_CPU, ONNX_FATAL_ONLY, blamed_on
from hpe_tf.stderr import silenced_stderr

FREE_SIZE = 320
MULTIPLYING = re.compile("conv(?!ert)|gemm|matmul|fully_connected", re.IGNORECASE)
"""The names of the operators that do a network's work, in both formats."""


@dataclass(frozen=True)
class Input:
    name: str
    shape: list[int]
    dtype: str
    batched: bool
    """Whether the first axis is free."""

    def batch_shape(self, batch: int) -> list[int]:
        return [batch, *self.shape[1:]] if self.batched else self.shape

    def sample(self, batch: int = 1) -> np.ndarray:
        """Make random pixels, floats below one, or zeros for wide integers, which may be indices."""
        values = np.random.default_rng(0).random(self.batch_shape(batch), np.float32)
        return np.asarray(values * 127 if np.dtype(self.dtype).itemsize == 1 else values).astype(self.dtype)


@dataclass(frozen=True)
class Graph:
    inputs: list[Input]
    macs: int | None
    """In convolutions and matrix products, for one item. None if the file has operators that only a delegate knows."""
    multiplying: int
    """How many such operators there are."""


class Node(NamedTuple):
    operator: str
    inputs: list[list[int]]
    output: list[int]
    provider: str = ""


def read_graph(request: tuple[Path, int]) -> Graph:
    """Describe a file, given with the size that a free height or width is to have."""
    path, free_size = request
    with silenced_stderr(), blamed_on(path, "not a model that can be run"):
        inputs, nodes = (_read_onnx if path.suffix.lower() == ".onnx" else _read_tflite)(path, free_size)
    heavy = [node for node in nodes or () if MULTIPLYING.search(node.operator)]
    return Graph(inputs, None if nodes is None else sum(map(_macs, heavy)), len(heavy))


def _input(name: str, shape: list, dtype: str, free_size: int) -> Input:
    free = [not isinstance(size, int) or size < 1 for size in shape]
    sizes = [(free_size if axis else 1) if free[axis] else size for axis, size in enumerate(shape)]
    return Input(name, sizes, dtype, any(free[:1]))


def _read_tflite(path: Path, free_size: int) -> tuple[list[Input], list[Node] | None]:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES  # a delegate leaves the shapes inside it unset
    interpreter, inputs = Interpreter(str(path), experimental_op_resolver_type=plain), []
    for source in interpreter.get_input_details():
        inputs.append(_input(source["name"], source["shape_signature"].tolist(), source["dtype"].__name__, free_size))
        interpreter.resize_tensor_input(source["index"], inputs[-1].shape)
    try:
        interpreter.allocate_tensors()
    except RuntimeError:
        return inputs, None

    def shapes(tensors: Iterable[int]) -> list[list[int]]:
        return [interpreter._interpreter.TensorSize(index, 0).tolist() for index in tensors if index >= 0]

    nodes = [node for node in interpreter._get_ops_details() if MULTIPLYING.search(node["op_name"])]
    return inputs, [Node(node["op_name"], shapes(node["inputs"]), shapes(node["outputs"])[0]) for node in nodes]


def _read_onnx(path: Path, free_size: int) -> tuple[list[Input], list[Node]]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.disable_prepacking", "1")  # packed weights have no shape
    return profile_onnx(path, options, [ONNX_CPU], free_size)


def profile_onnx(path: Path, options: Any, providers: list, free_size: int) -> tuple[list[Input], list[Node]]:
    """Run a file once under ONNX Runtime's profiler, and return its inputs and the nodes that ran."""
    import onnxruntime

    with tempfile.TemporaryDirectory() as folder:
        options.enable_profiling, options.profile_file_prefix = True, str(Path(folder, "profile"))
        options.log_severity_level = ONNX_FATAL_ONLY
        session, inputs = onnxruntime.InferenceSession(path, options, providers, enable_fallback=False), []
        for source in session.get_inputs():
            element = source.type.removeprefix("tensor(").removesuffix(")")
            inputs.append(_input(source.name, source.shape, "float32" if element == "float" else element, free_size))
        session.run(None, {source.name: source.sample() for source in inputs})
        events = json.loads(Path(session.end_profiling()).read_text("utf-8", "replace"), strict=False)

    def shapes(tensors: list[dict[str, list[int]]]) -> list[list[int]]:
        return [shape for tensor in tensors for shape in tensor.values()] or [[]]

    return inputs, [
        Node(ran["op_name"], shapes(ran["input_type_shape"]), shapes(ran["output_type_shape"])[0], ran["provider"])
        for ran in (event["args"] for event in events if event["name"].endswith("_kernel_time"))
    ]


def _macs(node: Node) -> int:
    results, inputs = math.prod(node.output), node.inputs
    match node.operator:
        case "CONV_2D" | "Conv" | "ConvInteger" | "FusedConv":
            return results * math.prod(inputs[1][1:])
        case "QLinearConv":
            return results * math.prod(inputs[3][1:])
        case "DEPTHWISE_CONV_2D" | "CONV_3D":
            return results * math.prod(inputs[1][:-1])
        case "TRANSPOSE_CONV":
            return math.prod(inputs[2]) * math.prod(inputs[1][:-1])
        case "ConvTranspose":
            return math.prod(inputs[0]) * math.prod(inputs[1][1:])
        case "FULLY_CONNECTED":
            return results * inputs[1][-1]
        case "Gemm" | "QGemm" | "FusedGemm" | "BATCH_MATMUL":  # the first input may be transposed
            return results * math.prod(inputs[0][-2:]) // max(node.output[-2], 1)
    return results * inputs[0][-1] if "MatMul" in node.operator else 0
