"""Running a recipe to its end, from wherever it last stopped."""

import contextlib
import dataclasses
import logging
from pathlib import Path

import keras

from hpe_tf.errors import HpeError
from hpe_tf.nets.saving import save_network
from hpe_tf.training.detector import detector_job
from hpe_tf.training.devices import Devices, use_devices
from hpe_tf.training.job import Job
from hpe_tf.training.loop import Loop
from hpe_tf.training.optimizers import make_optimizer
from hpe_tf.training.pose import pose_job
from hpe_tf.training.recipe import PoseRecipe, Recipe
from hpe_tf.training.run_folder import RunFolder

log = logging.getLogger(__name__)


def train(recipe: Recipe, path: str | Path, distribute: bool = False) -> Path:
    """Train into the run folder `path`, resuming if it holds this recipe's checkpoint. Return the model's path."""
    folder = RunFolder(Path(path))
    folder.check(recipe)
    if folder.model.exists():
        log.info("this run has already finished")
        return folder.model
    with contextlib.ExitStack() as claimed:
        with use_devices(recipe.training, distribute) as devices:
            if devices.chief:
                claimed.enter_context(folder.claim())
            job = build(recipe, devices)
            if devices.chief:
                folder.describe(
                    recipe, dataclasses.asdict(devices), {name: len(rows) for name, rows in job.streams.items()}
                )
            loop = Loop(job, recipe.training, folder, devices.chief)
            failure = loop.run()
        # Outside the devices' scope, where building a model would wait for the other workers.
        if devices.chief and loop.saved_step:
            save_network(job.trainer.averaged, job.info, folder.last_good if failure else folder.model)
    if failure:
        kept = f"step {loop.saved_step} is kept, also as {folder.last_good}" if loop.saved_step else "nothing was saved"
        raise HpeError(f"{failure}; {kept}")
    return folder.model


def build(recipe: Recipe, devices: Devices) -> Job:
    """Load the recipe's data, and build and compile its trainer."""
    keras.utils.set_random_seed(recipe.training.seed)
    job = pose_job(recipe, devices) if isinstance(recipe, PoseRecipe) else detector_job(recipe, devices)
    job.trainer.compile(make_optimizer(recipe.training, job.trainer.network), jit_compile=devices.xla)
    return job
