"""A trained network's best answers for unlabelled faces, for a smaller network to learn from."""

import keras
import numpy as np
from keras import ops
from tqdm import trange

from hpe_tf.data.cache import Crops
from hpe_tf.geometry.euler import euler_to_matrix
from hpe_tf.geometry.rotations import nearest_rotation
from hpe_tf.training.augment import plain_view
from hpe_tf.training.backend import Tensor, compiled
from hpe_tf.training.consistency import view_of_landmarks
from hpe_tf.training.losses import Answer
from hpe_tf.training.views import View

BATCH = 256
VIEWS = [(scale, angle, flip) for scale, angle in ((1, 0), (0.95, 6), (1.05, -6)) for flip in (0, 1)]


def label_crops(network: keras.Model, crops: np.ndarray, margin: float, context: float) -> Crops:
    """Return the "rotation" and, if predicted, "landmarks" of each crop, averaged over several views.

    `margin` is the network's, and the crops span `context` times that.
    """

    @compiled
    def answer(images: Tensor, view: View) -> tuple[Tensor, Tensor, View]:
        output = network(plain_view(images, view, network.input_shape[1]), training=False)
        found = Answer.from_output(output).to_crop(view)
        rotation = euler_to_matrix(found.pose, "biwi+", ops) if found.has_angles else found.pose
        return (
            rotation,
            found.landmarks,
            view if found.landmarks is None else view_of_landmarks(found.landmarks, margin, context),
        )

    size = min(BATCH, len(crops))
    ones = np.ones(size, np.float32)
    rotations, landmarks = [], []
    for start in trange(0, len(crops), size, desc="labelling", unit_scale=size, unit="face", delay=2, disable=None):
        images = ops.convert_to_tensor(crops.take(np.arange(start, start + size), axis=0, mode="clip"))
        *_, around = answer(images, View.upright(np.zeros((size, 2), np.float32), ones / context))
        answers = [
            answer(images, View(around.centre, around.reach * scale, ones * angle, ones * flip))
            for scale, angle, flip in VIEWS
        ]
        rotations.append(nearest_rotation(np.mean([found[0] for found in answers], axis=0)))
        if answers[0][1] is not None:
            landmarks.append(np.mean([found[1] for found in answers], axis=0))
    labels = {"rotation": rotations, "landmarks": landmarks}
    return {name: np.concatenate(parts)[: len(crops)] for name, parts in labels.items() if parts}
