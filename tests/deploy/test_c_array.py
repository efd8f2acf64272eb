import shutil
import subprocess

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from hpe_tf.deploy.packing import repack
from hpe_tf.deploy.split import sample_frame
from hpe_tf.errors import HpeError
from hpe_tf.geometry.crop import crop
from hpe_tf.geometry.rotations import geodesic
from hpe_tf.runtime.decode import decode_rotations, logistic
from hpe_tf.runtime.detector import to_cells
from hpe_tf.runtime.model_file import SHIPPED, load_model

pytestmark = pytest.mark.skipif(not shutil.which("c++"), reason="no C++ compiler")

METHODS = {
    **{"ADD": "Add", "CONV_2D": "Conv2D", "DEQUANTIZE": "Dequantize", "FULLY_CONNECTED": "FullyConnected"},
    **{"MUL": "Mul", "QUANTIZE": "Quantize", "RESHAPE": "Reshape"},
}
PROGRAM = """
#include <cstdio>
#include "My model.h"
#define ADD(name) int Add##name() { return !fputs(#name " ", stderr); }
struct Resolver { METHODS };
int main() {
  Resolver resolver;
  fprintf(stderr, "%d %d ", HPE_MY_MODEL_OPERATOR_COUNT, HPE_MY_MODEL_OUTPUT_VALUES);
  fwrite(hpe_my_model_tflite, 1, sizeof hpe_my_model_tflite, stdout);
  return !hpe_my_model_add_operators(resolver) || reinterpret_cast<size_t>(hpe_my_model_tflite) % 16;
}
""".replace("METHODS", " ".join(f"ADD({method})" for method in METHODS.values()))
ARENA_BYTES = 100_000


def compiled(folder, name, size=None):
    """Compile a shipped model's header, check what it declares, and return the array as the program sees it."""
    repack(SHIPPED / f"{name}.tflite", folder / "My model.h", size=size)
    (folder / "main.cc").write_text(PROGRAM)
    subprocess.run(["c++", "-std=c++11", "-Wall", "-Werror", "main.cc", "-o", "main"], cwd=folder, check=True)
    result = subprocess.run([folder / "main"], capture_output=True, check=True)
    count, values, *methods = result.stderr.decode().split()
    interpreter = Interpreter(model_content=result.stdout)
    assert sorted(methods) == sorted({METHODS[node["op_name"]] for node in interpreter._get_ops_details()})
    assert (int(count), int(values)) == (len(methods), interpreter.get_output_details()[0]["shape"].prod())
    return result.stdout


def on_micro(content, image):
    runtime = pytest.importorskip("tflite_micro").runtime
    interpreter = runtime.Interpreter.from_bytes(content, arena_size=ARENA_BYTES)
    interpreter.set_input(image[None], 0)
    interpreter.invoke()
    return interpreter.get_output(0)


@pytest.fixture(scope="module")
def face():
    return crop(sample_frame(), np.array([240.0, 240, 400, 400]), 96, 1.3)


def test_the_pose_array_compiles_and_runs_on_micro(tmp_path, face):
    model, content = load_model("default"), compiled(tmp_path, "default")
    runner = Interpreter(model_content=content).get_signature_runner()
    np.testing.assert_array_equal(runner(image=face[None])["output"], model(face[None]))
    ours, micros = (decode_rotations(output, model.info) for output in (model(face[None]), on_micro(content, face)))
    assert geodesic(ours, micros) < 2  # the two round differently


def test_the_detector_array_has_a_fixed_size(tmp_path, face):
    image = np.pad(face[::2, ::2], ((0, 0), (16, 16), (0, 0)))
    outputs = load_model("detector")(image[None]), on_micro(compiled(tmp_path, "detector", (80, 48)), image)
    ours, micros = (logistic(to_cells(maps)[..., 0]) for maps in outputs)
    assert ours.max() > 0.5
    np.testing.assert_allclose(micros, ours, atol=0.1)


@pytest.mark.parametrize(("name", "size"), [("detector", None), ("detector", (100, 48)), ("default", (96, 96))])
def test_only_a_detector_takes_a_size(tmp_path, name, size):
    with pytest.raises(HpeError, match="--size"):
        repack(SHIPPED / f"{name}.tflite", tmp_path / "a.h", size=size)
