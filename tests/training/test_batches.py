import itertools

import numpy as np

from hpe_tf.training.batches import Batches, Stream

STREAMS = {"early": Stream({"row": np.arange(10)}, 4), "late": Stream({"row": np.arange(3)}, 4, start=2)}


def take(step, count, seed=0):
    batches = itertools.islice(Batches(STREAMS, seed).from_step(step), count)
    return [{name: np.array(stream["row"]).tolist() for name, stream in batch.items()} for (batch,) in batches]


def test_each_pass_takes_every_row_once_in_a_new_order():
    first, second = np.reshape([batch["early"] for batch in take(0, 5)], (2, 10)).tolist()
    assert sorted(first) == sorted(second) == list(range(10))
    assert first != second


def test_a_batch_depends_only_on_seed_and_step():
    assert take(5, 2) == take(2, 5)[3:]
    assert take(5, 2) != take(5, 2, seed=1)


def test_a_stream_joins_at_its_step():
    assert [list(take(step, 1)[0]) for step in (1, 2)] == [["early"], ["early", "late"]]


def test_a_stream_can_repeat_and_leave_out_rows():
    batches = Batches({"some": Stream({"row": np.arange(10)}, 2, rows=np.array([7, 7, 7, 2]))})
    assert sorted(np.concatenate([batches.rows("some", step) for step in range(4)])) == [2, 2, 7, 7, 7, 7, 7, 7]
