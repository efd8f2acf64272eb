"""How long each stage trains."""

import math
from typing import NamedTuple

import keras

from hpe_tf.training.settings import Training

DEFAULT_STEPS = 1600
DEFAULT_MACS = 55e6
NETWORK_SHARE = 0.6  # of a step's time, for a network of DEFAULT_MACS
REPORT_STEPS = 150


class Round(NamedTuple):
    """Each network's steps, as a share of those that were asked for."""

    detector: float
    pose: float


SCOUT, FIRST, FINAL = Round(0.2, 0.2), Round(0.25, 0.25), Round(0.4, 1.0)


def default_steps(network: keras.Model) -> int:
    """Return as many steps as take the time that `default` needs for DEFAULT_STEPS, but no more than that."""
    macs = sum(
        math.prod(layer.kernel.shape) * math.prod(layer.output.shape[1:-1])
        for layer in network._flatten_layers()
        if hasattr(layer, "kernel")
    )
    return round(DEFAULT_STEPS / max(1 + NETWORK_SHARE * (macs / DEFAULT_MACS - 1), 1))


def training_of(steps: float) -> Training:
    return Training(
        steps=math.ceil(steps),
        batch_size=32,
        learning_rate=1e-3,
        warmup=20,
        weight_decay=0.0,
        average=0.98,
        report_every=REPORT_STEPS,
        checkpoint_seconds=20.0,
    )
