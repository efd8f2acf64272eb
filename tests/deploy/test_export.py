import json
import os
import shutil
import subprocess
import sys

import cv2
import keras
import numpy as np
import onnx
import pytest
from ai_edge_litert.interpreter import Interpreter
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from hpe_tf import Estimator
from hpe_tf.cli.main import app
from hpe_tf.deploy import samples, tflite
from hpe_tf.deploy.bench import bench
from hpe_tf.deploy.export import export_model, write_export
from hpe_tf.deploy.packing import attach_detector, repack
from hpe_tf.deploy.runtimes import Runtime
from hpe_tf.deploy.samples import Samples
from hpe_tf.errors import HpeError
from hpe_tf.nets.detector import detector_network
from hpe_tf.nets.edge import edge_network
from hpe_tf.nets.saving import save_network
from hpe_tf.nets.variants import for_training
from hpe_tf.runtime.info import SCORE, ModelInfo
from hpe_tf.runtime.model_file import SHIPPED, load_model

INFO = ModelInfo(input_size=16, crop_margin=1.3, output="face", trained_on=("nothing",))
DETECTOR = ModelInfo(input_size=192, crop_margin=1, output="detections")
IMAGES = np.random.default_rng(0).integers(0, 256, (32, 16, 16, 3), np.uint8)


@pytest.fixture(scope="module")
def network():
    keras.utils.set_random_seed(0)
    network = edge_network(16, (16, 32), (0, 1), 32)
    kernel, bias = network.get_layer("head").get_weights()
    bias[SCORE] = 40  # an int8 output with room for this would move in steps of 9°
    network.get_layer("head").set_weights([3 * kernel, bias])
    return network


