import numpy as np
import pytest

from hpe_tf.data.renders import bundled_renders
from hpe_tf.errors import HpeError
from hpe_tf.geometry.euler import matrix_to_euler
from hpe_tf.nets.edge import edge_network
from hpe_tf.runtime.model_file import SHIPPED
from hpe_tf.training import pose
from hpe_tf.training.devices import use_devices
from hpe_tf.training.pose import pose_job
from hpe_tf.training.recipe import load_recipe


def job(recipe, **paths):
    recipe = load_recipe(recipe, **paths)
    with use_devices(recipe.training) as devices:
        return pose_job(recipe, devices)


@pytest.fixture(scope="module")
def faces():
    faces = bundled_renders()
    return faces.subset(np.flatnonzero(faces.visible > 0.9)[:40:4])


@pytest.fixture
def manifest(faces, tmp_path):
    numbers = np.hstack([matrix_to_euler(faces.rotations), faces.boxes])
    rows = [",".join(map(str, [faces.path(index), *row])) for index, row in enumerate(numbers)]
    (tmp_path / "faces.csv").write_text("\n".join(["path,yaw,pitch,roll,x0,y0,x1,y1", *rows]))
    return str(tmp_path / "faces.csv")


def test_a_network_claims_no_landmarks_that_it_cannot_learn(tiny_recipe, manifest):
    built = job(tiny_recipe, source=manifest, target="")
    assert (built.info.output, built.trainer.network.output_shape) == ("rotation", (None, 6))


def test_the_shipped_model_labels_landmarks_and_teaches(tiny_recipe, manifest, faces, tmp_path):
    (tmp_path / "taught.toml").write_text(f"extends = '{tiny_recipe}'\n[consistency]\nmethod = 'teacher'")
    built = job(tmp_path / "taught.toml", source=manifest, target=manifest, start="default", teacher="default")
    true_landmarks = (faces.landmarks - 88) / (176 / 2.4 * 1.95 / 2)
    for name in "source", "target":
        assert np.abs(built.streams[name].arrays["landmarks"] - true_landmarks).mean() < 0.03
    assert np.abs(built.streams["target"].arrays["rotation"] - faces.rotations).mean() < 0.05


def test_a_detector_is_no_start(tiny_recipe):
    with pytest.raises(HpeError, match="a face detector, not a pose model"):
        job(tiny_recipe, start=str(SHIPPED / "detector.keras"))


@pytest.mark.parametrize("weights", ["", "imagenet.safetensors"])
def test_only_batchnorm_that_has_been_trained_is_frozen(tiny_recipe, manifest, tmp_path, monkeypatch, weights):
    monkeypatch.setattr(pose, "imagenet_network", lambda *_: edge_network(24, (4,), (0,), 4, "angles"))
    text = f"extends = '{tiny_recipe}'\n[network]\nkind = 'resnet50'\nfreeze_batchnorm = true\nweights = '{weights}'"
    (tmp_path / "frozen.toml").write_text(text)
    built = job(tmp_path / "frozen.toml", changes=["training.average=0"], source=manifest, target="")
    assert ("saved_error" in built.validate()) == (not weights)
    network = built.trainer.network
    before = network.get_weights()
    network(np.random.default_rng(0).uniform(0, 255, (2, 24, 24, 3)), training=True)
    assert all(map(np.array_equal, before, network.get_weights())) == bool(weights)
