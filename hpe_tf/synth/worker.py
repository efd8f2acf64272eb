"""What a worker process does: render one batch of a data set to files."""

import time
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from hpe_tf.data.renders import LABEL_TYPE, RenderSettings
from hpe_tf.geometry.boxes import box_around
from hpe_tf.synth.renderer import Shot, render_shots, shared_renderer
from hpe_tf.synth.subject import random_subject
from hpe_tf.synth.view import random_view

PHASES = ("start", "subjects", "draw", "wait", "write")
SUBJECT_STREAM, VIEW_STREAM = 0, 1


@dataclass(frozen=True)
class Batch:
    labels: np.ndarray
    """Rows of `LABEL_TYPE`."""
    seconds: np.ndarray
    """Spent in each of `PHASES`."""
    device: str


def image_name(index: int) -> str:
    return f"images/{index // 1000:03d}/{index:06d}.png"


def plan_shots(settings: RenderSettings, indices: range) -> list[Shot]:
    """Every subject and view has a random stream of its own, so nothing depends on who renders what."""
    subjects = {
        number: random_subject(np.random.default_rng([settings.seed, SUBJECT_STREAM, number]))
        for number in {index // settings.views for index in indices}
    }
    shots = []
    for index in indices:
        subject = subjects[index // settings.views]
        shots.append((subject, random_view(subject, np.random.default_rng([settings.seed, VIEW_STREAM, index]))))
    return shots


def render_batch(folder: Path, settings: RenderSettings, indices: range) -> Batch:
    times = [time.perf_counter()]
    renderer = shared_renderer(settings.size)
    times.append(time.perf_counter())
    shots = plan_shots(settings, indices)
    times.append(time.perf_counter())
    images, visible, waited = render_shots(shots, settings.size)
    times += [time.perf_counter() - waited, time.perf_counter()]
    for index, image in zip(indices, images, strict=True):
        path = folder / image_name(index)
        path.parent.mkdir(parents=True, exist_ok=True)
        # With no level given, OpenCV uses its quickest PNG settings.
        path.write_bytes(cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGBA2BGRA))[1].tobytes())
    times.append(time.perf_counter())
    labels = np.empty(len(shots), LABEL_TYPE)
    labels["files"], labels["visible"] = [image_name(index) for index in indices], visible
    labels["rotations"] = [view.rotation for _, view in shots]
    labels["landmarks"] = [view.landmarks * settings.size for _, view in shots]
    labels["boxes"] = box_around(labels["landmarks"])
    return Batch(labels, np.diff(times), renderer.gl.info["GL_RENDERER"])
