"""One picture of a subject: its pose, camera and light, and the labels that follow from them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from hpe_tf.geometry.boxes import box_around, centre_and_side
from hpe_tf.geometry.euler import euler_to_matrix
from hpe_tf.synth.light import Light, random_light
from hpe_tf.synth.subject import Subject

ZERO_POSE_PITCH = 1.9
"""The pitch of the model, in degrees upwards, when its label is zero. It makes labels agree with AFLW2000's."""
ZERO_POSE = euler_to_matrix(np.array([0, ZERO_POSE_PITCH, 0]))
WINDOW = 2.4
"""The side of an image, in longer sides of the landmark box at its centre."""
DISTANCES = (6.0, 30.0)  # decimetres
UNIFORM_LIMITS = np.array([100, 60, 45])
NECK_LIMITS = np.array([55, 30, 22])
POSE_KINDS = {"uniform": 0.485, "photograph": 0.485, "back": 0.03}
NECK_PIVOT = np.array([0, -0.75, -0.55])
FLIP = np.diag([1.0, -1.0, -1.0])  # between y up, z to the viewer and the camera frame


@dataclass(frozen=True)
class View:
    rotation: np.ndarray
    """(3, 3) the label, head to camera."""
    head: np.ndarray
    """(4, 4) from the model frame to the scene, where y is up and the camera is at z = `distance`, looking at 0."""
    shoulders: np.ndarray
    distance: float
    centre: np.ndarray
    """(2,) of the image, as x / z and y / z in the camera frame."""
    span: float
    """The side of the image in the same units."""
    landmarks: np.ndarray
    """(68, 2) from 0 to 1 across and down the image."""
    depths: np.ndarray
    """(68,) along the optical axis."""
    light: Light


def random_angles(rng: Generator) -> np.ndarray:
    """Return yaw, pitch and roll in degrees, for `on_neck`."""
    kind = rng.choice(list(POSE_KINDS), p=list(POSE_KINDS.values()))
    if kind == "uniform":
        return rng.uniform(-UNIFORM_LIMITS, UNIFORM_LIMITS)
    if kind == "back":
        yaw = rng.uniform(120, 180) * rng.choice([-1, 1])
    else:
        yaw = rng.normal(0, 22) if rng.random() < 0.4 else rng.uniform(-95, 95)
    return np.clip([yaw, *rng.normal(0, [17, 12])], [-180, -60, -45], [180, 60, 45])


def on_neck(angles: np.ndarray) -> np.ndarray:
    """Turn, then nod, then tilt, as a head does. Unlike reported angles, these stay distinct in profile."""
    turn, nod, tilt = euler_to_matrix(np.diag(angles))
    return turn @ nod @ tilt


def random_view(subject: Subject, rng: Generator, angles: np.ndarray | None = None) -> View:
    angles = random_angles(rng) if angles is None else angles
    model_to_camera = on_neck(angles)
    rotation = model_to_camera @ ZERO_POSE.T
    lag = np.clip(rng.normal(-angles * rng.uniform(0, 0.8, 3), [12, 6, 5]), -NECK_LIMITS, NECK_LIMITS)
    head, shoulders = np.eye(4), np.eye(4)
    head[:3, :3] = FLIP @ model_to_camera @ FLIP
    shoulders[:3, :3] = FLIP @ model_to_camera @ on_neck(lag) @ FLIP
    shoulders[:3, 3] = (head - shoulders)[:3, :3] @ NECK_PIVOT

    # The head stays on the optical axis, so the label needs no correction for the viewing ray. Only the window moves.
    distance = float(np.exp(rng.uniform(*np.log(DISTANCES))))
    in_camera = subject.landmarks @ (model_to_camera @ FLIP).T + [0, 0, distance]
    projected = in_camera[:, :2] / in_camera[:, 2:]
    centre, side = centre_and_side(box_around(projected))
    span = WINDOW * float(side)
    landmarks = (projected - centre) / span + 0.5
    light = random_light(subject.brightness, rng)
    return View(rotation, head, shoulders, distance, centre, span, landmarks, in_camera[:, 2], light)
