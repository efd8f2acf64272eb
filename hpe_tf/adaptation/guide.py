"""Keeping what a network knows of real faces while it learns a camera from renders.

Asked only for poses, a network that has lost its bearings learns anew what a face is, and it learns that from renders.
So it is also asked to find, in the spoilt render, the features that the starting network finds in the clean one.
"""

import keras
from keras import ops

from hpe_tf.training.backend import Tensor

STRIDES = 4, 8, 16


def features(network: keras.Model) -> list[keras.KerasTensor]:
    """Return the last feature map at each of STRIDES. Those inside a nested model cannot be reached."""
    size, maps = network.input_shape[1], {}
    for layer in network.layers:
        if not isinstance(layer, keras.Model) and getattr(layer.output, "ndim", 0) == 4:
            maps[round(size / layer.output.shape[1])] = layer.output
    return [maps[stride] for stride in STRIDES if stride in maps]


def feature_loss(found: list[Tensor], wanted: list[Tensor]) -> Tensor:
    """Return the squared error as a share of the wanted maps' power. `found` may have further rows."""
    total = 0.0
    for own, target in zip(found, wanted, strict=True):
        own, target = ops.cast(own[: target.shape[0]], "float32"), ops.stop_gradient(ops.cast(target, "float32"))
        total += ops.mean(ops.square(own - target)) / (ops.mean(ops.square(target)) + 1e-6) / len(wanted)
    return total
