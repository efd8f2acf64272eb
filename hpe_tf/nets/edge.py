"""Pose networks of plain 3×3 convolutions, which run ten times more MACs a second in int8 than depthwise ones."""

from collections.abc import Sequence

import keras
import numpy as np
from keras import layers

from hpe_tf.runtime.info import POSE_OUTPUTS, SIX_D, Output

ANGLE_GAIN = 10.0  # lets weights of the usual size give degrees


def convolution(x: keras.KerasTensor, width: int, stride: int = 1, kernel: int = 3) -> keras.KerasTensor:
    """A convolution and its BatchNorm, without activation."""
    x = layers.Conv2D(width, kernel, stride, "same", use_bias=False, kernel_initializer="he_normal")(x)
    return layers.BatchNormalization(momentum=0.9, epsilon=1e-5)(x)


def stage(x: keras.KerasTensor, width: int, depth: int) -> keras.KerasTensor:
    """Halve the resolution, then apply `depth` residual convolutions."""
    x = layers.ReLU()(convolution(x, width, stride=2))
    for _ in range(depth):
        x = layers.ReLU()(layers.Add()([x, convolution(x, width)]))
    return x


def edge_network(
    size: int = 96,
    widths: Sequence[int] = (16, 32, 80, 112, 128),
    depths: Sequence[int] = (0, 1, 3, 3, 0),
    hidden: int = 192,
    output: Output = "face",
) -> keras.Model:
    """Map (N, size, size, 3) raw pixels to one of the pose outputs of `ModelInfo`."""
    outputs = next(width for width, kind in POSE_OUTPUTS.items() if kind == output)
    image = keras.Input((size, size, 3), name="image")
    x = layers.Rescaling(1 / 128, -1)(image)
    for width, depth in zip(widths, depths, strict=True):
        x = stage(x, width, depth)
    x = layers.Dense(hidden, use_bias=False)(layers.Flatten()(x))
    x = layers.ReLU()(layers.BatchNormalization(momentum=0.9, epsilon=1e-5)(x))
    head = layers.Dense(
        outputs, kernel_initializer=keras.initializers.RandomNormal(0, 0.01), dtype="float32", name="head"
    )
    if output == "angles":
        return keras.Model(image, head(layers.Rescaling(ANGLE_GAIN)(x)), name="edge")
    network = keras.Model(image, head(x), name="edge")
    frontal = np.zeros(outputs, np.float32)
    frontal[SIX_D] = 1, 0, 0, 0, 1, 0
    head.bias.assign(frontal)
    return network
