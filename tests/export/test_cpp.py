import io
import shutil
import subprocess
import sys

import numpy as np
import pytest

from hpe_tf.runtime.model_file import resolve_model

pytestmark = pytest.mark.xdist_group("cpp")
DEFAULT, DETECTOR = resolve_model("default"), resolve_model("detector")


@pytest.fixture(scope="module")
def program(export, require, tmp_path_factory):
    require(shutil.which("cmake") and shutil.which("c++"), "needs cmake and a C++ compiler")
    build = tmp_path_factory.mktemp("cpp")
    options = [f"-DPython3_EXECUTABLE={sys.executable}", "-DCMAKE_CXX_FLAGS=-Werror"]
    subprocess.run(["cmake", "-S", export / "cpp", "-B", build, *options], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    return lambda stdin, *arguments: subprocess.run([build / "hpe_pose", *arguments], input=stdin, capture_output=True)


def ppm(rgb):
    return b"P6\n# a comment\n%d %d\n255\n" % rgb.shape[1::-1] + rgb.tobytes()


def faces(result, frame=0):
    assert result.returncode == 0, result.stderr
    rows = np.loadtxt(io.BytesIO(result.stdout), delimiter=",", skiprows=1, ndmin=2)
    rows = rows[rows[:, 0] == frame]
    return rows[:, 1:4], rows[:, 4], rows[:, 5:]


@pytest.mark.parametrize("min_face", [None, 12, 44])
def test_a_stream_of_frames_gives_pythons_poses(program, pictures, agrees, min_face):
    options = ["--min-face", str(min_face)] if min_face else []
    result = program(b"".join(map(ppm, pictures)), DEFAULT, "--detector", DETECTOR, *options)
    counts = [agrees(rgb, *faces(result, frame), min_face=min_face) for frame, rgb in enumerate(pictures)]
    assert counts[0] == 3 and sum(counts) > 20 and counts[-1] == 0


@pytest.mark.parametrize("name", ["rotation", "angles", "biwi", "adapted"])
def test_a_users_model(program, scene, own_models, agrees, name):
    result = program(ppm(scene), own_models[name], *([] if name == "adapted" else ["--detector", DETECTOR]))
    assert agrees(scene, *faces(result), model=own_models[name]) >= 3


@pytest.mark.parametrize(
    ("stdin", "arguments", "message"),
    [
        (b"", [], "usage"),
        (b"", [DEFAULT, "--min-face", "small"], "usage"),
        (b"", ["missing.tflite"], "missing.tflite: cannot be read"),
        (b"", [__file__], "must be a .tflite"),
        (b"", [DEFAULT], "carries no detector"),
        (b"", [DETECTOR], "not a pose model"),
        (b"", [DEFAULT, "--detector", DEFAULT], "the detector is a pose model"),
        (b"", [DEFAULT, "--detector", DETECTOR], "no frame"),
        (b"\xff\xd8\xff", [DEFAULT, "--detector", DETECTOR], "binary PPM"),
        (b"P6 99999 99999 255 ", [DEFAULT, "--detector", DETECTOR], "megapixels"),
        (b"P6 9 9 255 abc", [DEFAULT, "--detector", DETECTOR], "cut short"),
    ],
)
def test_bad_input_gets_a_message(program, stdin, arguments, message):
    result = program(stdin, *arguments)
    assert result.returncode == 1 and message in result.stderr.decode().splitlines()[-1]


def test_a_model_that_was_cut_short_is_refused(program, tmp_path):
    (tmp_path / "cut.tflite").write_bytes(DEFAULT.read_bytes()[:9999])
    assert b"damaged or incomplete" in program(b"", tmp_path / "cut.tflite").stderr
