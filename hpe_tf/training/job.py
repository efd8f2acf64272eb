"""What a recipe is turned into, and the parts of that which do not depend on the task."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hpe_tf.data.backgrounds import background_tiles
from hpe_tf.data.faces import Faces
from hpe_tf.errors import HpeError
from hpe_tf.runtime.info import ModelInfo
from hpe_tf.training.batches import Stream
from hpe_tf.training.recipe import BaseRecipe
from hpe_tf.training.trainer import Trainer


@dataclass(frozen=True)
class Job:
    trainer: Trainer
    streams: dict[str, Stream]
    info: ModelInfo
    validate: Callable[[], dict[str, float]] = dict
    fresh_streams: Callable[[int], dict[str, Stream]] = lambda step: {}
    """Given the step after each report, returns streams that are added or replaced from there on."""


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
            f"{faces.origin} has no pose labels, so it cannot be the {role}; unlabelled faces are the --target"
        )
    return faces
