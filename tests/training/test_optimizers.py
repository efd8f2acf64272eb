import keras
import numpy as np
import pytest

from hpe_tf.training.optimizers import Schedule, make_optimizer
from hpe_tf.training.recipe import load_recipe
from hpe_tf.training.settings import Training


def test_the_rate_drops_tenfold_at_each_step_size():
    schedule = Schedule(load_recipe("amador-resnet50").training)
    rates = [float(schedule(keras.ops.convert_to_tensor(step))) for step in (0, 20_999, 21_000, 62_999)]
    assert rates == pytest.approx([1e-5, 1e-5, 1e-6, 1e-7], rel=1e-5)


def test_nesterov_steps_as_caffe_does_and_spares_biases():
    network = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    network.set_weights([np.ones((1, 1)), np.ones(1)])
    training = Training(optimizer="nesterov", learning_rate=0.1, warmup=0, decay=False, weight_decay=0.5)
    optimizer = make_optimizer(training, network)
    weights, history = np.ones(2), np.zeros(2)
    for gradient in 1.0, -2.0, 0.5:
        optimizer.apply([keras.ops.full(weight.shape, gradient) for weight in network.weights], network.weights)
        before, history = history, 0.9 * history + 0.1 * (gradient + weights * [0.5, 0])
        weights -= 1.9 * history - 0.9 * before
    np.testing.assert_allclose([weight.item() for weight in network.get_weights()], weights, rtol=1e-5)
