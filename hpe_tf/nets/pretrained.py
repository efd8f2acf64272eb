"""Putting ImageNet weights into a network: PyTorch's from safetensors, or Keras's own from HDF5."""

import math
import re
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
from huggingface_hub import hf_hub_download
from keras import layers
from safetensors.numpy import load_file

TIMM_NAMES = {"pre_logits.fc1": "classifier.0", "pre_logits.fc2": "classifier.3"}
NOT_NEEDED = re.compile(r"(fc|head\.fc|classifier\.6|aux\d)\..*|.*\.num_batches_tracked")
TORCH_PARTS = {"kernel": "weight", "gamma": "weight", "beta": "bias", "moving_mean": "running_mean"}
TORCH_PARTS |= {"bias": "bias", "moving_variance": "running_var"}


def load_torch_weights(network: keras.Model, source: str) -> None:
    """Fill every layer from a .safetensors file or a Hugging Face repository, whose names the layers carry."""
    tensors = {}
    path = source if Path(source).suffix.lower() == ".safetensors" else hf_hub_download(source, "model.safetensors")
    for key, values in load_file(path).items():
        name, _, part = key.rpartition(".")
        if not NOT_NEEDED.fullmatch(key):
            tensors[f"{TIMM_NAMES.get(name, name)}.{part}"] = values
    for layer in network.layers:
        keys = [f"{layer.name}.{TORCH_PARTS[weight.name]}" for weight in layer.weights]
        if missing := [key for key in keys if key not in tensors]:
            raise ValueError(f"they lack {missing[0]}")
        if keys:
            first, *others = map(tensors.pop, keys)
            _assign(layer, [_from_torch(layer, first), *others])
    if tensors:  # a deeper ResNet has all that a shallower one needs
        raise ValueError(f"they belong to another network, which has {min(tensors)}")


def load_keras_weights(network: keras.Model, application: Callable[..., keras.Model], path: str) -> None:
    """Fill every layer from the file of a whole `keras.applications` classifier."""
    classifier = application(weights=None)
    classifier.load_weights(path)
    weighted = [layer for layer in network.layers if layer.weights]
    for layer in weighted:
        _assign(layer, classifier.get_layer(layer.name).get_weights())
    weighted[0].kernel.assign(weighted[0].kernel.numpy()[:, :, ::-1])  # these were trained on BGR


def _flattened(layer: keras.Layer) -> tuple[int, ...] | None:
    """Return the height, width and channels of the maps that `layer` reads, if a Flatten comes before it."""
    before = layer.input._keras_history.operation
    return before.input.shape[1:] if isinstance(before, layers.Flatten) else None


def _from_torch(layer: keras.Layer, values: np.ndarray) -> np.ndarray:
    """PyTorch puts a kernel's outputs first, and flattens maps channel by channel."""
    if isinstance(layer, layers.Conv2D):
        return values.transpose(2, 3, 1, 0)
    if isinstance(layer, layers.Dense):
        channels = (_flattened(layer) or layer.input.shape)[-1]
        return values.reshape(len(values), channels, -1).T.reshape(-1, len(values))
    return values


def _assign(layer: keras.Layer, values: list[np.ndarray]) -> None:
    """At another input size, torchvision averages the last maps onto the usual grid. That folds into the kernel."""
    if (maps := _flattened(layer)) and values[0].shape != layer.kernel.shape:
        side, _, channels = maps
        grid = math.isqrt(len(values[0]) // channels)
        cells, places = np.ogrid[:grid, :side]
        windows = (places >= cells * side // grid) & (places * grid < (cells + 1) * side)
        shares = (windows / windows.sum(axis=1, keepdims=True)).astype(np.float32)
        values[0] = (np.kron(shares, shares).T @ values[0].reshape(grid**2, -1)).reshape(side**2 * channels, -1)
    layer.set_weights(values)
