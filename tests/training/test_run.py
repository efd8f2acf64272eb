import csv
import json
import resource
import signal
import socket
import time
import zipfile

import keras
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from hpe_tf.errors import HpeError
from hpe_tf.nets.edge import edge_network
from hpe_tf.nets.saving import load_network, save_network
from hpe_tf.runtime.info import ModelInfo
from hpe_tf.training.recipe import load_recipe
from hpe_tf.training.run import train
from hpe_tf.training.run_folder import RunFolder

pytestmark = pytest.mark.xdist_group("run")

DIES_WHILE_SAVING = """
import os, numpy
save = numpy.savez
def savez(path, *state, **named):
    save(path, *state, **named)
    if '"step": 30' in named["history"]:
        os.truncate(path, 1000)
        os.kill(os.getpid(), 9)
numpy.savez = savez
"""
TWO_CPUS = """
import tensorflow as tf
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
"""
COUNTS_ROWS = """
import sys
from hpe_tf.training.batches import Batches
read = Batches.read
Batches.read = lambda self, rows: print("read", len(rows["source"]), file=sys.stderr) or read(self, rows)
"""


def weights(run):
    return np.concatenate([np.ravel(values) for values in load_network(run)[0].get_weights()])


def history(run):
    with (run / "history.csv").open() as file:
        return [{name: float(value) for name, value in row.items()} for row in csv.DictReader(file)]


def finish(process):
    errors = process.communicate(timeout=200)[1]
    assert process.returncode == 0, errors[-3000:]
    return errors


@pytest.fixture(scope="module")
def reference(tiny_recipe, tmp_path_factory):
    """A run on one device, the model that it started from, and how far that moved."""
    folder = tmp_path_factory.mktemp("reference")
    keras.utils.set_random_seed(0)
    info = ModelInfo(input_size=24, crop_margin=1.3, output="face")
    save_network(edge_network(24, (4, 8), (0, 0), 8), info, folder / "start.keras")
    train(load_recipe(tiny_recipe, start=str(folder / "start.keras")), folder / "run")
    return folder / "run"


def assert_matches(run, reference):
    start, end = weights(reference.parent / "start.keras"), weights(reference)
    assert np.abs(end - start).max() > 0.1
    np.testing.assert_allclose(weights(run), end, atol=1e-4)
    for ours, theirs in zip(history(run), history(reference), strict=True):
        for name in "supervised", "consistency":
            assert ours[name] == pytest.approx(theirs[name], rel=1e-3)


def test_a_run_folder_holds_settings_logs_and_a_described_model(reference, tiny_recipe):
    assert load_recipe(reference / "recipe.toml").training == load_recipe(tiny_recipe).training
    assert json.loads((reference / "run.json").read_text())["precision"] == "float32"
    assert [row["step"] for row in history(reference)] == [1, 2, 4]
    assert [event.step for event in EventAccumulator(str(reference / "tensorboard")).Reload().Tensors("loss")] == [
        1,
        2,
        4,
    ]
    assert "unlabelled faces rendered by hpe_tf" in load_network(reference)[1].trained_on[-1]
    assert b"hpe_tf" not in zipfile.ZipFile(reference / "model.keras").read("config.json")


def test_another_recipe_or_a_foreign_folder_is_refused(reference, tiny_recipe):
    with pytest.raises(HpeError, match=r"training\.seed is 0 there and 1 now"):
        train(load_recipe(reference / "recipe.toml", ["training.seed=1"]), reference)
    with pytest.raises(HpeError, match="not a run folder"):
        train(load_recipe(tiny_recipe), reference.parent)


@pytest.mark.parametrize("devices", [1, 2])
def test_jax_takes_the_same_steps_without_tensorflow(reference, start_hpe, tmp_path, devices, monkeypatch):
    monkeypatch.delenv("KERAS_BACKEND", raising=False)  # a verb that ran in this process may have set it
    arguments = "train", reference / "recipe.toml", "-o", tmp_path, "--distribute"
    finish(
        start_hpe(*arguments, before="import sys; sys.modules['tensorflow'] = None", JAX_NUM_CPU_DEVICES=str(devices))
    )
    described = json.loads((tmp_path / "run.json").read_text())
    assert (described["backend"], described["replicas"]) == ("jax", devices)
    assert_matches(tmp_path, reference)


