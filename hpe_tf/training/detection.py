"""Training the face detector: its objective, and turning its recipe into a job."""

import cv2
import keras
import numpy as np
from keras import ops

from hpe_tf.data.cache import Crops, load_crops
from hpe_tf.data.readers import read_faces
from hpe_tf.errors import HpeError
from hpe_tf.geometry.boxes import centre_and_side
from hpe_tf.nets.detector import detector_network
from hpe_tf.nets.saving import load_network
from hpe_tf.runtime.detector import CELL, CELL_VALUES, LARGEST_FACE, cell_boxes, to_cells
from hpe_tf.runtime.info import ModelInfo
from hpe_tf.training.backend import Tensor
from hpe_tf.training.batches import Stream
from hpe_tf.training.devices import Devices
from hpe_tf.training.job import Job, background_stream, describe
from hpe_tf.training.labelling import label_crops
from hpe_tf.training.randomness import Random
from hpe_tf.training.recipe import DetectorRecipe
from hpe_tf.training.scenes import (
    CROP_MARGIN,
    CROP_SIZES,
    CROPS_PER_SCENE,
    SCENE,
    TILES_PER_SIDE,
    Scenes,
    cell_centres,
    compose,
)
from hpe_tf.training.settings import Augmentation
from hpe_tf.training.trainer import Batch, Trainer

CENTRE_RADIUS = 0.17  # of a face's side; the cells within it are the face's, and those within twice that are free
MIN_RADIUS = 0.75 * CELL  # reaches the nearest cell from anywhere
MIN_SEEN = 0.55
TOO_LARGE = 1.4 * LARGEST_FACE  # from here on a face is background: it is found at a coarser level
FACE_WEIGHT, BOX_WEIGHT = 3.0, 2.0
GRADIENT_LIMIT = 20.0


class DetectionModel(Trainer):
    """Trains a detector on scenes made from "backgrounds", and streams named "<source or target> <full or half>"."""

    def __init__(self, network: keras.Model, augmentation: Augmentation, average: float = 0.0, seed: int = 0) -> None:
        super().__init__(network, ("score", "box", "recall", "false_cells"), average, seed)
        self.augmentation = augmentation

    def scenes(self, batch: Batch, random: Random) -> Scenes:
        faces = {}
        for size in CROP_SIZES:
            streams = [batch[name] for name in sorted(batch) if name.endswith(size)]
            faces[size] = {key: ops.concatenate([stream[key] for stream in streams]) for key in streams[0]}
        return compose(faces, batch["backgrounds"]["image"], random, self.augmentation)

    def objective(self, batch: Batch, random: Random) -> dict[str, Tensor]:
        scenes = self.scenes(batch, random)
        return detection_terms(to_cells(self.network(scenes.images, training=True), ops), scenes)

    def gradient_limit(self, batch: Batch) -> float:
        return GRADIENT_LIMIT


def detection_terms(cells: Tensor, scenes: Scenes) -> dict[str, Tensor]:
    """Return the losses per scene of (N, rows, columns, CELL_VALUES) cells, and how many faces and others they flag.

    Every face weighs the same, however many cells it has. A face that is mostly hidden, or a little too large, is
    neither asked for nor held against the network.
    """
    count = cells.shape[1]
    line = cell_centres(count)
    centres = ops.stack([ops.tile(line, count), ops.repeat(line, count)], axis=-1)
    values = ops.reshape(cells, (-1, count * count, CELL_VALUES))
    middle, side = centre_and_side(scenes.boxes, ops)
    radius = ops.maximum(CENTRE_RADIUS * side, MIN_RADIUS)
    distance = ops.sqrt(ops.sum(ops.square(middle[:, :, None] - centres), axis=-1)) / radius[..., None]  # (N, F, cells)
    tolerated = scenes.present * ops.cast(side < TOO_LARGE, "float32")
    wanted = scenes.present * ops.cast(ops.logical_and(side <= LARGEST_FACE, scenes.seen >= MIN_SEEN), "float32")
    own = wanted[..., None] * ops.cast(distance <= 1, "float32")
    shares = own / ops.maximum(ops.sum(own, axis=-1, keepdims=True), 1.0)
    background = 1 - ops.max(tolerated[..., None] * ops.cast(distance <= 2, "float32"), axis=1)

    # The focal loss of Lin et al., with an exponent of two.
    logit = values[..., 0]
    missed = ops.square(ops.sigmoid(-logit)) * ops.softplus(-logit) * ops.sum(shares, axis=1)
    invented = ops.square(ops.sigmoid(logit)) * ops.softplus(logit) * background
    score = ops.mean(ops.sum(FACE_WEIGHT * missed + invented, axis=1))

    # The free cells may fire too, and their boxes are merged with the others.
    near = wanted[..., None] * ops.maximum(2 - distance, 0.0)
    near /= ops.maximum(ops.sum(near, axis=-1, keepdims=True), 1.0)
    errors = ops.abs(cell_boxes(ops.clip(values, -4.0, 4.0), centres, ops)[:, None] - scenes.boxes[:, :, None])
    box = ops.mean(ops.sum(ops.sum(near * ops.sum(errors, axis=-1), axis=-1) / side, axis=1))

    fired = ops.cast(logit > 0, "float32")
    return {
        "loss": score + BOX_WEIGHT * box,
        "score": score,
        "box": box,
        "recall": ops.sum(ops.max(own * fired[:, None], axis=-1)) / ops.maximum(ops.sum(wanted), 1.0),
        "false_cells": ops.mean(ops.sum(fired * background, axis=1)),
    }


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


def clearly_seen(crops: Crops) -> np.ndarray:
    """Return (N,) shares that are one for an uncovered face. A clear profile shows only half of its landmarks."""
    return np.minimum(crops.get("visible", np.ones(len(crops["image"]), np.float32)) * 2, 1)


def _network(recipe: DetectorRecipe) -> tuple[keras.Model, list[str]]:
    """Return the network to train, and what it has been trained on."""
    if not recipe.start:
        return detector_network(), []
    network, info = load_network(recipe.start)
    if info.output != "detections":
        raise HpeError(f"{recipe.start} is a pose model, so a detector cannot start from it")
    return network, list(info.trained_on)
