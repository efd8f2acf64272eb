import pytest

from hpe_tf.training.divergence import divergence

HISTORY = [{"step": step, "loss": 9.0, "skipped": 12, "saved_error": 3.0} for step in range(10, 101, 10)]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"skipped": 33}, "21 of the last 40 steps"),
        ({"loss": 190.0}, "the loss rose from 9 to 190"),
        ({"saved_error": 11.0}, "from 3.0° to 11.0°"),
        ({"saved_error": float("nan")}, "answers are not finite"),
    ],
)
def test_each_kind_of_divergence_is_named(change, reason):
    assert reason in divergence(HISTORY[-1] | {"step": 110} | change, HISTORY, 1000)


def test_a_rough_but_healthy_run_goes_on():
    assert divergence({"step": 110, "loss": 30.0, "skipped": 20, "saved_error": 8.0}, HISTORY, 1000) is None
    assert divergence({"step": 10, "loss": 0.0, "skipped": 10}, [], 1000) is None


def test_a_run_without_one_good_step_has_diverged():
    assert "10 of the last 10" in divergence({"step": 10, "loss": 0.0, "skipped": 10}, [], 10)
