"""The face detector: the pose network's plain convolutions, without its dense layers, so that it takes any size."""

from collections.abc import Sequence

import keras
import numpy as np
from keras import layers

from hpe_tf.nets.edge import stage
from hpe_tf.runtime.detector import CELL_VALUES, CELLS_PER_SIDE

INITIAL_LOGIT = -4.0  # few cells hold a face


def detector_network(widths: Sequence[int] = (16, 32, 48, 96), depths: Sequence[int] = (0, 0, 1, 3)) -> keras.Model:
    """Map (N, H, W, 3) raw pixels to the (N, H / 16, W / 16, 20) maps that `runtime.detector.to_cells` reads."""
    image = keras.Input((None, None, 3), name="image")
    x = layers.Rescaling(1 / 128, -1)(image)
    for width, depth in zip(widths, depths, strict=True):
        x = stage(x, width, depth)
    bias = np.zeros((CELLS_PER_SIDE**2, CELL_VALUES), np.float32)
    bias[:, 0] = INITIAL_LOGIT
    head = layers.Conv2D(
        bias.size, 1, kernel_initializer=keras.initializers.RandomNormal(0, 0.01), dtype="float32", name="head"
    )
    network = keras.Model(image, head(x), name="detector")
    head.bias.assign(bias.ravel())
    return network
