import contextlib

import numpy as np
import pytest
from scipy.io import savemat

from hpe_tf.data.matlab import MAX_BYTES, read_arrays
from hpe_tf.errors import HpeError


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("kind", ["f8", "f4", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_what_scipy_writes_is_read(tmp_path, kind, compressed):
    wide, tiny = np.arange(15).reshape(3, 5).astype(kind), np.array([[7]], kind)
    others = {"text": "abc", "cell": np.array([1, "a"], object), "struct": {"a": 1}, "complex": 1j, "empty": []}
    savemat(tmp_path / "a.mat", {**others, "a_long_name": wide, "b": tiny}, do_compression=compressed)
    found = read_arrays(tmp_path / "a.mat", b=(1, 1), a_long_name=(3, 5))
    assert [each.tolist() for each in found] == [tiny.tolist(), wide.tolist()]
    with pytest.raises(HpeError, match=r"shape \(5, 3\), found \(3, 5\)"):
        read_arrays(tmp_path / "a.mat", a_long_name=(5, 3))


def test_a_file_that_unpacks_hugely_is_refused(tmp_path):
    savemat(tmp_path / "a.mat", {"a": np.zeros(MAX_BYTES, np.uint8)}, do_compression=True)
    with pytest.raises(HpeError, match="too large"):
        read_arrays(tmp_path / "a.mat", a=(1, MAX_BYTES))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("compressed", [False, True])
def test_damage_gives_a_message_or_finite_numbers(tmp_path, compressed):
    path, random = tmp_path / "a.mat", np.random.default_rng(0)
    savemat(path, {"a": np.ones((2, 3), np.float32), "b": 1.0}, do_compression=compressed)
    whole = np.fromfile(path, np.uint8)
    for _ in range(500):
        data = whole[: random.choice([len(whole), random.integers(130, len(whole))])].copy()
        data[random.integers(128, len(data), 2)] = random.choice([0, 1, 14, 15, 127, 255], 2)
        data.tofile(path)
        with contextlib.suppress(HpeError):
            assert np.isfinite(read_arrays(path, a=(2, 3))).all()
