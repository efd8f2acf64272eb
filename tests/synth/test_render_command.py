"""`hpe render`, the folder it writes, and the ready renders."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest

from hpe_tf.data.renders import BUNDLE, bundled_renders, read_renders
from hpe_tf.errors import HpeError
from hpe_tf.synth.dataset import render_dataset

# More than one batch, with a subject whose views straddle the two.
SETTINGS = {"count": 68, "seed": 5, "size": 48, "views": 3}


def hpe_render(folder, *options, **environment):
    command = [sys.executable, "-m", "hpe_tf", "render", "-o", folder, *options]
    return subprocess.run(command, capture_output=True, text=True, env={**os.environ, **environment})


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def rendered(tmp_path_factory, opengl):
    folder = tmp_path_factory.mktemp("renders") / "têtes"
    result = hpe_render(folder, *(f"--{name}={value}" for name, value in SETTINGS.items()), "--workers=2", "--timing")
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    assert "images/s" in result.stderr
    return folder


@pytest.fixture
def copy(rendered, tmp_path):
    return shutil.copytree(rendered, tmp_path / "copy")


def assert_framed(faces, size):
    np.testing.assert_allclose((faces.boxes[:, :2] + faces.boxes[:, 2:]) / 2, size / 2, atol=0.04)
    np.testing.assert_allclose((faces.boxes[:, 2:] - faces.boxes[:, :2]).max(1), size / 2.4, atol=0.04)
    np.testing.assert_array_equal(faces.boxes, np.hstack([faces.landmarks.min(1), faces.landmarks.max(1)]))
    for index in range(0, len(faces), len(faces) // 20):
        image = cv2.imdecode(np.fromfile(faces.path(index), np.uint8), cv2.IMREAD_UNCHANGED)
        columns, rows = faces.landmarks[index].astype(int).T
        assert image.shape == (size, size, 4)
        assert np.mean(image[rows, columns, 3] > 100) > 0.85
        assert image[..., 3].min() == 0


def test_the_folder_holds_framed_heads(rendered):
    faces = read_renders(rendered)
    assert {path.name for path in rendered.iterdir()} == {"images", "labels.npy", "renders.json", "sheet.jpg"}
    assert json.loads((rendered / "renders.json").read_text()) == {"format_version": 1, **SETTINGS}
    assert (faces.kind, len(faces)) == ("renders", 68)
    assert len(np.unique(faces.rotations, axis=0)) == 68
    assert_framed(faces, 48)


def test_an_interrupted_render_is_refused_then_redone_alike_by_one_worker(rendered, copy):
    (copy / "renders.json").rename(copy / "unfinished.json")
    (copy / "images/000/000066.png").write_bytes(b"cut short")
    with pytest.raises(HpeError, match="unfinished"):
        read_renders(copy)
    render_dataset(copy, **SETTINGS, workers=1)
    assert contents(copy) == contents(rendered)


@pytest.mark.parametrize("signals", [[signal.SIGINT, signal.SIGINT], [signal.SIGKILL]])
def test_no_worker_outlives_a_stopped_render(opengl, tmp_path, signals):
    command = [sys.executable, "-m", "hpe_tf", "render", "-o", tmp_path, "-n", "50000", "--size=32", "--workers=1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            while process.poll() is None and not (tmp_path / "images").exists():
                time.sleep(0.05)
            for number in signals:
                process.send_signal(number)
                time.sleep(0.05)
            process.communicate(timeout=60)  # Workers share the pipe, so it ends only when they all have.
        finally:
            process.kill()
    assert (tmp_path / "images").exists()
    assert not (tmp_path / "renders.json").exists()


def test_the_seed_chooses_the_heads(rendered, tmp_path):
    other = render_dataset(tmp_path, **{**SETTINGS, "count": 1, "seed": 6})
    assert not np.allclose(other.rotations[0], read_renders(rendered).rotations[0])


def test_a_finished_render_is_kept_and_another_is_refused(copy):
    before = (copy / "labels.npy").stat().st_mtime_ns
    assert len(render_dataset(copy, **SETTINGS)) == 68
    with pytest.raises(HpeError, match=r"another render .*seed 5"):
        render_dataset(copy, **{**SETTINGS, "seed": 6})
    assert (copy / "labels.npy").stat().st_mtime_ns == before


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "sheet.jpg").write_text("mine")
    with pytest.raises(HpeError, match="not empty"):
        render_dataset(tmp_path, 1)
    assert list(contents(tmp_path).values()) == [b"mine"]


@pytest.mark.parametrize("bad", [{"count": 0}, {"seed": -1}, {"views": 0}, {"workers": 0}, {"size": 8}, {"size": 4000}])
def test_bad_settings_are_named(tmp_path, bad):
    with pytest.raises(HpeError, match=next(iter(bad))):
        render_dataset(tmp_path / "new", **{"count": 1, **bad})
    assert not (tmp_path / "new").exists()


def test_without_opengl_one_line_says_what_to_install(tmp_path):
    result = hpe_render(tmp_path / "new", "-n", "1", GLCONTEXT_LINUX_LIBEGL="libmissing.so")
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1
    assert "apt install libegl1" in result.stderr


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("labels.npy", lambda data: data[:-100], "damaged"),
        ("labels.npy", lambda data: b"", "damaged"),
        ("renders.json", lambda data: data[:10], "damaged"),
        ("renders.json", lambda data: data.replace(b'version": 1', b'version": 2'), "upgrade"),
    ],
)
def test_unreadable_files_are_named(copy, name, change, message):
    (copy / name).write_bytes(change((copy / name).read_bytes()))
    with pytest.raises(HpeError, match=f"{name}.*{message}"):
        read_renders(copy)


def test_the_ready_renders_unpack_once(tmp_path, monkeypatch):
    monkeypatch.setenv("HPE_CACHE", str(tmp_path))
    faces = bundled_renders()
    assert len(faces) == 3000
    assert BUNDLE.stat().st_size <= 10e6
    assert_framed(faces, 176)
    unpacked = faces.path(0).stat().st_mtime_ns
    assert bundled_renders().path(0).stat().st_mtime_ns == unpacked
    assert list(tmp_path.iterdir()) == [faces.root]
