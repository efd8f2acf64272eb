import itertools
import json
import shutil
import subprocess
from pathlib import Path

import cv2
import keras
import numpy as np
import onnx
import pytest
import tensorflow as tf
from typer.testing import CliRunner

from hpe_tf.cli.main import app
from hpe_tf.data.renders import bundled_renders
from hpe_tf.deploy import machine, timing
from hpe_tf.deploy.bench import bench
from hpe_tf.deploy.graphs import read_graph
from hpe_tf.deploy.runtimes import Runtime
from hpe_tf.errors import HpeError
from hpe_tf.evaluation.scoring import evaluate


def hpe_bench(*arguments):
    return CliRunner().invoke(app, ["bench", *map(str, arguments), "--seconds", "0"])


def write_onnx(path, graph):
    onnx.save(onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {graph}'), path)
    return path


@pytest.fixture(scope="module")
def foreign_tflite(tmp_path_factory):
    image = keras.Input((8, 8, 3))
    x = keras.layers.Conv2D(4, 3)(keras.ops.cumsum(image, axis=1))
    x = keras.layers.DepthwiseConv2D(3, depth_multiplier=2)(x)
    path = tmp_path_factory.mktemp("foreign") / "a.tflite"
    path.write_bytes(tf.lite.TFLiteConverter.from_keras_model(keras.Model(image, x)).convert())
    return path


@pytest.fixture
def foreign_onnx(tmp_path):
    return write_onnx(
        tmp_path / "b.onnx",
        "g (float[N, 3, H, W] x, float[5, 3, 1, 2] kernel) => (float[N, 5, H, V] y) { y = Conv(x, kernel) }",
    )


@pytest.fixture(scope="module")
def delegate(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("no C compiler")
    library = tmp_path_factory.mktemp("delegate") / "libidle.so"
    subprocess.run(["cc", "-shared", "-fPIC", Path(__file__).with_name("idle_delegate.c"), "-o", library], check=True)
    return library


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


def test_a_sustained_run_shows_a_machine_slowing_as_it_warms(monkeypatch, tmp_path):
    now, sensor = [0.0], tmp_path / "sys/class/thermal/thermal_zone0/temp"
    sensor.parent.mkdir(parents=True)
    monkeypatch.setattr(machine, "ROOT", tmp_path)
    monkeypatch.setattr(timing.time, "perf_counter", lambda: now[0])

    def job():
        hot = now[0] > 5.5
        now[0] += 0.04 if hot else 0.02
        sensor.write_text("85000\n" if hot else "47500\n")

    first, *_, last = timing.time_sustained(job, 10)
    assert (first.p50_ms, first.celsius, last.p50_ms, last.celsius) == pytest.approx((20, 47.5, 40, 85))
    assert last.megahertz is None and 10 <= last.seconds < 11


def test_files_from_elsewhere_are_timed_in_each_combination(foreign_tflite, foreign_onnx):
    rows = bench([foreign_tflite, foreign_onnx], batches=[1, 3], seconds=0, free_size=16)
    assert [(row.runtime, row.batch, row.calls, row.inputs[0]) for row in rows] == [
        ("LiteRT", 1, 1, [1, 8, 8, 3]),
        ("LiteRT", 3, 1, [3, 8, 8, 3]),
        ("ONNX Runtime", 1, 1, [1, 3, 16, 16]),
        ("ONNX Runtime", 3, 1, [3, 3, 16, 16]),
    ]
    assert (rows[1].macs, rows[1].off_delegate) == (6 * 6 * 4 * 27 + 4 * 4 * 8 * 9, {"CUMSUM": 1})
    assert (rows[3].macs, rows[3].off_delegate) == (16 * 15 * 5 * 6, None)
    assert all(0 < row.p50_ms <= row.p90_ms <= row.p99_ms and row.split is None for row in rows)


@pytest.mark.parametrize(
    ("inputs", "node", "macs"),
    [
        ("float[7, 2] a, float[7, 5] b", "Gemm<transA=1>(a, b)", 2 * 7 * 5),
        ("float[4, 2, 7] a, float[7, 5] b", "MatMul(a, b)", 4 * 2 * 7 * 5),
        ("float[1, 6, 4, 4] a, float[8, 3, 3, 3] b", "Conv<group=2>(a, b)", 2 * 2 * 8 * 27),
        ("float[1, 6, 4, 4] a, float[6, 5, 2, 2] b", "ConvTranspose<strides=[2, 2]>(a, b)", 16 * 6 * 5 * 4),
        ("float[4, 3] a, int64[2] b", "Gather(a, b)", 0),
    ],
)
def test_macs(tmp_path, inputs, node, macs):
    path = write_onnx(tmp_path / "a.onnx", f"g ({inputs}) => (float[] y) {{ y = {node} }}")
    assert read_graph((path, 1)).macs == macs


@pytest.mark.skipif(machine.memory_bytes("VmRSS") is None, reason="needs Linux")
def test_peak_memory_is_each_models_own(tmp_path):
    path = write_onnx(tmp_path / "a.onnx", "g (float[N, 1000000] x) => (float[N, 1000000] y) { y = Neg(x) }")
    large, small = bench([path], batches=[9, 1], seconds=0)
    assert 64e6 <= large.peak_bytes - small.peak_bytes + 2e6 < 150e6  # 8 more inputs and outputs of 4 MB


def test_our_model_is_split_scored_sustained_and_plotted(tmp_path):
    renders, manifest = bundled_renders(), tmp_path / "faces.csv"
    rows = [[renders.path(row), *renders.boxes[row], 20, -10, 5] for row in range(4)]
    manifest.write_text("file,x0,y0,x1,y1,yaw,pitch,roll\n" + "\n".join(",".join(map(str, row)) for row in rows))
    plot = tmp_path / "plot.png"
    result = hpe_bench("default", "--batch", 2, "--data", manifest, "--sustain", 0.01, "--plot", plot, "--json")
    (row,) = json.loads(result.stdout)["models"]
    assert (row["calls"], row["off_delegate"], len(row["sustained"])) == (2, {}, 10)
    assert row["accuracy"]["mae"] == pytest.approx(evaluate(manifest).mae)
    assert row["split"]["faces"] == 1 and min(row["split"][f"{stage}_ms"] for stage in ("detection", "crop")) > 0
    assert cv2.imread(plot).std() > 0


def test_max_ms_fails_after_the_table(foreign_tflite):
    slow, quick = (hpe_bench(foreign_tflite, "--max-ms", limit) for limit in (0, 1e9))
    assert "1 CUMSUM" in slow.stdout and "above --max-ms 0" in str(slow.exception)
    assert quick.exit_code == 0


def test_an_external_delegate_runs_what_it_takes(foreign_tflite, delegate):
    result = hpe_bench(foreign_tflite, "--delegate", delegate, "--option", "nodes=2", "--json")
    (row,) = json.loads(result.stdout)["models"]
    assert (row["runtime"], row["off_delegate"]) == ("LiteRT + libidle.so", {"DEPTHWISE_CONV_2D": 1})


def test_an_accelerator_never_lends_its_name_to_the_cpu(foreign_tflite, foreign_onnx, delegate):
    for model, runtime, message in [
        (foreign_tflite, Runtime("litert", str(delegate), {"nodes": "0"}), "none of its operators"),
        (foreign_tflite, Runtime("litert", str(delegate), {"nodes": "1"}), "none of its convolutions"),
        (foreign_tflite, Runtime("litert", "libabsent.so"), "libabsent.so cannot run it"),
        ("default", Runtime("onnxruntime", "AbsentExecutionProvider"), "^this .* only .*CPUExecutionProvider"),
        (foreign_onnx, Runtime("litert", str(delegate)), "cannot be read by"),
    ]:
        with pytest.raises(HpeError, match=message):
            bench([model], [runtime], seconds=0, free_size=8)


def test_a_runtime_that_crashes_gives_one_line(foreign_tflite, delegate):
    with pytest.raises(HpeError, match=r"a\.tflite: it crashes LiteRT"):
        bench([foreign_tflite], [Runtime("litert", str(delegate), {"nodes": "-1"})])


@pytest.mark.parametrize(
    ("name", "message"), [("a.tflite", "not a model"), ("a.onnx", "not a model"), ("a.pt", "ends in .tflite")]
)
def test_other_files_are_refused(tmp_path, name, message):
    (tmp_path / name).write_text("no network")
    with pytest.raises(HpeError, match=message):
        bench([tmp_path / name])


def test_a_plot_never_replaces_the_photo(tmp_path):
    photo = tmp_path / "photo.png"
    cv2.imwrite(photo, np.zeros((8, 8), np.uint8))
    assert "also an input" in str(hpe_bench("default", "--image", photo, "--plot", photo).exception)
