"""hpe predict on several processes, with the shipped models."""

import signal
from pathlib import Path

import numpy as np
from matplotlib.cbook import get_sample_data
from typer.testing import CliRunner

from hpe_tf.cli.main import app
from hpe_tf.runtime.batch import job
from hpe_tf.runtime.batch.crowds import CrowdModel
from hpe_tf.runtime.images import read_image, write_image
from hpe_tf.runtime.model_file import load_model
from hpe_tf.runtime.video import video_writer

PHOTO = read_image(get_sample_data("grace_hopper.jpg", asfileobj=False))[::2, ::2].copy()


def test_several_processes_give_what_one_gives(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    for index in range(12):
        write_image(f"in/{index:02}.jpg", PHOTO[index:, index:])
    for name, count in (("03.mp4", 4), ("06.avi", 30), ("09.mp4", 4)):
        with video_writer(Path("in", name), 30) as write:
            for frame in range(count):
                write(PHOTO[frame : frame + 240])
    Path("in/05.jpg").write_text("no photo")
    monkeypatch.setattr(job, "WORTH_A_PROCESS", 1e-3)
    monkeypatch.setattr(job, "CHUNK_COST", 0.01)
    monkeypatch.setattr(job, "LONG_COST", job._cost(Path("in/06.avi")))
    pools, pool = [], job.process_pool
    monkeypatch.setattr(job, "process_pool", lambda workers: pools.append(workers) or pool(workers))

    one, two = (CliRunner().invoke(app, ["predict", "in", "--workers", n, "--draw", n]) for n in "12")
    assert pools == [2] and one.stdout == two.stdout and len(two.stdout.splitlines()) == 1 + 11 + 38
    assert two.exit_code == 1 and "in/05.jpg: not an image" in two.stderr
    drawn = [{path.name: path.read_bytes() for path in Path(n).iterdir()} for n in "12"]
    assert len(drawn[0]) == 14 and drawn[0] == drawn[1]


def test_a_crowd_shared_among_threads_gets_the_same_answers():
    model = load_model("default")
    crops = np.random.default_rng(0).integers(0, 256, (25, model.info.input_size, model.info.input_size, 3), np.uint8)
    np.testing.assert_array_equal(CrowdModel(model, 4)(crops), model(crops))
