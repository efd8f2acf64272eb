"""Two forms of one functional network, with the same weights: quick to train, and plain for saving."""

from collections.abc import Callable
from typing import Any

import keras
from keras import layers

from hpe_tf.nets import fast_layers


def for_training(network: keras.Model, policy: str = "float32", xla: bool = True) -> keras.Model:
    """Copy a network under a Keras dtype policy, with layers that train faster. Its last layer stays in float32.

    `xla` says whether the step will be compiled, as it always is on JAX.
    """

    def clone(layer: keras.Layer) -> keras.Layer:
        dtype = "float32" if layer is network.layers[-1] else policy
        return _faster(layer, xla).from_config(layer.get_config() | {"dtype": dtype})

    copy = _copy(network, clone)
    for layer in copy.layers:
        if isinstance(layer, fast_layers.BatchNorm):
            layer.fused = not xla
    return copy


def twin(network: keras.Model) -> keras.Model:
    """Copy a network as it is."""
    return _copy(network, None)


def plain(network: keras.Model) -> keras.Model:
    """Copy a network in float32 and Keras's own layers. Mixed precision exports to files that cannot run."""

    def clone(layer: keras.Layer) -> keras.Layer:
        kind: Any = next(kind for kind in type(layer).__mro__ if kind.__module__ != fast_layers.__name__)
        return kind.from_config(layer.get_config() | {"dtype": "float32", "trainable": True})

    return _copy(network, clone)


def _faster(layer: keras.Layer, xla: bool) -> type[keras.Layer]:
    kind = type(layer)
    if kind is layers.ReLU:
        simple = layer.max_value is None and not layer.negative_slope and not layer.threshold
        return fast_layers.ReLU if xla and simple else kind
    if kind not in (layers.Conv2D, layers.BatchNormalization, layers.MaxPooling2D) or len(layer.input.shape) != 4:
        return kind
    _, height, width, channels = layer.input.shape
    square = height is not None and height == width
    if kind is layers.BatchNormalization:
        return fast_layers.BatchNorm if layer.axis in (-1, 3) and layer.scale and layer.center else kind
    if kind is layers.MaxPooling2D:
        before = layer.input._keras_history.operation
        padded = isinstance(before, layers.ZeroPadding2D) and before.padding == ((1, 1), (1, 1))
        suits = (layer.pool_size, layer.strides, layer.padding) == ((3, 3), (2, 2), "valid")
        return fast_layers.MaxPooling if xla and square and height % 2 == 0 and padded and suits else kind
    if layer.use_bias or layer.activation is not keras.activations.linear:
        return kind
    suits = (channels, layer.strides, layer.groups, layer.kernel_size) in ((3, (2, 2), 1, (k, k)) for k in (3, 7))
    return fast_layers.Stem if xla and square and suits else fast_layers.Convolution


def _copy(network: keras.Model, clone: Callable[[keras.Layer], keras.Layer] | None) -> keras.Model:
    copy = keras.models.clone_model(network, clone_function=clone, recursive=clone is not None)
    copy.set_weights(network.get_weights())
    for norm in copy.layers:
        if isinstance(norm, fast_layers.BatchNorm):
            before = norm.input._keras_history.operation
            if isinstance(before, fast_layers.Convolution) and len(before._outbound_nodes) == 1:
                before.absorb(norm)
    return copy
