"""Glasses, and things held near the face: a microphone or a hand."""

import numpy as np
from numpy.random import Generator

from hpe_tf.synth.mesh import Material, Mesh, prop, vertices
from hpe_tf.synth.person import Person
from hpe_tf.synth.surfaces import grid, join, tube, unit

EYES, NOSE_BRIDGE, EARS, MOUTH = slice(36, 48), 27, [0, 16], 62  # landmarks
FINGERS = ((-0.3, 0.62), (-0.1, 0.8), (0.1, 0.86), (0.3, 0.78))  # place across the palm, and length


def glasses(person: Person, rng: Generator) -> list[Mesh]:
    """Return a frame, from round to square, and clear or dark lenses."""
    uniform, landmarks = rng.uniform, person.landmarks
    dark = rng.random() < 0.35
    level, front = landmarks[EYES, 1].mean() - uniform(0, 0.06), landmarks[NOSE_BRIDGE, 2] + uniform(0.05, 0.1)
    half_width, half_height = uniform(0.235, 0.285), uniform(0.12, 0.22) + 0.04 * dark
    thickness, roundness, gap = uniform(0.007, 0.028), uniform(0.45, 1), uniform(0.06, 0.09)
    turn = np.linspace(0, 2 * np.pi, 19)
    x, y = (np.sign(wave) * np.abs(wave) ** roundness for wave in (np.cos(turn), np.sin(turn)))
    x, y = gap + half_width * (1 + x), half_height * y
    ring = np.column_stack([x, level + y, front - 0.28 * x**2 + 0.12 * y])
    temple = np.abs(landmarks[EARS, 0]).max() + 0.03
    bends = [[temple, level + 0.07, front - 0.3], [temple + 0.03, level + 0.07, -0.25], [temple, level - 0.15, -0.55]]
    arm = np.vstack([ring[1], bends])
    bridge = np.array([[-gap - 0.02, 0.05, 0], [0, 0.08, 0.01], [gap + 0.02, 0.05, 0]]) + np.array([0, level, front])
    sides = np.array([[-1, 1, 1], [1, 1, 1]])
    frame = join([tube(path, thickness, 4) for path in (bridge, *(ring * sides[:, None]), *(arm * sides[:, None]))])
    frame_colour = 0.6 * rng.random() ** 4 * uniform(0.5, 1, 3) + 0.004

    disc = np.stack([ring, np.broadcast_to(ring.mean(0), ring.shape)])
    points, triangles = join([grid(disc * side) for side in sides])
    normals = unit(points * [0.5, 1, 1] - [0, level, front - 1])
    if dark:
        tint, glass = uniform(0.004, 0.03, 3), Material(specular=0.5, shininess=90, opacity=uniform(0.6, 1))
    else:
        tint, glass = np.full(3, 0.3), Material(specular=4, shininess=90, opacity=uniform(0.04, 0.14))
    return [
        prop(frame, frame_colour, Material(specular=0.4, shininess=40)),
        Mesh(vertices(points, normals, tint), triangles, glass, shadow=triangles if dark else None),
    ]


def microphone(person: Person, rng: Generator) -> Mesh:
    tip = person.landmarks[MOUTH] + rng.normal([0, -0.2, 0.35], [0.2, 0.15, 0.1])
    axis = unit(rng.normal([0, -1, 0.7], 0.45))
    along = np.array([0, 0.04, 0.14, 0.28, 0.42, 0.52, 0.56, 2.2, 2.21])
    radii = np.array([0.01, 0.13, 0.22, 0.26, 0.22, 0.15, 0.14, 0.1, 0.01]) * rng.uniform(0.7, 1.2)
    surface = tube(tip + along[:, None] * axis, radii, sides=10)
    head = np.repeat(along < 0.55, 10)[:, None]
    colour = np.where(head, 0.01 + 0.4 * rng.random() ** 3, 0.015)
    return prop(surface, colour, Material(texture="felt", specular=0.15, shininess=25))


def hand(person: Person, rng: Generator) -> Mesh:
    """A forearm, palm and fingers, raised to the chin or a cheek with the palm towards it."""
    bearing = rng.uniform(-1.5, 1.5)
    inward = -np.array([np.sin(bearing), 0, np.cos(bearing)])
    knuckles = np.array([0, rng.uniform(-1.3, -0.65), 0.1]) - inward * rng.uniform(0.85, 1.05)
    up = unit(rng.normal([0, 1, 0], 0.4))
    up = unit(up - inward * (up @ inward))
    across = np.cross(up, inward)
    curl, spread = rng.uniform(0.05, 1.2), rng.uniform(0, 0.6)

    def finger(start: np.ndarray, heading: np.ndarray, length: float) -> np.ndarray:
        bends = curl * rng.uniform(0.7, 1.3) * np.array([0.3, 1, 1.6, 1.8])[:, None]
        steps = (np.cos(bends) * heading + np.sin(bends) * inward) * np.array([0.45, 0.3, 0.2, 0.06])[:, None] * length
        return start + np.vstack([np.zeros(3), steps.cumsum(0)])

    wrist, radii = knuckles - 0.85 * up, np.array([0.13, 0.125, 0.105, 0.095, 0.08, 0.01])
    digits = [(knuckles + place * across, unit(up + spread * place * across), length) for place, length in FINGERS]
    digits.append((knuckles - 0.45 * up + 0.45 * across, unit(up + across), 0.6))
    paths = [np.vstack([wrist + 0.5 * across * ((digit[0] - wrist) @ across), finger(*digit)]) for digit in digits]
    elbow = unit(-up - inward * rng.uniform(0, 0.5))
    forearm = tube(wrist + np.array([-0.7, -0.3, 0.1, 1, 2.6])[:, None] * elbow, np.array([0.1, 0.24, 0.26, 0.33, 0.4]))
    surface = join([forearm, *(tube(path, radii) for path in paths)])
    return prop(surface, person.skin_colour * [1, 0.95, 0.93], Material(texture="felt", specular=0.06, shininess=15))
