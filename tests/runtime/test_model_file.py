import zipfile

import numpy as np
import onnx
import pytest

from hpe_tf import Estimator, HpeError
from hpe_tf.runtime import model_file
from hpe_tf.runtime.info import METADATA_KEY, ModelInfo
from hpe_tf.runtime.model_file import load_model, resolve_model


def mean_colour_onnx(path, info):
    """Write a network whose three angles are the crop's mean red, green and blue."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 13]>
        mean (uint8[N, 8, 8, 3] image) => (float[N, 3] angles) {
            pixels = Cast<to=1>(image)
            angles = ReduceMean<axes=[1, 2], keepdims=0>(pixels)
        }""")
    onnx.helper.set_model_props(model, {METADATA_KEY: info.to_json().decode()} if info else {})
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("convention", ["aflw2000", "biwi+"])
def test_a_model_file_says_how_to_read_its_output(tmp_path, convention):
    info = ModelInfo(input_size=8, crop_margin=1, output="angles", convention=convention)
    estimator = Estimator(mean_colour_onnx(tmp_path / "a.onnx", info))
    poses = estimator.predict(np.full((40, 40, 3), (30, 20, 10), np.uint8), [[10, 10, 30, 30]] * 2)
    np.testing.assert_allclose(poses.euler(convention), [[30, 20, 10]] * 2)


def test_a_foreign_model_is_refused(tmp_path):
    zipfile.ZipFile(tmp_path / "a.keras", "w").close()
    for path in (mean_colour_onnx(tmp_path / "a.onnx", None), tmp_path / "a.keras"):
        with pytest.raises(HpeError, match="does not describe"):
            load_model(path)


@pytest.mark.parametrize("content", [b"", b"no model at all"])
@pytest.mark.parametrize("name", ["a.tflite", "a.onnx", "a.keras", "a.pt"])
def test_a_damaged_model_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(HpeError, match=name):
        load_model(tmp_path / name)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"input_size": 9}, "its description says"),
        ({"output": "face"}, "its description says"),
        ({"input_size": -8}, "description is damaged"),
        ({"crop_margin": 0}, "description is damaged"),
        ({"format_version": 99}, "upgrade"),
    ],
)
def test_a_description_that_does_not_fit_is_refused(tmp_path, change, message):
    info = ModelInfo(**{"input_size": 8, "crop_margin": 1, "output": "angles"} | change)
    with pytest.raises(HpeError, match=message):
        load_model(mean_colour_onnx(tmp_path / "a.onnx", info))


def test_an_oversized_model_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "MAX_MODEL_BYTES", 5000)
    (tmp_path / "a.tflite").write_bytes(bytes(5001))
    with zipfile.ZipFile(tmp_path / "a.keras", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.weights.h5", bytes(5001))
    for name in ("a.tflite", "a.keras"):
        with pytest.raises(HpeError, match="limited to"):
            load_model(tmp_path / name)


def test_a_keras_file_with_python_code_is_refused(tmp_path):
    import keras

    image = keras.Input((8, 8, 3))
    keras.Model(image, keras.layers.Lambda(lambda x: x[:, 0, 0], (3,))(image)).save(tmp_path / "a.keras")
    with zipfile.ZipFile(tmp_path / "a.keras", "a") as archive:
        archive.writestr(METADATA_KEY, ModelInfo(input_size=8, crop_margin=1, output="angles").to_json())
    with pytest.raises(HpeError, match="Lambda"):
        load_model(tmp_path / "a.keras")


def test_a_run_folder_means_its_export_if_it_has_one(tmp_path):
    with pytest.raises(HpeError, match="holds no"):
        resolve_model(tmp_path)
    for name, verb in ("recipe.toml", "train"), ("adapt.json", "adapt"):
        (tmp_path / name).touch()
        with pytest.raises(HpeError, match=f"unfinished.* same hpe {verb} command"):
            resolve_model(tmp_path)
    for name in ("model.keras", "model.tflite"):
        (tmp_path / name).touch()
        assert resolve_model(tmp_path) == tmp_path / name
