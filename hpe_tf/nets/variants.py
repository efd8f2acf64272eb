"""Two forms of one network, with the same weights: quick to train, and plain for saving."""

from collections.abc import Callable
from typing import Any

import keras
from keras import layers, ops


class FusedBatchNormalization(layers.BatchNormalization):
    """BatchNorm in one TensorFlow kernel. Without XLA, Keras's own makes a pass over memory per operator."""

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        import tensorflow as tf

        if len(inputs.shape) != 4 or self.axis not in (-1, 3) or not (self.scale and self.center) or self.synchronized:
            return super().call(inputs, training, mask)
        if not (training and self.trainable):
            gain = self.gamma * ops.rsqrt(self.moving_variance + self.epsilon)
            shift = self.beta - self.moving_mean * gain
            return tf.nn.bias_add(inputs * ops.cast(gain, inputs.dtype), ops.cast(shift, inputs.dtype))
        outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(inputs, self.gamma, self.beta, epsilon=self.epsilon)
        # The kernel reports the unbiased variance, and Keras tracks the biased one.
        count = ops.cast(ops.prod(ops.shape(inputs)[:3]), "float32")
        for moving, value in (self.moving_mean, mean), (self.moving_variance, variance * (count - 1) / count):
            moving.assign(moving * self.momentum + value * (1 - self.momentum))
        return outputs


def for_training(network: keras.Model, policy: str = "float32", fused: bool = False) -> keras.Model:
    """Copy a functional network under a Keras dtype policy. Its last layer stays in float32.

    `fused` is for TensorFlow without XLA.
    """

    def clone(layer: keras.Layer) -> keras.Layer:
        kind = FusedBatchNormalization if fused and type(layer) is layers.BatchNormalization else type(layer)
        return kind.from_config(layer.get_config() | {"dtype": "float32" if layer is network.layers[-1] else policy})

    return _copy(network, clone)


def plain(network: keras.Model) -> keras.Model:
    """Copy a functional network in float32 and Keras's own layers. Mixed precision exports to files that cannot run."""

    def clone(layer: keras.Layer) -> keras.Layer:
        kind = layers.BatchNormalization if isinstance(layer, FusedBatchNormalization) else type(layer)
        return kind.from_config(layer.get_config() | {"dtype": "float32", "trainable": True})

    return _copy(network, clone)


def _copy(network: keras.Model, clone: Callable[[keras.Layer], keras.Layer]) -> keras.Model:
    copy = keras.models.clone_model(network, clone_function=clone, recursive=True)
    copy.set_weights(network.get_weights())
    return copy
