"""Turning a detector's recipe into a job."""

import cv2
import keras
import numpy as np

from hpe_tf.data.cache import Crops, load_crops
from hpe_tf.data.readers import read_faces
from hpe_tf.errors import HpeError
from hpe_tf.nets.detector import detector_network
from hpe_tf.nets.saving import load_network
from hpe_tf.runtime.info import ModelInfo
from hpe_tf.training.batches import Stream
from hpe_tf.training.detection import DetectionModel, clearly_seen
from hpe_tf.training.devices import Devices
from hpe_tf.training.job import Job, background_stream, describe
from hpe_tf.training.labelling import label_crops
from hpe_tf.training.recipe import DetectorRecipe
from hpe_tf.training.scenes import (
    CROP_MARGIN,
    CROP_SIZES,
    CROPS_PER_SCENE,
    SCENE,
    TILES_PER_SIDE,
)


def detector_job(recipe: DetectorRecipe, devices: Devices) -> Job:
    training = recipe.training
    if bool(recipe.target) != bool(recipe.teacher):
        raise HpeError("a detector learns from a --target only with a teacher, a pose model that finds its landmarks")
    if recipe.target and training.batch_size % 2:
        raise HpeError(f"half of the scenes show the target, so the batch size cannot be {training.batch_size}")
    network, history = _network(recipe)
    source = read_faces(recipe.source)
    if source.landmarks is None:
        raise HpeError(f"{source.root} has no landmarks, so it cannot be a detector's source; use renders")
    faces = {"source": load_crops(source, CROP_SIZES["full"], CROP_MARGIN)}
    history.append(describe(source, labelled=True))
    if recipe.target:
        teacher, taught = load_network(recipe.teacher)
        if taught.output != "face":
            raise HpeError(f"{recipe.teacher} predicts no landmarks, so it cannot teach a detector")
        target = read_faces(recipe.target)
        images = load_crops(target, CROP_SIZES["full"], CROP_MARGIN)["image"]
        labels = label_crops(teacher, images, taught.crop_margin, CROP_MARGIN / taught.crop_margin)
        faces["target"] = {"image": images} | labels
        history += [describe(target, labelled=False), *taught.trained_on]
    tiles = background_stream(recipe, SCENE // TILES_PER_SIDE)
    streams = {"backgrounds": Stream(tiles.arrays, tiles.count * TILES_PER_SIDE**2)}
    for role, crops in faces.items():
        streams |= face_streams(role, crops, training.batch_size // len(faces))
    trained_on = tuple(dict.fromkeys([*history, *recipe.credits]))
    return Job(
        DetectionModel(devices.prepare(network), recipe.augmentation, training.average, training.seed),
        streams,
        ModelInfo(input_size=SCENE, crop_margin=1.0, output="detections", trained_on=trained_on),
    )


def face_streams(role: str, crops: Crops, scenes: int) -> dict[str, Stream]:
    """Return the streams that fill `scenes` scenes a step with the "source" or "target" crops."""
    count = len(crops["image"])
    labels = {
        "landmarks": crops["landmarks"],
        "visible": clearly_seen(crops),
        "real": np.full(count, role == "target", np.float32),
    }
    half = np.empty((count, CROP_SIZES["half"], CROP_SIZES["half"], 4), np.uint8)
    for full, out in zip(np.asarray(crops["image"]), half, strict=True):
        cv2.resize(full, out.shape[:2], out, interpolation=cv2.INTER_AREA)
    return {
        f"{role} {size}": Stream({"image": images} | labels, scenes * CROPS_PER_SCENE[size])
        for size, images in (("full", crops["image"]), ("half", half))
    }


def _network(recipe: DetectorRecipe) -> tuple[keras.Model, list[str]]:
    """Return the network to train, and what it has been trained on."""
    if not recipe.start:
        return detector_network(), []
    network, info = load_network(recipe.start)
    if info.output != "detections":
        raise HpeError(f"{recipe.start} is a pose model, so a detector cannot start from it")
    return network, list(info.trained_on)
