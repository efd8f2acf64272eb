"""From a Keras network to a TFLite file of built-in operators, with raw uint8 input and one float32 output."""

import contextlib
import copy
import io
from collections.abc import Iterator, Sequence

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

# The public converter cannot leave chosen layers in float. This is the function that it calls.
from tensorflow.lite.python.convert import mlir_quantize

from hpe_tf.deploy.flatbuffer import operator_name, pack, set_metadata, unpack
from hpe_tf.deploy.formats import INPUT_NAME, OUTPUT_NAME, Precision
from hpe_tf.deploy.ranges import activation_ranges
from hpe_tf.runtime.info import METADATA_KEY, ModelInfo

WEIGHTED = {"CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV"}


def convert(network: keras.Model, info: ModelInfo, precision: Precision, images: Sequence[np.ndarray]) -> bytes:
    """Convert a float32 network, for a batch of one. (H, W, 3) uint8 `images` calibrate int8."""
    model = _convert(network, half=precision == "fp16")
    if precision == "int8":
        model = _quantise(model, images)
    _take_uint8(model)
    _describe(model, info)
    return pack(model)


def _convert(network: keras.Model, half: bool) -> schema.ModelT:
    # With a free batch size, Flatten would compute its shape in operators that XNNPACK does not take.
    image = keras.Input(batch_shape=(1, *network.input_shape[1:]), name=INPUT_NAME)
    converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(image, network(image)))
    if half:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.target_spec.supported_types = [tf.float16]
    with contextlib.redirect_stdout(io.StringIO()):  # Keras lists every variable that it saves
        model = unpack(converter.convert())
    for index, tensor in enumerate(model.subgraphs[0].tensors):
        tensor.name = f"t{index}"  # unique, and far shorter than the converter's list of fused layers
    return model


def _quantise(model: schema.ModelT, images: Sequence[np.ndarray]) -> schema.ModelT:
    graph = model.subgraphs[0]
    for index, (low, high) in _ranges(model, images).items():
        tensor = graph.tensors[index]
        tensor.quantization = schema.QuantizationParametersT()
        tensor.quantization.min, tensor.quantization.max = [low], [high]
    head = [graph.tensors[index].name for index in _head(model, graph.outputs[0])]
    return unpack(mlir_quantize(pack(model), denylisted_nodes=head))


def _ranges(model: schema.ModelT, images: Sequence[np.ndarray]) -> dict[int, list[float]]:
    """Return the range of each float activation, by tensor index.

    TensorFlow's calibrator lets operators work in place, and so mixes an operator's output into its input's range.
    """
    probe = unpack(pack(model))
    graph = probe.subgraphs[0]
    results = (index for operator in graph.operators for index in operator.outputs)
    graph.outputs = [index for index in results if graph.tensors[index].type == schema.TensorType.FLOAT32]
    interpreter = Interpreter(model_content=pack(probe))

    def activations(image: np.ndarray) -> Iterator[np.ndarray]:
        interpreter.resize_tensor_input(graph.inputs[0], (1, *image.shape))
        interpreter.allocate_tensors()
        interpreter.set_tensor(graph.inputs[0], image[None].astype(np.float32))
        interpreter.invoke()
        return map(interpreter.get_tensor, graph.outputs)

    ranges = activation_ranges(map(activations, sorted(images, key=np.shape)))
    return {graph.inputs[0]: [0.0, 255.0]} | dict(zip(graph.outputs, ranges.tolist(), strict=True))


def _head(model: schema.ModelT, output: int) -> Iterator[int]:
    """Yield the tensors from `output` back to the results of the last layers that have weights.

    These stay in float: an output mixes values of different ranges, and 256 levels would make slow motion staircase.
    """
    for operator in model.subgraphs[0].operators:
        if output in operator.outputs:
            yield output
            if operator_name(model, operator) not in WEIGHTED:
                for source in operator.inputs:
                    yield from _head(model, source)


def _take_uint8(model: schema.ModelT) -> None:
    """Put a uint8 input, with scale 1 and zero point 0, before the float one.

    DEQUANTIZE stays on XNNPACK, where CAST does not. Going from uint8 straight to int8 is ten times slower there.
    """
    graph = model.subgraphs[0]
    pixels = copy.deepcopy(graph.tensors[graph.inputs[0]])
    pixels.type, pixels.quantization = schema.TensorType.UINT8, schema.QuantizationParametersT()
    pixels.quantization.scale, pixels.quantization.zeroPoint = [1.0], [0]
    code, operator = schema.OperatorCodeT(), schema.OperatorT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.DEQUANTIZE
    operator.opcodeIndex, operator.inputs, operator.outputs = (
        len(model.operatorCodes),
        [len(graph.tensors)],
        graph.inputs,
    )
    model.operatorCodes.append(code)
    graph.tensors.append(pixels)
    graph.operators.insert(0, operator)
    graph.inputs = operator.inputs


def _describe(model: schema.ModelT, info: ModelInfo) -> None:
    """Name the input and the output, in the graph and in its signature, and add `info` to the metadata."""
    graph, signature = model.subgraphs[0], model.signatureDefs[0]
    for (index,), (entry,), name in (
        (graph.inputs, signature.inputs, INPUT_NAME),
        (graph.outputs, signature.outputs, OUTPUT_NAME),
    ):
        graph.tensors[index].name = entry.name = name
        entry.tensorIndex = index
    set_metadata(model, METADATA_KEY, info.to_json())
