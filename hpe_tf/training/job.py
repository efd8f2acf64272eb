"""What a recipe is turned into, and the parts of that which do not depend on the task."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import keras
from keras import ops

from hpe_tf.data.backgrounds import background_tiles
from hpe_tf.data.faces import Faces
from hpe_tf.errors import HpeError
from hpe_tf.runtime.info import ModelInfo
from hpe_tf.training.backend import Tensor
from hpe_tf.training.batches import Stream
from hpe_tf.training.recipe import BaseRecipe
from hpe_tf.training.settings import Training
from hpe_tf.training.trainer import Trainer


@dataclass(frozen=True)
class Job:
    trainer: Trainer
    streams: dict[str, Stream]
    info: ModelInfo
    validate: Callable[[], dict[str, float]] = dict
    fresh_streams: Callable[[int], dict[str, Stream]] = lambda step: {}
    """Given the step after each report, returns streams that are added or replaced from there on."""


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


def background_stream(recipe: BaseRecipe, size: int) -> Stream:
    folder = Path(recipe.backgrounds) if recipe.backgrounds else None
    tiles = background_tiles(recipe.background_tiles, size, folder, recipe.training.seed)
    return Stream({"image": tiles}, recipe.training.batch_size)


def describe(faces: Faces, labelled: bool) -> str:
    """Return a line for a model's `trained_on`. It names no path, since models get passed around."""
    name = "rendered by hpe_tf" if faces.kind == "renders" else f"from {faces.name}"
    return f"{len(faces):,} {'labelled' if labelled else 'unlabelled'} faces {name}"


def require_labels(faces: Faces, role: str) -> Faces:
    if faces.rotations is None:
        raise HpeError(
            f"{faces.root} has no pose labels, so it cannot be the {role}; unlabelled faces are the --target"
        )
    return faces
