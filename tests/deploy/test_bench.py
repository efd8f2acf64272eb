import itertools

import keras
import numpy as np
import onnx
import pytest
import tensorflow as tf
from typer.testing import CliRunner

from hpe_tf.cli.main import app
from hpe_tf.deploy import timing
from hpe_tf.deploy.bench import bench
from hpe_tf.errors import HpeError
from hpe_tf.runtime.model_file import SHIPPED


def test_jobs_take_turns_and_cold_calls_are_not_counted(monkeypatch):
    now, calls = [0.0], []
    monkeypatch.setattr(timing.time, "perf_counter", lambda: now[0])

    def job(name, ms):
        def call():
            now[0] += (ms if calls[-1:] == [name] else 50) / 1000
            calls.append(name)

        return call

    quick, slow = timing.time_interleaved([job("quick", 1), job("slow", 30)], seconds=1)
    np.testing.assert_allclose(quick, 1)
    np.testing.assert_allclose(slow, 30)
    assert len(list(itertools.groupby(calls))) > 20


def test_files_from_elsewhere_are_timed_and_slow_operators_named(tmp_path):
    image = keras.Input(batch_shape=(1, 8, 8, 3))
    summed = keras.ops.cumsum(keras.layers.Conv2D(4, 3)(image), axis=1)
    network = keras.Model(image, keras.layers.Conv2D(4, 3)(summed))
    (tmp_path / "a.tflite").write_bytes(tf.lite.TFLiteConverter.from_keras_model(network).convert())
    lookup = """<ir_version: 8, opset_import: ["": 17]>
        lookup (float[N, 3, H, W] x, int64[2] rows) => (float[2, 3, H, W] y) { y = Gather(x, rows) }"""
    onnx.save(onnx.parser.parse_model(lookup), tmp_path / "b.onnx")
    paths = [str(tmp_path / "a.tflite"), str(tmp_path / "b.onnx")]

    first, second = bench(paths, seconds=0, free_size=16)
    assert (first.inputs, first.off_xnnpack) == ([[1, 8, 8, 3]], {"CUMSUM": 1})
    assert (second.inputs, second.off_xnnpack) == ([[1, 3, 16, 16], [2]], None)
    assert "1 CUMSUM" in CliRunner().invoke(app, ["bench", *paths, "--seconds", "0"]).stdout


@pytest.mark.parametrize(
    ("name", "message"), [("a.tflite", "LiteRT cannot"), ("a.onnx", "ONNX Runtime cannot"), ("a.pt", "ends in .tflite")]
)
def test_other_files_are_refused(tmp_path, name, message):
    (tmp_path / name).write_text("not a model")
    with pytest.raises(HpeError, match=message):
        bench([tmp_path / name])


def test_a_run_folder_is_timed_as_its_int8_export(tmp_path):
    (tmp_path / "model.keras").write_bytes((SHIPPED / "default.keras").read_bytes())
    run, shipped = bench([tmp_path, "default"], seconds=0)
    assert run.bytes == pytest.approx(shipped.bytes, rel=0.01)
    assert run.off_xnnpack == shipped.off_xnnpack == {}
    assert [file.name for file in tmp_path.iterdir()] == ["model.keras"]
