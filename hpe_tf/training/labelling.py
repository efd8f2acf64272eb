"""A trained network's best answers for unlabelled faces, for a network to learn from."""

import keras
import numpy as np
from keras import ops
from tqdm import trange

from hpe_tf.data.cache import Crops
from hpe_tf.geometry.euler import euler_to_matrix
from hpe_tf.geometry.rotations import geodesic, nearest_rotation
from hpe_tf.training.augment import plain_view
from hpe_tf.training.backend import Tensor, compiled
from hpe_tf.training.consistency import view_of_landmarks
from hpe_tf.training.losses import Answer
from hpe_tf.training.views import View

BATCH = 256
VIEWS = [(scale, angle, flip) for scale, angle in ((1, 0), (0.95, 6), (1.05, -6)) for flip in (0, 1)]


class Labeller:
    """Averages a network's answers for several views. Crops span `context` times the network's `margin`."""

    def __init__(self, network: keras.Model, margin: float, context: float) -> None:
        self.network, self.margin, self.context = network, margin, context
        self._answer = compiled(self._look)

    def __call__(self, crops: np.ndarray) -> Crops:
        """Return each crop's "rotation", and the "scatter" of the views about it in degrees.

        A network that predicts them also gives "landmarks", and the "logit" of the face score.
        """
        size = min(BATCH, len(crops))
        starts = trange(0, len(crops), size, desc="labelling", unit_scale=size, delay=5, leave=False, disable=None)
        parts = [self._label(crops.take(np.arange(start, start + size), axis=0, mode="clip")) for start in starts]
        return {name: np.concatenate([part[name] for part in parts])[: len(crops)] for name in parts[0]}

    def _label(self, crops: np.ndarray) -> Crops:
        images, ones = ops.convert_to_tensor(crops), np.ones(len(crops), np.float32)
        _, around = self._answer(images, View.upright(np.zeros((len(crops), 2), np.float32), ones / self.context))
        answers = [
            self._answer(images, View(around.centre, around.reach * scale, ones * angle, ones * flip))[0]
            for scale, angle, flip in VIEWS
        ]
        rotations, landmarks, logits = zip(*answers, strict=True)
        rotation = nearest_rotation(np.mean(rotations, axis=0))
        labels = {"rotation": rotation, "scatter": geodesic(np.array(rotations), rotation).mean(axis=0)}
        if landmarks[0] is not None:
            labels |= {"landmarks": np.mean(landmarks, axis=0), "logit": np.mean(logits, axis=0)}
        return labels

    def _look(self, images: Tensor, view: View) -> tuple[Answer, View]:
        """Return the answer in the crop's frame, and the view that its landmarks ask for."""
        output = self.network(plain_view(images, view, self.network.input_shape[1]), training=False)
        found = Answer.from_output(output).to_crop(view)
        if found.has_angles:
            found = Answer(euler_to_matrix(found.pose, "biwi+", ops))
        return found, view if found.landmarks is None else view_of_landmarks(found.landmarks, self.margin, self.context)


def label_crops(network: keras.Model, crops: np.ndarray, margin: float, context: float) -> Crops:
    """Return the "rotation" and, if predicted, "landmarks" that a `Labeller` gives."""
    labels = Labeller(network, margin, context)(crops)
    return {name: labels[name] for name in ("rotation", "landmarks") if name in labels}
