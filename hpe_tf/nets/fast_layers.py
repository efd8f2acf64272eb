"""Stand-ins for Keras layers that have the same weights and answers, and train faster."""

import itertools
import math
from typing import Any

import keras
from keras import layers, ops

STEM_GROUP = 4  # outputs for each patch, which then has 64 channels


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
        kernel = ops.cast(ops.cast(self.kernel, "float32") * gain, inputs.dtype)
        return self.convolution_op(inputs, kernel, ops.cast(shift, inputs.dtype))

    def convolution_op(self, inputs: Any, kernel: Any, bias: Any = None) -> Any:
        outputs = super().convolution_op(inputs, kernel)
        return outputs if bias is None else outputs + bias


class Stem(Convolution):
    """A stride-2 convolution of RGB as a stride-1 one of patches, since matrix units need many channels.

    A patch is two rows high, and wide enough to give a group of neighbouring outputs at once.
    """

    def convolution_op(self, inputs: Any, kernel: Any, bias: Any = None) -> Any:
        side, size = kernel.shape[0], inputs.shape[1]
        count = self.compute_output_shape(inputs.shape)[1]
        group = math.gcd(count, STEM_GROUP)
        width = 2 * group
        rows, columns = side + side % 2, width * (1 + math.ceil((side - 2) / width))
        before = max(2 * (count - 1) + side - size, 0) // 2 if self.padding == "same" else 0
        below, beside = (2 * count + reach - size - before for reach in (rows - 2, columns - width))
        inputs = ops.pad(inputs, [(0, 0), (before, below), (before, beside), (0, 1)])
        kernel = ops.transpose(kernel, (3, 0, 1, 2))
        shifted = [
            ops.pad(kernel, [(0, 0), (0, rows - side), (shift, columns - side - shift), (0, 1)])
            for shift in range(0, width, 2)
        ]
        kernel = ops.transpose(_patches(ops.concatenate(shifted), width), (1, 2, 3, 0))
        outputs = ops.conv(_patches(inputs, width), kernel)
        if bias is not None:  # before the reshape, or XLA would not fuse it into the convolution
            outputs += ops.tile(bias, [group])
        return ops.reshape(outputs, (-1, count, count, self.filters))


def _patches(images: Any, width: int) -> Any:
    rows, columns, run = images.shape[1] // 2, images.shape[2] // width, width * images.shape[3]
    images = ops.transpose(ops.reshape(images, (-1, rows, 2, columns, run)), (0, 1, 3, 2, 4))
    return ops.reshape(images, (-1, rows, columns, 2 * run))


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


class ReLU(layers.ReLU):
    """Takes its gradient from its output, so that XLA can fuse it into a convolution and never store the input."""

    def call(self, inputs: Any) -> Any:
        return _relu(inputs)


@keras.ops.custom_gradient
def _relu(inputs: Any) -> Any:
    outputs = ops.maximum(inputs, 0)

    def backward(*arguments: Any, upstream: Any = None) -> Any:
        # Not `outputs > 0`, which XLA may rewrite as a test of the inputs.
        return ops.where(outputs != 0, arguments[0] if upstream is None else upstream, 0)

    return outputs, backward


class MaxPooling(layers.MaxPooling2D):
    """3×3 pooling of stride 2 that remembers each winner, where XLA would search again and scatter.

    It follows `ZeroPadding2D(1)` of an even size, and undoes that so that the padded copy is never made.
    """

    def call(self, inputs: Any) -> Any:
        return _max_pool(inputs[:, 1:-1, 1:-1])


@keras.ops.custom_gradient
def _max_pool(inputs: Any) -> Any:
    size, count, channels = inputs.shape[1], inputs.shape[1] // 2, inputs.shape[3]
    padded = ops.pad(inputs, [(0, 0), (1, 0), (1, 0), (0, 0)])
    windows = [padded[:, y : y + size - 1 : 2, x : x + size - 1 : 2] for y, x in itertools.product(range(3), repeat=2)]
    best, winner = windows[0], ops.zeros_like(windows[0], "int8")
    for place, window in enumerate(windows[1:], 1):
        winner, best = ops.where(window > best, ops.cast(place, "int8"), winner), ops.maximum(window, best)

    def backward(*arguments: Any, upstream: Any = None) -> Any:
        upstream = arguments[0] if upstream is None else upstream
        gradients, winners = (ops.pad(values, [(0, 0), (0, 1), (0, 1), (0, 0)]) for values in (upstream, winner))

        def phase(odd_row: int, odd_column: int) -> Any:
            """Along each axis, an even pixel is in the middle of a window. An odd one ends it and starts the next."""
            total = 0
            for y, x in itertools.product(range(odd_row + 1), range(odd_column + 1)):
                place = 3 * (1 + odd_row - 2 * y) + 1 + odd_column - 2 * x
                near = slice(None), slice(y, count + y), slice(x, count + x)
                total += ops.where(winners[near] == place, gradients[near], 0)
            return total

        rows = [ops.concatenate([phase(odd_row, 0), phase(odd_row, 1)], axis=-1) for odd_row in (0, 1)]
        return ops.reshape(ops.stack(rows, axis=2), (-1, size, size, channels))

    return best, backward
