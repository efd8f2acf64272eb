"""A .tflite file as a C header for TensorFlow Lite Micro: its bytes, its contract, and the operators that it needs."""

import re

from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from hpe_tf.deploy.flatbuffer import operator_name, pack, set_metadata, unpack
from hpe_tf.errors import HpeError
from hpe_tf.runtime.detector import STRIDE
from hpe_tf.runtime.info import DETECTOR_KEY, ModelInfo
from hpe_tf.runtime.seal import SEAL_KEY

MICRO_OPERATORS = (
    *("Add", "AveragePool2D", "Concatenation", "Conv2D", "DepthwiseConv2D", "Dequantize", "FullyConnected"),
    *("HardSwish", "LeakyRelu", "Logistic", "MaxPool2D", "Maximum", "Mean", "Minimum", "Mul", "Pad", "PadV2", "Prelu"),
    *("Quantize", "Relu", "Relu6", "Reshape", "Softmax", "StridedSlice", "Sub", "Tanh", "Transpose"),
)
"""What follows "Add" in the methods of MicroMutableOpResolver."""
BYTES_PER_LINE = 24
MAX_BYTES, MAX_SIDE = 64 * 10**6, 4096

HEADER = """\
/* A model for TensorFlow Lite Micro, written by hpe export. Include it in one source file.
   Input: uint8 RGB, {height} rows of {width} pixels. Output: float32, laid out as "{info.output}". */
#ifndef {NAME}_H
#define {NAME}_H

#include <stdalign.h>

#define {NAME}_INPUT_HEIGHT {height}
#define {NAME}_INPUT_WIDTH {width}
#define {NAME}_OUTPUT_VALUES {values}
{margin}#define {NAME}_OPERATOR_COUNT {count}

#ifdef __cplusplus
/* Give this a tflite::MicroMutableOpResolver<{NAME}_OPERATOR_COUNT>. It returns true on success. */
template <typename Resolver>
bool {name}_add_operators(Resolver& resolver) {{
  return {additions};
}}
#endif

alignas(16) static const unsigned char {name}_tflite[{length}] = {{
{lines}
}};

#endif
"""


def c_header(content: bytes, info: ModelInfo, stem: str, size: tuple[int, int] | None = None) -> str:
    """Return the header. Its names begin with `stem`. A detector's input is fixed at `size`, a width and a height."""
    check_size(info, size)
    if len(content) > MAX_BYTES:
        raise HpeError(f"C arrays are limited to {MAX_BYTES / 1e6:g} MB, and this model has {len(content) / 1e6:.0f}")
    model = unpack(content)
    for key in (DETECTOR_KEY, SEAL_KEY):
        set_metadata(model, key, None)
    _skip_float_pixels(model)
    if size:
        _fix_shapes(model, *size)
    graph, methods, content = model.subgraphs[0], _methods(model), pack(model)
    name = "hpe_" + re.sub("[^a-z0-9]+", "_", stem.lower()).strip("_")
    _, height, width, _ = graph.tensors[graph.inputs[0]].shape
    starts = range(0, len(content), BYTES_PER_LINE)
    return HEADER.format(
        name=name,
        NAME=name.upper(),
        info=info,
        height=height,
        width=width,
        values=" * ".join(map(str, graph.tensors[graph.outputs[0]].shape[1:])).join("()"),
        margin="" if size else f"#define {name.upper()}_CROP_MARGIN {float(info.crop_margin)}f\n",
        count=len(methods),
        additions="\n      && ".join(f"resolver.Add{method}() == 0" for method in methods),
        length=len(content),
        lines=",\n".join(",".join(map(str, content[start : start + BYTES_PER_LINE])) for start in starts),
    )


def check_size(info: ModelInfo, size: tuple[int, int] | None) -> None:
    if info.output != "detections":
        if size:
            raise HpeError(f"--size is for a detector; this model takes {info.input_size} px crops")
    elif not size or any(side % STRIDE or not 0 < side <= MAX_SIDE for side in size):
        raise HpeError(f"a detector's C array needs --size WIDTH HEIGHT, in multiples of {STRIDE} up to {MAX_SIDE}")


def _methods(model: schema.ModelT) -> list[str]:
    graph, known = model.subgraphs[0], {method.upper(): method for method in MICRO_OPERATORS}
    if any(tensor.type == schema.TensorType.FLOAT16 for tensor in graph.tensors):
        raise HpeError("TensorFlow Lite Micro cannot read fp16; use int8 or fp32")
    names = sorted({operator_name(model, operator) for operator in graph.operators})
    if unknown := [name for name in names if name.replace("_", "") not in known]:
        raise HpeError(f"a C array cannot be written for a network with {', '.join(unknown)}")
    return [known[name.replace("_", "")] for name in names]


def _skip_float_pixels(model: schema.ModelT) -> None:
    """Go from uint8 straight to int8. The float copy that suits XNNPACK would be the largest tensor in memory."""
    graph = model.subgraphs[0]
    first, second = graph.operators[:2]
    if [operator_name(model, operator) for operator in (first, second)] == ["DEQUANTIZE", "QUANTIZE"]:
        # Micro reserves memory for unused tensors too, so the float one is also shrunk.
        graph.tensors[first.outputs[0]].shape, graph.tensors[first.outputs[0]].shapeSignature = [1], None
        second.inputs = first.inputs
        del graph.operators[0]


def _fix_shapes(model: schema.ModelT, width: int, height: int) -> None:
    """Micro takes every tensor's shape from the file."""
    graph = model.subgraphs[0]
    interpreter = Interpreter(
        model_content=pack(model), experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    )
    interpreter.resize_tensor_input(graph.inputs[0], (1, height, width, 3))
    interpreter.allocate_tensors()
    shapes = {details["index"]: details["shape"].tolist() for details in interpreter.get_tensor_details()}
    for index, tensor in enumerate(graph.tensors):
        tensor.shape, tensor.shapeSignature = shapes[index], None