@pytest.fixture(scope="module")
def run(network, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    save_network(network, INFO, folder / "model.keras")
    return folder


@pytest.fixture(scope="module")
def adapted(run, tmp_path_factory):
    folder = shutil.copytree(run, tmp_path_factory.mktemp("adapted") / "run")
    save_network(detector_network((16, 16, 16, 16), (0, 0, 0, 1)), DETECTOR, folder / "detector.keras")
    Samples(IMAGES, [np.full((height, 90, 3), 7, np.uint8) for height in (50, 70)]).save(folder)
    return folder


@pytest.fixture(scope="module")
def exports(network, tmp_path_factory):
    folder, mixed = tmp_path_factory.mktemp("exports"), for_training(network, "mixed_float16")
    names = [(precision, suffix) for precision in ("fp32", "fp16", "int8") for suffix in ("tflite", "onnx")]
    return {(p, suffix): write_export(mixed, INFO, folder / f"{p}.{suffix}", p, IMAGES) for p, suffix in names}


@pytest.fixture
def few_samples(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("HPE_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))
    monkeypatch.setattr(samples, "COUNT", 20)


def hpe(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def base_install(folder, *arguments):
    """Run the command where neither it nor its children can import what the extras bring."""
    hidden = "tensorflow", "keras", "onnx", "matplotlib", "joblib", "scipy", "filelock"
    (folder / "sitecustomize.py").write_text(f"import sys; sys.modules.update(dict.fromkeys({hidden}))")
    environment = os.environ | {"PYTHONPATH": str(folder)}
    return subprocess.run([sys.executable, "-m", "hpe_tf", *arguments], capture_output=True, env=environment)


def degrees_between(a, b):
    def rotation(output):
        return Rotation.align_vectors(output[:6].reshape(2, 3), np.eye(3)[:2], weights=[np.inf, 1])[0]

    return np.degrees([(rotation(x) * rotation(y).inv()).magnitude() for x, y in zip(a, b, strict=True)])


@pytest.mark.parametrize("suffix", ["tflite", "onnx"])
@pytest.mark.parametrize(("precision", "limit"), [("fp32", 0.001), ("fp16", 0.05), ("int8", 1)])
def test_exports_describe_themselves_and_agree_with_keras(network, exports, precision, limit, suffix):
    exported = exports[precision, suffix]
    model, images = load_model(exported.path), IMAGES[: exported.checked]
    drift = degrees_between(model(images), np.array(network(images.astype(np.float32))))
    assert (model.info, exported.size) == (INFO, exported.path.stat().st_size)
    assert drift.mean() < limit
    assert (exported.drift, exported.worst_drift) == pytest.approx((drift.mean(), drift.max()), abs=1e-3)


@pytest.mark.parametrize("suffix", ["tflite", "onnx"])
def test_lower_precision_makes_smaller_files(exports, suffix):
    assert exports["int8", suffix].size < 0.7 * exports["fp32", suffix].size
    assert exports["fp16", suffix].size < 0.7 * exports["fp32", suffix].size


@pytest.mark.parametrize("suffix", ["tflite", "onnx"])
def test_int8_output_is_not_quantised(exports, suffix):
    assert len(np.unique(load_model(exports["int8", suffix].path)(IMAGES))) > 1000


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
def test_other_programs_can_run_the_files(exports, precision):
    expected = load_model(exports["fp32", "tflite"].path)(IMAGES[:1])
    runner = Interpreter(str(exports[precision, "tflite"].path)).get_signature_runner()
    assert runner.get_input_details()["image"]["quantization"] == (1, 0)
    np.testing.assert_allclose(runner(image=IMAGES[:1])["output"], expected, atol=0.05)
    opencv = cv2.dnn.readNetFromONNX(str(exports[precision, "onnx"].path))
    opencv.setInput(IMAGES[:1])
    np.testing.assert_allclose(opencv.forward(), expected, atol=0.05)


def test_int8_onnx_weights_cannot_overflow_without_vnni(exports):
    # AVX2 adds pairs of uint8 × int8 products in 16 bits.
    tensors = map(onnx.numpy_helper.to_array, onnx.load(exports["int8", "onnx"].path).graph.initializer)
    assert 0 < 2 * 255 * max(int(np.abs(tensor).max()) for tensor in tensors if tensor.dtype == np.int8) < 2**15


def test_a_base_install_benches_them_and_all_of_each_is_on_xnnpack(exports, tmp_path):
    paths = [str(exported.path) for (p, suffix), exported in exports.items() if suffix == "tflite" or p == "int8"]
    rows = json.loads(base_install(tmp_path, "bench", *paths, "--seconds", "0", "--json").stdout)["models"]
    assert [row["model"] for row in rows] == paths
    assert [row["off_delegate"] for row in rows] == [{}, {}, {}, None]
    assert {row["macs"] for row in rows} == {8 * 8 * 16 * 27 + 4 * 4 * 32 * 9 * (16 + 32) + 512 * 32 + 32 * 143}


@pytest.mark.parametrize("suffix", ["tflite", "onnx"])
def test_dim_calibration_images_do_not_change_what_a_pixel_means(tmp_path, suffix):
    # The first layer only picks pixels out, so that no later range hides the input's.
    image = keras.Input((16, 16, 3))
    corner = keras.layers.Flatten()(keras.layers.MaxPooling2D(16)(image))
    network = keras.Model(image, keras.layers.Dense(3, kernel_initializer=keras.initializers.Identity(0.25))(corner))
    info = ModelInfo(input_size=16, crop_margin=1, output="angles")
    path = write_export(network, info, tmp_path / f"dim.{suffix}", "int8", IMAGES // 8).path
    bright = np.full((1, 16, 16, 3), (240, 120, 40), np.uint8)
    np.testing.assert_allclose(load_model(path)(bright), [[60, 30, 10]], atol=0.01)


def test_a_wrong_export_fails_and_keeps_the_old_file(network, exports, tmp_path, monkeypatch):
    monkeypatch.setattr(tflite, "convert", lambda *_: exports["int8", "tflite"].path.read_bytes())
    path = tmp_path / "model.tflite"
    path.write_text("old")
    with pytest.raises(HpeError, match=r"not written: in fp32 it drifts from Keras by 0\.\d+°"):
        write_export(network, INFO, path, "fp32", IMAGES)
    assert [(file, file.read_text()) for file in tmp_path.iterdir()] == [(path, "old")]


def test_a_diverged_network_is_refused(tmp_path):
    network = edge_network(16, (16,), (0,), 8)
    network.get_layer("head").bias.assign(np.full(SCORE + 1, np.nan))
    with pytest.raises(HpeError, match="NaN"):
        write_export(network, INFO, tmp_path / "model.tflite", "int8", IMAGES)


def test_the_command_exports_a_run_folder(run, tmp_path, few_samples):
    result = hpe("export", run, "--format", "c", "-o", tmp_path / "m.h")
    assert result.stdout.startswith(f"{tmp_path / 'm.h'}: int8, 0.0"), result.exception
    assert "#define HPE_M_INPUT_WIDTH 16\n" in (tmp_path / "m.h").read_text()


def test_a_run_folder_is_timed_as_its_int8_export(run, exports, few_samples):
    results = bench([run], [Runtime("litert"), Runtime("opencv")], seconds=0)
    sizes = [exports["int8", suffix].size for suffix in ("tflite", "onnx")]
    assert [result.bytes for result in results] == pytest.approx(sizes, rel=0.02)
    assert [file.name for file in run.iterdir()] == ["model.keras"]


def test_a_base_install_repacks_and_names_the_extra_for_more(exports, tmp_path):
    assert base_install(tmp_path, "export", exports["int8", "tflite"].path, "-o", tmp_path / "a.h").returncode == 0
    assert b"[train] extra" in base_install(tmp_path, "export", "default", "-o", tmp_path / "a.onnx").stderr


def test_a_c_array_refuses_fp16(exports, tmp_path):
    with pytest.raises(HpeError, match="cannot read fp16"):
        repack(exports["fp16", "tflite"].path, tmp_path / "a.h")
    assert not list(tmp_path.iterdir())


def test_calibration_uses_the_users_faces_and_some_renders(tmp_path, few_samples):
    for index in range(20):
        cv2.imwrite(tmp_path / f"{index}.png", np.full((24, 24, 3), (3, 2, 1), np.uint8))
    own = (np.array(samples.sample_inputs(INFO, tmp_path))[:, 8, 8] == (1, 2, 3)).all(axis=1)
    assert (own.sum(), len(own)) == (15, 20)


@pytest.mark.parametrize("suffix", ["tflite", "onnx"])
def test_an_adapted_detector_travels_with_its_pose_model(adapted, tmp_path, few_samples, suffix):
    exported = export_model(adapted, tmp_path / f"both.{suffix}")
    assert "with its own detector" in str(exported)
    frame = np.random.default_rng(0).integers(0, 256, (1, 48, 80, 3), np.uint8)
    expected = load_model(adapted / "detector.keras")(frame)
    for model in (exported.path, adapted):
        np.testing.assert_allclose(Estimator(model).detector.model(frame), expected, atol=0.05)
    given = object()
    assert Estimator(exported.path, detector=given).detector is given

    detector, pose = tmp_path / f"detector.{suffix}", tmp_path / f"pose.{suffix}"
    for path in (detector, pose):
        assert hpe("export", exported.path, "--only", path.stem, "-o", path).exit_code == 0
    np.testing.assert_allclose(load_model(detector)(frame), expected, atol=0.05)
    assert load_model(pose).detector_file is None
    assert np.array_equal(load_model(pose)(IMAGES), load_model(exported.path)(IMAGES))
    for arguments, message in [
        ((pose, tmp_path / f"a.{suffix}", "detector"), "carries no detector"),
        ((exported.path, exported.path, "pose"), "also an input"),
        ((exported.path, tmp_path / "a.h"), "holds one network|already exported"),
    ]:
        with pytest.raises(HpeError, match=message):
            repack(*arguments)


def test_a_run_never_loses_its_detector(adapted, tmp_path):
    with pytest.raises(HpeError, match="also an input"):
        export_model(adapted, adapted / "model.tflite", only="pose")
    with pytest.raises(HpeError, match="holds one network"):
        export_model(adapted, tmp_path / "a.h")
    shutil.copy(adapted / "model.keras", tmp_path)
    attach_detector(SHIPPED / "default.tflite", SHIPPED / "detector.tflite", tmp_path / "model.tflite")
    with pytest.raises(HpeError, match=r"detector\.keras is missing"):
        export_model(tmp_path, tmp_path / "a.onnx")
    export_model(tmp_path, tmp_path / "a.tflite", precision="fp32", only="pose")  # as that message advises
    assert load_model(tmp_path / "a.tflite").detector_file is None


def test_a_run_keeps_its_cameras_samples(adapted, few_samples, tmp_path):
    stored = Samples.load(adapted)
    crops = samples.sample_inputs(INFO, stored)
    assert sum(any(np.array_equal(crop, own) for own in IMAGES) for crop in crops) == 15
    assert sum(image.max() == 7 for image in samples.sample_inputs(DETECTOR, stored)) == 2
    with pytest.raises(HpeError, match="needs uint8 images"):
        samples.sample_inputs(INFO, Samples(IMAGES / 255))
    content = (adapted / samples.RUN_SAMPLES).read_bytes()
    for start in range(0, len(content), 997):
        (tmp_path / samples.RUN_SAMPLES).write_bytes(content[:start] + b"\xff" * 9 + content[start + 9 :])
        with pytest.raises(HpeError, match="damaged"):
            Samples.load(tmp_path)


@pytest.mark.parametrize("suffix", ["tflite", "onnx"])
def test_any_damage_to_an_export_is_refused_or_harmless(exports, tmp_path, suffix):
    content, random = exports["int8", suffix].path.read_bytes(), np.random.default_rng(0)
    expected, path, refused = load_model(exports["int8", suffix].path)(IMAGES), tmp_path / f"a.{suffix}", 0
    for place in random.integers(len(content), size=100):
        for damaged in (content[:place], content[:place] + bytes([content[place] ^ 16]) + content[place + 1 :]):
            path.write_bytes(damaged)
            try:
                assert np.array_equal(load_model(path)(IMAGES), expected)
            except HpeError as error:
                refused += "\n" not in str(error)
    assert refused > 195


def test_a_file_that_another_tool_has_rewritten_still_loads(exports, tmp_path):
    model = onnx.load(exports["int8", "onnx"].path)
    model.doc_string += "optimised elsewhere"
    onnx.save(model, tmp_path / "a.onnx")
    assert load_model(tmp_path / "a.onnx").info == INFO


def test_wrong_names_are_refused(run, exports, tmp_path):
    for arguments, message in [
        ((run, run / "model.keras"), r"ends in \.tflite or \.onnx"),
        ((run, tmp_path / "m.tflite", "onnx"), r"ends in \.onnx"),
        ((run, tmp_path / "m.onnx", None, "int4"), "unknown precision"),
        ((exports["fp32", "onnx"].path, tmp_path / "m.tflite"), "already exported"),
    ]:
        with pytest.raises(HpeError, match=message):
            export_model(*arguments)
