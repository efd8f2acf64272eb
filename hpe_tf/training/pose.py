"""Turning a pose recipe into a job."""

import logging
from pathlib import Path

import keras
import msgspec
import numpy as np

from hpe_tf.data.cache import Crops, load_crops
from hpe_tf.data.readers import read_faces
from hpe_tf.errors import HpeError
from hpe_tf.evaluation.metrics import mean_errors
from hpe_tf.geometry.rotations import geodesic
from hpe_tf.nets.edge import edge_network
from hpe_tf.nets.imagenet import imagenet_network
from hpe_tf.nets.saving import load_network
from hpe_tf.runtime.decode import decode_rotations
from hpe_tf.runtime.info import POSE_OUTPUTS, ModelInfo, Output
from hpe_tf.training.batches import Stream
from hpe_tf.training.consistency import ConsistencyModel
from hpe_tf.training.devices import Devices
from hpe_tf.training.divergence import SAVED_ERROR
from hpe_tf.training.job import Job, background_stream, describe, require_labels
from hpe_tf.training.labelling import label_crops
from hpe_tf.training.recipe import Network, PoseRecipe

CHECKED_FACES = 128

log = logging.getLogger(__name__)


def pose_job(recipe: PoseRecipe, devices: Devices) -> Job:
    training = recipe.training
    _check_target(recipe)
    source = require_labels(read_faces(recipe.source), "source")
    target = read_faces(recipe.target) if recipe.target else None
    has_landmarks = source.landmarks is not None
    network, info = _load_pose_network(recipe.start) if recipe.start else _new_network(recipe.network, has_landmarks)
    size, margin = round(info.input_size * recipe.context), info.crop_margin * recipe.context
    labelled = load_crops(source, size, margin)
    if info.output == "face" and not has_landmarks:  # left without a loss, they would drift and spoil the boxes
        labelled["landmarks"] = label_crops(network, labelled["image"], info.crop_margin, recipe.context)["landmarks"]
    streams = {
        "source": Stream(labelled, training.batch_size),
        "backgrounds": background_stream(recipe, info.input_size),
    }
    history = [*info.trained_on, describe(source, labelled=True)]
    if target is not None:
        crops = {"image": load_crops(target, size, margin)["image"]}
        history.append(describe(target, labelled=False))
        if recipe.teacher:
            teacher, taught = _load_pose_network(recipe.teacher)
            crops |= label_crops(teacher, crops["image"], taught.crop_margin, margin / taught.crop_margin)
            history += taught.trained_on
        streams["target"] = Stream(crops, training.batch_size, recipe.consistency.start)
    trainer = ConsistencyModel(
        devices.prepare(network),
        recipe.consistency,
        recipe.augmentation,
        recipe.loss,
        margin=info.crop_margin,
        context=recipe.context,
        average=training.average,
        seed=training.seed,
    )
    info = msgspec.structs.replace(info, trained_on=tuple(dict.fromkeys([*history, *recipe.credits])))
    checked = load_crops(source.subset(slice(CHECKED_FACES)), info.input_size, info.crop_margin)
    validation = None
    if recipe.validation:
        faces = require_labels(read_faces(recipe.validation), "validation set")
        validation = load_crops(faces, info.input_size, info.crop_margin)

    # Otherwise the loss is that of the saved model, and a swing of plain SGD would only be mistaken for a fault.
    saved_differs = training.average or any(norm.trainable for norm in _batchnorms(network))

    def validate() -> dict[str, float]:
        scores = {}
        if saved_differs:
            angles = geodesic(predict_crops(trainer.averaged, checked, info), checked["rotation"])
            scores[SAVED_ERROR] = float(np.median(angles))
        if validation is not None:
            errors = mean_errors(predict_crops(trainer.averaged, validation, info), validation["rotation"])
            scores |= {"mae": errors.mae, "geodesic": errors.geodesic}
        return scores

    return Job(trainer, streams, info, validate)


def _check_target(recipe: PoseRecipe) -> None:
    consistency, steps = recipe.consistency, recipe.training.steps
    if recipe.teacher and not (recipe.target and consistency.method == "teacher"):
        raise HpeError('a teacher needs a --target to label, and consistency.method = "teacher"')
    if recipe.target and consistency.start >= steps:
        raise HpeError(f"the target would join at step {consistency.start} of {steps}; lower consistency.start")


def _load_pose_network(model: str) -> tuple[keras.Model, ModelInfo]:
    network, info = load_network(model)
    if info.output == "detections":
        raise HpeError(f"{model} is a face detector, not a pose model")
    return network, info


def _new_network(settings: Network, landmarks: bool) -> tuple[keras.Model, ModelInfo]:
    origin = []
    if settings.kind == "edge":
        wanted: Output = "angles" if settings.angles else "face" if landmarks else "rotation"
        network = edge_network(settings.size, settings.widths, settings.depths, settings.hidden, wanted)
    else:
        network = imagenet_network(settings.kind, settings.size, settings.weights)
        if settings.weights:
            origin.append(f"started from {Path(settings.weights).name}")
        else:
            log.warning("%s starts from random weights; set network.weights to start from ImageNet's", settings.kind)
    if origin and settings.freeze_batchnorm:
        for norm in _batchnorms(network):
            norm.trainable = False
    output = POSE_OUTPUTS[network.output_shape[-1]]
    return network, ModelInfo(
        input_size=settings.size,
        crop_margin=settings.margin,
        output=output,
        convention="biwi+" if output == "angles" else "aflw2000",
        trained_on=tuple(origin),
    )


def _batchnorms(network: keras.Model) -> list[keras.Layer]:
    return [layer for layer in network._flatten_layers() if isinstance(layer, keras.layers.BatchNormalization)]


def predict_crops(network: keras.Model, crops: Crops, info: ModelInfo) -> np.ndarray:
    """Return (N, 3, 3) rotations. Unlike `predict`, a plain call involves no other device or worker."""
    images = crops["image"]
    batches = (
        np.float32(images[start : start + CHECKED_FACES, ..., :3]) for start in range(0, len(images), CHECKED_FACES)
    )
    return decode_rotations(np.concatenate([network(batch, training=False) for batch in batches]), info)
