import json
import runpy

import numpy as np
import pytest

from hpe_tf.runtime.images import read_image
from hpe_tf.runtime.model_file import load_model

STALE = "run `make vectors`"


@pytest.fixture(scope="module")
def vectors(export):
    return json.loads((export / "vectors/vectors.json").read_text())


def leaves(tree):
    if isinstance(tree, dict | list):
        return [leaf for branch in (tree.items() if isinstance(tree, dict) else tree) for leaf in leaves(branch)]
    return [tree[0], *leaves(tree[1])] if isinstance(tree, tuple) else [tree]


def test_the_vectors_are_what_the_package_computes(export, vectors, x86):
    computed, images = runpy.run_path(str(export / "vectors/generate.py"))["compute"]()
    assert leaves(computed) == pytest.approx(leaves(vectors), abs=0.01), STALE
    assert len(vectors["faces"]) == 3
    for name, image in images.items():
        np.testing.assert_array_equal(read_image(export / "vectors" / name), image, STALE)


def test_the_documented_crop_gives_the_same_bytes(export, vectors, scene):
    """The steps of docs/contract.md, without OpenCV."""
    info, pad = load_model("default").info, 200
    padded = np.pad(scene, [(pad, pad), (pad, pad), (0, 0)]).astype(float)
    for case in vectors["crops"]:
        low, high = np.reshape(case["box"], (2, 2))
        extent = info.crop_margin * (high - low).max()
        count = info.input_size * (
            1 if extent <= 1.5 * info.input_size else 2 if extent <= 4.5 * info.input_size else 4
        )
        stride = np.floor(256 * extent / count + 0.5) / 256
        first = np.floor(16 * ((low + high) / 2 - (stride * (count - 1) + 1) / 2) + 0.5) / 16
        square = padded
        for start in first:  # x, then y
            whole, share = np.divmod(pad + start + stride * np.arange(count), 1)
            columns, whole, share = square.swapaxes(0, 1), whole.astype(int), share[:, None, None]
            square = columns[whole] * (1 - share) + columns[whole + 1] * share
        square = np.rint(square)
        while len(square) > info.input_size:
            square = (square[::2, ::2] + square[::2, 1::2] + square[1::2, ::2] + square[1::2, 1::2] + 2) // 4
        np.testing.assert_array_equal(square, read_image(export / "vectors" / case["input"]))
