"""The optimizers that a recipe can name, and their learning rate."""

import keras
from keras import ops

from hpe_tf.training.backend import Tensor
from hpe_tf.training.settings import Training


class Schedule(keras.optimizers.schedules.LearningRateSchedule):
    """A linear warm-up, then a constant rate, a linear fall to zero, or tenfold drops."""

    def __init__(self, training: Training) -> None:
        self.training = training

    def __call__(self, step: Tensor) -> Tensor:
        training = self.training
        drops = ops.cast(step // training.drop_every, "float32") if training.drop_every else 0.0
        step = ops.cast(step, "float32")
        warmth = ops.minimum((step + 1) / max(training.warmup, 1), 1.0)
        return training.learning_rate * warmth * 0.1**drops * (1 - step / training.steps if training.decay else 1.0)


class _Penalised(keras.optimizers.Optimizer):
    """Adds the kernels' weight decay to their gradients, where momentum carries it on. Keras's own bypasses that."""

    penalty = 0.0

    def update_step(self, gradient: Tensor, variable: keras.Variable, learning_rate: Tensor) -> None:
        if self.penalty and len(variable.shape) > 1:
            gradient += self.penalty * ops.convert_to_tensor(variable)
        super().update_step(gradient, variable, learning_rate)


class NesterovL2(_Penalised, keras.optimizers.SGD):
    pass


class AdamL2(_Penalised, keras.optimizers.Adam):
    pass


def make_optimizer(training: Training, network: keras.Model) -> keras.Optimizer:
    rate = Schedule(training)
    if training.optimizer == "adamw":
        optimizer = keras.optimizers.Adam(rate, beta_2=0.99, weight_decay=training.weight_decay or None)
        optimizer.exclude_from_weight_decay([weight for weight in network.trainable_weights if len(weight.shape) < 2])
    else:
        optimizer = AdamL2(rate, epsilon=1e-8) if training.optimizer == "adam" else NesterovL2(rate, 0.9, nesterov=True)
        optimizer.penalty = training.weight_decay
    return optimizer
