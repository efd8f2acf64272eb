"""VGG and the deep ResNets of `keras.applications`, as they are or in the form that PyTorch's weights need."""

import re
from collections.abc import Callable
from typing import Any

import keras
from keras import KerasTensor, applications, layers

from hpe_tf.nets.alexnet import hidden_layers

APPLICATIONS: dict[str, Callable[..., keras.Model]] = {
    "vgg16": applications.VGG16,
    "vgg19": applications.VGG19,
    "resnet50": applications.ResNet50,
    "resnet101": applications.ResNet101,
    "resnet152": applications.ResNet152,
}
STRIDED = re.compile(r"conv[345]_block1_([12])_conv")


def application(kind: str, x: KerasTensor, torch_form: bool) -> KerasTensor:
    """Map normalised images to features. With `torch_form`, layers with weights carry torchvision's or timm's names."""
    trunk = APPLICATIONS[kind](include_top=False, weights=None, input_shape=x.shape[1:])
    if kind.startswith("vgg"):
        x = _replay(trunk, x, _vgg_changes(trunk) if torch_form else {})
        return hidden_layers(x, *(("classifier.0", "classifier.3") if torch_form else ("fc1", "fc2")))
    changes = {layer.name: _resnet_changes(layer) for layer in trunk.layers if layer.weights and torch_form}
    return layers.GlobalAveragePooling2D()(_replay(trunk, x, changes))


def _vgg_changes(trunk: keras.Model) -> dict[str, dict[str, Any]]:
    changes, number = {}, 0
    for layer in trunk.layers[1:]:
        changes[layer.name] = {"name": f"features.{number}"}
        number += 2 if layer.weights else 1  # each ReLU has a number too
    return changes


def _resnet_changes(layer: keras.Layer) -> dict[str, Any]:
    """Keras has the first ResNet, which strides a block's 1×1 convolution. PyTorch's strides the 3×3 one after it."""
    kind = layer.name.rpartition("_")[2]
    name = f"{kind}1"
    if numbers := re.fullmatch(r"conv(\d)_block(\d+)_(\d)_\w+", layer.name):
        stage, block, place = map(int, numbers.groups())
        name = f"layer{stage - 1}.{block - 1}." + (f"{kind}{place}" if place else f"downsample.{int(kind == 'bn')}")
    if kind == "bn":
        return {"name": name, "momentum": 0.9, "epsilon": 1e-5}
    changes = {"name": name, "use_bias": False}
    if strided := STRIDED.fullmatch(layer.name):
        changes |= {"strides": int(strided[1]), "padding": "valid"}
    return changes


def _replay(trunk: keras.Model, x: KerasTensor, changes: dict[str, dict[str, Any]]) -> KerasTensor:
    """Apply the trunk's layers to `x` one by one, so that the network stays flat, with `changes` to their settings."""
    tensors = {trunk.input.name: x}
    for layer in trunk.layers[1:]:
        inputs = keras.tree.map_structure(lambda tensor: tensors[tensor.name], layer.input)
        change = changes.get(layer.name, {})
        if change.get("strides") == 2:
            inputs = layers.ZeroPadding2D(1)(inputs)
        tensors[layer.output.name] = layer.from_config(layer.get_config() | change)(inputs)
    return tensors[trunk.output.name]