def test_two_devices_match_one(reference, start_hpe, tmp_path):
    finish(start_hpe("train", reference / "recipe.toml", "-o", tmp_path, "--distribute", before=TWO_CPUS))
    assert json.loads((tmp_path / "run.json").read_text())["replicas"] == 2
    assert_matches(tmp_path, reference)


def test_two_workers_match_one_device_and_only_the_chief_writes(reference, start_hpe, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (first, second)]}
    workers = [
        start_hpe(
            *("train", reference / "recipe.toml", "-o", tmp_path / str(index), "--distribute"),
            before=COUNTS_ROWS,
            TF_CONFIG=json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}),
        )
        for index in range(2)
    ]
    for worker in workers:
        errors = finish(worker)
        assert "read 4" in errors and "read 8" not in errors
    assert not (tmp_path / "1").exists()
    assert_matches(tmp_path / "0", reference)


def test_a_run_that_is_killed_and_interrupted_ends_as_an_unbroken_one(tiny_recipe, start_hpe, tmp_path):
    changes = ["consistency.method=teacher", "consistency.start=25", "augmentation.noise=0.5"]
    changes += ["training.steps=150", "training.report_every=10", "training.optimizer=adamw"]
    recipe, run = load_recipe(tiny_recipe, changes), tmp_path / "broken"
    arguments = "train", tiny_recipe, "-o", run, *(f"--set={change}" for change in changes)
    assert start_hpe(*arguments, before=DIES_WHILE_SAVING).wait() == -signal.SIGKILL
    assert history(run)[-1]["step"] == 25

    second = start_hpe(*arguments)
    while history(run)[-1]["step"] < 40 and second.poll() is None:
        time.sleep(0.01)
    second.send_signal(signal.SIGSTOP)
    with pytest.raises(HpeError, match="in use by another"):
        train(recipe, run)
    second.send_signal(signal.SIGINT)
    second.send_signal(signal.SIGCONT)
    errors = second.communicate()[1]
    assert second.returncode == 130
    assert "resuming at step 25" in errors
    assert f"stopped at step {history(run)[-1]['step']:.0f};" in errors

    train(recipe, run)
    train(recipe, tmp_path / "unbroken")
    np.testing.assert_array_equal(weights(run), weights(tmp_path / "unbroken"))
    assert not list(run.glob(".partial*"))


def test_a_diverged_run_stops_with_its_last_good_checkpoint(tiny_recipe, tmp_path):
    changes = "training.steps=99", "training.learning_rate=5e4", "training.warmup=100000", "training.report_every=2"
    with pytest.raises(HpeError, match=r"diverged by step \d+: .*step \d+ is kept") as error:
        train(load_recipe(tiny_recipe, changes, target=""), tmp_path)
    state, reports = RunFolder(tmp_path).load()
    assert f"step {reports[-1]['step']} is kept" in str(error.value)
    assert all(np.isfinite(values).all() for values in state)
    assert not (tmp_path / "model.keras").exists()
    kept = load_network(tmp_path / "last-good.keras")[0].get_weights()[0]
    assert any(np.array_equal(kept, values) for values in state)


def test_a_run_that_diverges_at_once_fails_and_leaves_its_folder_free(tiny_recipe, tmp_path):
    changes = "training.learning_rate=100", "training.warmup=0", "training.report_every=500"
    with pytest.raises(HpeError, match=r"diverged by step 4: .*nothing was saved"):
        train(load_recipe(tiny_recipe, changes, target=""), tmp_path)
    RunFolder(tmp_path).check(load_recipe(tiny_recipe))


def test_a_finished_run_is_left_alone_and_changed_data_is_not_resumed(reference):
    recipe, written = load_recipe(reference / "recipe.toml"), (reference / "model.keras").stat().st_mtime_ns
    assert train(recipe, reference).stat().st_mtime_ns == written
    with pytest.raises(HpeError, match=r"data of .* has changed"):
        RunFolder(reference).describe(recipe, {}, {"source": 5})


def test_a_full_disk_leaves_the_previous_checkpoint(tmp_path):
    folder, limits = RunFolder(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    folder.save([np.arange(3)], [{"step": 1}])
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(HpeError, match="previous checkpoint is kept"):
            folder.save([np.arange(10**6)], [{"step": 2}])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    state, reports = folder.load()
    assert (state[0].tolist(), reports) == ([0, 1, 2], [{"step": 1}])
    assert sorted(file.name for file in tmp_path.iterdir()) == ["checkpoint.npz", "history.csv"]
