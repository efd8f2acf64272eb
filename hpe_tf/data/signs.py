"""Settling the signs and the Euler order of labels whose data set does not state them."""

import itertools
import logging
from dataclasses import replace

import numpy as np

from hpe_tf.data.faces import Faces
from hpe_tf.errors import HpeError
from hpe_tf.geometry.euler import ANGLE_NAMES, FACTORS, compose
from hpe_tf.geometry.rotations import geodesic, nearest_rotation

MIN_FACES, CHECKED_FACES = 20, 3000
MAX_ERROR = 20
"""Degrees within which three quarters of the labels must agree with the second opinion."""
MIN_LEAD = 3
"""Standard errors by which the best reading must beat each of the others."""
SAME_LABELS = 0.5
"""Readings whose rotations are this many degrees apart on average need not be told apart."""

log = logging.getLogger(__name__)


def settle_convention(faces: Faces, rows: np.ndarray, reference: np.ndarray, witness: str) -> Faces:
    """Try `faces.angles` with all 48 signs and orders, and take the reading that clearly fits best, or refuse.

    `reference` holds a second opinion on `rows` as (K, 3, 3) rotations, or NaN. `witness` says whose it is.
    """
    assert faces.angles is not None
    known = np.isfinite(reference[:, 0, 0])
    angles, reference = faces.angles[rows[known]], reference[known]
    problem = f"{faces.root}: {faces.kind} does not state its signs and Euler order, and {witness} cannot settle them"
    if len(angles) < MIN_FACES:
        raise HpeError(f"{problem}: that takes {MIN_FACES} faces, found {len(angles)}")
    orders = ["".join(order) for order in itertools.permutations("xyz")]
    readings = list(itertools.product(orders, itertools.product((1, -1), repeat=3)))
    labels = np.array([compose(angles * signs, order) for order, signs in readings])
    # Every source has its own idea of a level head, which must not decide between readings.
    zero_poses = nearest_rotation((labels.mT @ reference).sum(axis=1))
    errors = np.minimum(geodesic(labels @ zero_poses[:, None], reference), 2 * MAX_ERROR)
    best = int(errors.mean(axis=1).argmin())
    if (error := np.quantile(geodesic(labels[best], reference), 0.75)) > MAX_ERROR:
        raise HpeError(f"{problem}: in the best reading, a quarter of the labels are over {error:.0f}° off")
    for rival in np.flatnonzero(geodesic(labels, labels[best]).mean(axis=1) > SAME_LABELS):
        if not clearly_positive(errors[rival] - errors[best]):
            raise HpeError(f"{problem}: {_spell(*readings[best])} and {_spell(*readings[rival])} fit about as well")
    order, signs = readings[best]
    log.info("%s's labels mean %s, going by %s", faces.kind, _spell(order, signs), witness)
    angles = faces.angles * signs
    return replace(faces, angles=angles, order=order, rotations=compose(angles, order).astype(np.float32))


def clearly_positive(values: np.ndarray) -> bool:
    """Say whether the mean of (N,) values is above zero by more than chance."""
    return bool(values.mean() > MIN_LEAD * values.std() / np.sqrt(len(values)))


def _spell(order: str, signs: tuple[int, ...]) -> str:
    text = " ".join(FACTORS[axis] for axis in order)
    for name, sign in zip(ANGLE_NAMES, signs, strict=True):
        text = text.replace(name, f"-{name}") if sign < 0 else text
    return text.replace("--", "")
