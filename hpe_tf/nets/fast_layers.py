"""Stand-ins for Keras layers that have the same weights and answers, and train faster."""

import itertools
from typing import Any

import keras
from keras import layers, ops


class Convolution(layers.Conv2D):
    """A Conv2D that takes over the BatchNorm after it whenever that uses its running statistics.

    Scaling the kernel costs next to nothing, while scaling the activations, and summing them for the scale's gradient,
    costs several passes over memory.
    """

    norm: "BatchNorm | None" = None

    def absorb(self, norm: "BatchNorm") -> None:
        object.__setattr__(self, "norm", norm)  # untracked, so that the weights keep their order
        norm.absorbed = True

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        if self.norm is None or (training and self.norm.trainable):
            return super().call(inputs)
        gain = self.norm.gamma * ops.rsqrt(self.norm.moving_variance + self.norm.epsilon)
        shift = self.norm.beta - self.norm.moving_mean * gain
        outputs = self.convolution_op(inputs, ops.cast(ops.cast(self.kernel, "float32") * gain, inputs.dtype))
        return outputs + ops.cast(shift, inputs.dtype)


class Stem(Convolution):
    """A stride-2 convolution of RGB as a stride-1 one of 2×2 patches. Matrix units need more than three channels."""

    def convolution_op(self, inputs: Any, kernel: Any) -> Any:
        side, size = kernel.shape[0], inputs.shape[1]
        count = self.compute_output_shape(inputs.shape)[1]
        before = max(2 * (count - 1) + side - size, 0) // 2 if self.padding == "same" else 0
        after = 2 * (count - 1) + side + side % 2 - size - before
        inputs = ops.pad(inputs, [(0, 0), (before, after), (before, after), (0, 1)])
        kernel = ops.pad(ops.transpose(kernel, (3, 0, 1, 2)), [(0, 0), (0, side % 2), (0, side % 2), (0, 1)])
        return ops.conv(_patches(inputs), ops.transpose(_patches(kernel), (1, 2, 3, 0)))


def _patches(images: Any) -> Any:
    half, channels = images.shape[1] // 2, images.shape[3]
    rows = ops.reshape(images, (-1, half, 2, half, 2 * channels))
    return ops.reshape(ops.transpose(rows, (0, 1, 3, 2, 4)), (-1, half, half, 4 * channels))


class BatchNorm(layers.BatchNormalization):
    """Steps aside when a `Convolution` has done its work. With `fused`, it trains in one TensorFlow kernel."""

    absorbed = fused = False

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        if not (training and self.trainable):
            return inputs if self.absorbed else super().call(inputs)
        if not self.fused or self.synchronized:
            return super().call(inputs, training)
        import tensorflow as tf

        outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(inputs, self.gamma, self.beta, epsilon=self.epsilon)
        # The kernel reports the unbiased variance, and Keras tracks the biased one.
        count = ops.cast(ops.prod(ops.shape(inputs)[:3]), "float32")
        for moving, value in (self.moving_mean, mean), (self.moving_variance, variance * (count - 1) / count):
            moving.assign(moving * self.momentum + value * (1 - self.momentum))
        return outputs


class MaxPooling(layers.MaxPooling2D):
    """3×3 pooling of stride 2 that remembers each winner, where XLA would search again and scatter."""

    def call(self, inputs: Any) -> Any:
        return _max_pool(inputs)


@keras.ops.custom_gradient
def _max_pool(inputs: Any) -> Any:
    size, channels = inputs.shape[1], inputs.shape[3]
    count = (size - 1) // 2
    places = list(itertools.product(range(3), repeat=2))
    windows = [inputs[:, y : y + 2 * count - 1 : 2, x : x + 2 * count - 1 : 2] for y, x in places]
    best, winner = windows[0], ops.zeros_like(windows[0], "int8")
    for place, window in enumerate(windows[1:], 1):
        winner, best = ops.where(window > best, ops.cast(place, "int8"), winner), ops.maximum(window, best)

    def backward(*arguments: Any, upstream: Any = None) -> Any:
        upstream = arguments[0] if upstream is None else upstream
        border = [(0, 0), (1, 1), (1, 1), (0, 0)]
        gradients, winners = (ops.pad(values, border)[:, :, None, :, None] for values in (upstream, winner))
        # A pixel is at place 0 or 1 of one window along each axis, and may also be at place 2 of the window before.
        parity, total = ops.arange(2, dtype="int8"), 0
        for y, x in itertools.product(range(2), repeat=2):
            row, column = parity[:, None, None, None] + 2 * y, parity[:, None] + 2 * x
            place = ops.where(ops.maximum(row, column) < 3, 3 * row + column, -1)
            near = slice(None), slice(1 - y, count + 2 - y), slice(None), slice(1 - x, count + 2 - x)
            total += ops.where(winners[near] == place, gradients[near], 0)
        return ops.reshape(total, (-1, 2 * count + 2, 2 * count + 2, channels))[:, :size, :size]

    return best, backward
