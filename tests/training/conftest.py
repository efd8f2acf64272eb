import os
import subprocess
import sys

import numpy as np
import pytest

from hpe_tf.data.backgrounds import background_tiles
from hpe_tf.data.cache import load_crops
from hpe_tf.data.renders import bundled_renders

TINY = """
target = "bundled"
background_tiles = 16
[network]
size = 24
widths = [4, 8]
depths = [0, 0]
hidden = 8
[consistency]
ramp = 2
weight = 1.0
[training]
steps = 4
batch_size = 8
optimizer = "nesterov"
learning_rate = 0.01
warmup = 2
precision = "float32"
report_every = 2
checkpoint_seconds = 0
"""


@pytest.fixture(scope="session")
def tiny_recipe(tmp_path_factory):
    path = tmp_path_factory.mktemp("recipe") / "tiny.toml"
    path.write_text(TINY)
    return path


@pytest.fixture(scope="session")
def batch():
    """Eight labelled and eight unlabelled faces for a network of 24 px, all turned less than 70°."""
    faces = bundled_renders()
    faces = faces.subset(np.flatnonzero((faces.rotations[:, 2, 2] > 0.35) & (faces.visible > 0.5))[:64:4])
    crops = {name: np.array(values) for name, values in load_crops(faces, 24, 1.3).items()}
    return {
        "source": {name: values[:8] for name, values in crops.items()},
        "target": {"image": crops["image"][8:]},
        "backgrounds": {"image": background_tiles(8, 24)},
    }


@pytest.fixture
def start_hpe():
    """Start the command in a new process, after the Python statements in `before`."""
    started = []

    def start(*arguments, before="", **environment):
        program = f"{before}\nfrom hpe_tf.cli.main import main; main()"
        command = [sys.executable, "-c", program, *map(str, arguments)]
        started.append(subprocess.Popen(command, env=os.environ | environment, stderr=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
        process.stderr.close()
