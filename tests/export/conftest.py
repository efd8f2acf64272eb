"""Models and images on which the web page and the C++ program are compared with Python."""

import os
import platform
from pathlib import Path

import cv2
import msgspec
import numpy as np
import pytest

from hpe_tf import Estimator
from hpe_tf.data.renders import bundled_renders
from hpe_tf.deploy.flatbuffer import pack, set_metadata, unpack
from hpe_tf.deploy.packing import packed
from hpe_tf.geometry.euler import euler_to_matrix
from hpe_tf.geometry.rotations import geodesic
from hpe_tf.runtime.images import read_image
from hpe_tf.runtime.info import METADATA_KEY
from hpe_tf.runtime.model_file import load_model, resolve_model

EXPORT = Path(__file__).parents[2] / "export"


@pytest.fixture(scope="session")
def export():
    return EXPORT


@pytest.fixture(scope="session")
def require():
    """Skip a test on a machine that lacks a tool. In CI it fails instead."""

    def require(present, reason):
        if not present:
            (pytest.fail if "CI" in os.environ else pytest.skip)(reason)

    return require


@pytest.fixture(scope="session")
def scene():
    return read_image(EXPORT / "vectors/scene.png")


@pytest.fixture(scope="session")
def pictures(scene):
    """Small faces and large, one cut by the edge, above a megapixel at odd sizes, a crowd, and none."""
    renders = bundled_renders()
    heads = np.array([read_image(renders.root / name) for name in renders.files[:240:10]])
    crowd = np.vstack([np.hstack(row) for row in np.split(heads, 4)])
    sizes = [cv2.resize(scene, size, interpolation=cv2.INTER_AREA) for size in ((201, 133), (1501, 1003))]
    return [scene, *sizes, scene[130:, 110:].copy(), crowd, scene[:100, 350:400].copy(), scene[:5, :5].copy()]


@pytest.fixture(scope="session")
def x86():
    if platform.machine().lower() not in ("x86_64", "amd64"):
        pytest.skip("the contract's resize is OpenCV's on x86, and it rounds differently here")


@pytest.fixture(scope="session")
def agrees(x86):
    """Check (N, 3) angles, (N,) scores and (N, 4) boxes against Python's."""

    def agrees(rgb, angles, scores, boxes=None, model="default", min_face=None):
        expected = Estimator(model, min_face=min_face).predict(rgb)
        assert len(angles) == len(expected)
        degrees = geodesic(euler_to_matrix(np.reshape(angles, (-1, 3))), expected.rotation)
        same = degrees < 0.1
        # Float rounding can tip a box onto the next step of the crop's grid. It is rare, but a crowd may show it once.
        assert (~same).sum() <= (len(same) > 10) and (degrees < 2).all(), degrees
        np.testing.assert_allclose(scores[same], expected.scores[same], atol=0.01)
        if boxes is not None:
            np.testing.assert_allclose(boxes[same], expected.boxes[same], atol=0.1)
        return len(expected)

    return agrees


def edited(name, edit, **info):
    """Return a shipped model with `edit` applied to its last layer's weights and to its biases."""
    model = unpack(resolve_model(name).read_bytes())
    graph = model.subgraphs[0]
    for tensor in (graph.tensors[index] for index in graph.operators[-1].inputs[1:]):
        buffer = model.buffers[tensor.buffer]
        values = edit(np.frombuffer(bytes(buffer.data), np.float32).reshape(tensor.shape))
        buffer.data, tensor.shape = np.frombuffer(values.tobytes(), np.uint8), values.shape
    output = graph.tensors[graph.outputs[0]]
    output.shape = [*output.shape[:-1], len(values)]
    set_metadata(model, METADATA_KEY, msgspec.structs.replace(load_model(name).info, **info).to_json())
    return packed(pack(model), ".tflite")


@pytest.fixture(scope="session")
def own_models(tmp_path_factory):
    """Users' models: one for each other kind of output, and one that carries a detector with other boxes."""
    detector = edited("detector", lambda values: values + np.float32(0.2) * (values.ndim == 1))
    models = {
        "rotation": edited("default", lambda values: values[:6], output="rotation", crop_margin=1.5),
        "angles": edited("default", lambda values: 40 * values[:3], output="angles"),
        "biwi": edited("default", lambda values: 40 * values[:3], output="angles", convention="biwi+"),
        "adapted": packed(resolve_model("default").read_bytes(), ".tflite", detector),
    }
    folder = tmp_path_factory.mktemp("models")
    for name, content in models.items():
        (folder / f"{name}.tflite").write_bytes(content)
    return {name: folder / f"{name}.tflite" for name in models}
