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


class Schedule(keras.optimizers.schedules.LearningRateSchedule):
    """A linear warm-up, then a constant rate or a linear fall to zero."""

    def __init__(self, training: Training) -> None:
        self.training = training

    def __call__(self, step: Tensor) -> Tensor:
        step, training = ops.cast(step, "float32"), self.training
        warmth = ops.minimum((step + 1) / max(training.warmup, 1), 1.0)
        return training.learning_rate * warmth * (1 - step / training.steps if training.decay else 1.0)


def make_optimizer(training: Training, network: keras.Model) -> keras.Optimizer:
    rate, decay = Schedule(training), training.weight_decay or None
    if training.optimizer == "nesterov":
        optimizer = keras.optimizers.SGD(rate, momentum=0.9, nesterov=True, weight_decay=decay)
    else:
        optimizer = keras.optimizers.Adam(rate, beta_2=0.99, weight_decay=decay)
    optimizer.exclude_from_weight_decay([weight for weight in network.trainable_weights if len(weight.shape) < 2])
    return optimizer


def background_stream(recipe: BaseRecipe, size: int) -> Stream:
    folder = Path(recipe.backgrounds) if recipe.backgrounds else None
    tiles = background_tiles(recipe.background_tiles, size, folder, recipe.training.seed)
    return Stream({"image": tiles}, recipe.training.batch_size)


def describe(faces: Faces, labelled: bool) -> str:
    """Return a line for a model's `trained_on`. It names no path, since models get passed around."""
    name = "rendered by hpe_tf" if faces.kind == "renders" else f"from {faces.root.resolve().name}"
    return f"{len(faces):,} {'labelled' if labelled else 'unlabelled'} faces {name}"


def require_labels(faces: Faces, role: str) -> Faces:
    if faces.rotations is None:
        raise HpeError(
            f"{faces.root} has no pose labels, so it cannot be the {role}; unlabelled faces are the --target"
        )
    return faces
