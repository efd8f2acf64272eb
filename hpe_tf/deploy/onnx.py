"""From a Keras network to an ONNX file with raw uint8 NHWC input, a free batch size and one float32 output."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from onnxruntime import quantization

from hpe_tf.deploy.formats import INPUT_NAME, OUTPUT_NAME, Precision
from hpe_tf.runtime.info import METADATA_KEY, ModelInfo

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
            half = onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(half, f"{name}_fp16"))
            graph.node.insert(0, onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT))


class _Batches(quantization.CalibrationDataReader):
    def __init__(self, images: Sequence[np.ndarray]) -> None:
        self.feeds = ({INPUT_NAME: image[None]} for image in images)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.feeds, None)


def _quantise(model: onnx.ModelProto, images: Sequence[np.ndarray]) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "int8.onnx")
        quantization.quantize_static(
            model,
            path,
            _Batches(images),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_exclude=list(_head(model.graph, OUTPUT_NAME)),
        )
        return onnx.load(path)


def _head(graph: onnx.GraphProto, output: str) -> Iterator[str]:
    """Yield the nodes from `output` back to the last ones that have weights. They stay in float, as in TFLite."""
    for node in graph.node:
        if output in node.output:
            yield node.name
            if node.op_type not in WEIGHTED:
                for source in node.input:
                    yield from _head(graph, source)
