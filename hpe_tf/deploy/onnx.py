"""From a Keras network to an ONNX file with raw uint8 NHWC input, a free batch size and one float32 output."""

import copy
from collections.abc import Iterator, Sequence

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from onnx.numpy_helper import from_array, to_array
from onnxruntime import InferenceSession
from onnxruntime.quantization import CalibrationMethod, QDQQuantizer, QuantType
from onnxruntime.quantization.calibrate import TensorsData
from onnxruntime.quantization.registry import QDQRegistry, QLinearOpsRegistry

from hpe_tf.deploy.formats import INPUT_NAME, OUTPUT_NAME, Precision
from hpe_tf.deploy.ranges import activation_ranges
from hpe_tf.runtime.info import METADATA_KEY, ModelInfo
from hpe_tf.runtime.model_file import ONNX_CPU

OPSET = 17
WEIGHTED = {"Conv", "ConvTranspose", "Gemm", "MatMul"}


def convert(network: keras.Model, info: ModelInfo, precision: Precision, images: Sequence[np.ndarray]) -> bytes:
    """Convert a float32 network. (H, W, 3) uint8 `images` calibrate int8."""
    model = _convert(network)
    if precision == "int8":
        model = _quantise(model, images)
    elif precision == "fp16":
        _halve_weights(model.graph)
    onnx.helper.set_model_props(model, {METADATA_KEY: info.to_json().decode()})
    onnx.checker.check_model(model)
    return model.SerializeToString()


def _convert(network: keras.Model) -> onnx.ModelProto:
    signature = [tf.TensorSpec((None, *network.input_shape[1:]), tf.uint8, name=INPUT_NAME)]

    @tf.function(input_signature=signature, autograph=False)
    def serve(image: tf.Tensor) -> dict[str, tf.Tensor]:
        return {OUTPUT_NAME: network(tf.cast(image, tf.float32), training=False)}

    return tf2onnx.convert.from_function(serve, signature, opset=OPSET)[0]


def _weighted(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    return [node for node in graph.node if node.op_type in WEIGHTED]


def _halve_weights(graph: onnx.GraphProto) -> None:
    """Store the kernels in float16 and compute in float32, as TFLite's fp16 does."""
    kernels = {node.input[1] for node in _weighted(graph)}
    for tensor in graph.initializer:
        if (name := tensor.name) in kernels:
            half = to_array(tensor).astype(np.float16)
            tensor.CopyFrom(from_array(half, f"{name}_fp16"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))


def _quantise(model: onnx.ModelProto, images: Sequence[np.ndarray]) -> onnx.ModelProto:
    """This is what `quantize_static` calls. That cannot be given the ranges that TFLite's export uses."""
    model = onnx.shape_inference.infer_shapes(model)
    quantizer = QDQQuantizer(
        model,
        per_channel=True,
        reduce_range=True,  # 7-bit weights: with 8, ONNX Runtime's sums overflow on x86 processors without VNNI
        weight_qType=QuantType.QInt8,
        activation_qType=QuantType.QUInt8,
        tensors_range=TensorsData(CalibrationMethod.MinMax, _ranges(model, images)),
        nodes_to_quantize=[],
        nodes_to_exclude=list(_head(model.graph, OUTPUT_NAME)),
        op_types_to_quantize=[*QLinearOpsRegistry, *QDQRegistry],
        extra_options={},
    )
    quantizer.quantize_model()
    quantizer.model.topological_sort()
    return quantizer.model.model


def _ranges(model: onnx.ModelProto, images: Sequence[np.ndarray]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return the range of each float activation, by name."""
    probe = copy.deepcopy(model)
    floats = [value for value in probe.graph.value_info if value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT]
    probe.graph.output.extend(floats)
    session = InferenceSession(probe.SerializeToString(), providers=[ONNX_CPU])
    ranges = activation_ranges(session.run(None, {INPUT_NAME: image[None]}) for image in images)
    names = [value.name for value in probe.graph.output]
    return {name: (np.array(low), np.array(high)) for name, (low, high) in zip(names, ranges, strict=True)}


def _head(graph: onnx.GraphProto, output: str) -> Iterator[str]:
    """Yield the nodes from `output` back to the last ones that have weights. They stay in float, as in TFLite."""
    for node in graph.node:
        if output in node.output:
            yield node.name
            if node.op_type not in WEIGHTED:
                for source in node.input:
                    yield from _head(graph, source)
