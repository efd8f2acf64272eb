"""The face detector's objective."""

import keras
import numpy as np
from keras import ops

from hpe_tf.data.cache import Crops
from hpe_tf.geometry.boxes import centre_and_side
from hpe_tf.runtime.detector import CELL, CELL_VALUES, LARGEST_FACE, cell_boxes, to_cells
from hpe_tf.training.backend import Tensor
from hpe_tf.training.randomness import Random
from hpe_tf.training.scenes import (
    CROP_SIZES,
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


def clearly_seen(crops: Crops) -> np.ndarray:
    """Return (N,) shares that are one for an uncovered face. A clear profile shows only half of its landmarks."""
    return np.minimum(crops.get("visible", np.ones(len(crops["image"]), np.float32)) * 2, 1)
