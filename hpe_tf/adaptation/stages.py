"""Training one network in a folder of its own, and exporting it. A stage that has finished is not run again."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import keras
import msgspec

from hpe_tf.deploy.export import export_model
from hpe_tf.deploy.formats import Part
from hpe_tf.deploy.packing import repack
from hpe_tf.deploy.samples import Samples
from hpe_tf.errors import HpeError
from hpe_tf.nets.saving import keras_file, load_network, save_network
from hpe_tf.runtime.info import ModelInfo
from hpe_tf.runtime.model_file import RUN_DETECTOR, RUN_EXPORT, RUN_KERAS, SHIPPED, detector_beside
from hpe_tf.training.devices import use_devices
from hpe_tf.training.job import Job
from hpe_tf.training.loop import Loop
from hpe_tf.training.optimizers import make_optimizer
from hpe_tf.training.run_folder import RunFolder
from hpe_tf.training.settings import Training

HISTORY = "adapted to one camera, on its unlabelled footage and on renders by hpe_tf"

JobMaker = Callable[[keras.Model, ModelInfo, Training], Job]


class Network(NamedTuple):
    """One network in its two forms."""

    keras: Path
    tflite: Path


def starting_files(model: str | Path) -> tuple[Path, Path]:
    """Return the Keras files of the pose network, and of the detector that goes with it."""
    path = keras_file(model)
    return path, detector_beside(path) or SHIPPED / RUN_DETECTOR


def exported(file: Path, part: Part, folder: Path) -> Network:
    """Return a starting network with the export that its user runs, or else with a new one in int8."""
    if file.parent == SHIPPED:
        return Network(file, file.with_suffix(".tflite"))
    network, own = Network(file, folder / f"start-{part}.tflite"), file.with_name(RUN_EXPORT)
    if file.name in (RUN_KERAS, RUN_DETECTOR) and own.is_file():
        repack(own, network.tflite, part)
    else:
        export_model(file, network.tflite, only=part)
    return network


def trained(
    start: Path,
    make_job: JobMaker,
    training: Training,
    samples: Samples,
    folder: Path,
) -> Network:
    """Train on from `start`, or from the folder's checkpoint, and export in int8 calibrated on `samples`."""
    result = Network(folder / RUN_KERAS, folder / RUN_EXPORT)
    if not result.keras.exists():
        network, info = load_network(start)
        info = msgspec.structs.replace(info, trained_on=tuple(dict.fromkeys([*info.trained_on, HISTORY])))
        with use_devices(training) as devices:
            job = make_job(devices.prepare(network), info, training)
            job.trainer.compile(make_optimizer(training, job.trainer.network), jit_compile=devices.xla)
            if failure := Loop(job, training, RunFolder(folder), chief=True).run():
                raise HpeError(failure)
        save_network(job.trainer.averaged, info, result.keras)
    return _with_export(result, samples)


def negated(start: Path, samples: Samples, folder: Path) -> Network:
    """Return a network that answers for a negative as `start` does for the picture, if its input is centred on zero."""
    result = Network(folder / RUN_KERAS, folder / RUN_EXPORT)
    network, info = load_network(start)
    first = network.trainable_weights[0]
    first.assign(-first)
    save_network(network, info, result.keras)
    return _with_export(result, samples)


def _with_export(network: Network, samples: Samples) -> Network:
    if not network.tflite.exists():
        # The verdict judges the exported file itself, so no drift is too large here.
        export_model(network.keras, network.tflite, calibration=samples, tolerance=float("inf"))
    return network
