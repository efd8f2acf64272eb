"""Random numbers that depend only on the seed, the step and a sample's place in the batch.

They are hashes, so they are the same on either backend, on any number of devices, and after a restart.
"""

import math
import zlib
from typing import NamedTuple

from keras import ops

from hpe_tf.training.backend import Tensor, computed_once

DRAWS_PER_SAMPLE = 128
GOLDEN = 0x61C88647  # spreads consecutive counters over the 32 bits


def _mix(x: Tensor) -> Tensor:
    """Scramble int32 values with Chris Wellons's lowbias32 constants."""
    for shift, factor in (16, 0x7FEB352D), (15, 0x846CA68B - 2**32), (16, 1):
        x = ops.bitwise_xor(x, ops.bitwise_and(ops.right_shift(x, shift), 2 ** (32 - shift) - 1)) * factor
    return x


class Random(NamedTuple):
    """A source of random numbers. Use each once, and `fork` it to get more."""

    key: Tensor
    replica: Tensor

    @classmethod
    def at(cls, seed: int, step: Tensor = 0, replica: Tensor = 0) -> "Random":
        key = _mix(ops.cast(step, "int32") * GOLDEN + zlib.crc32(str(seed).encode()) // 2)
        return cls(key, ops.cast(replica, "int32"))

    def fork(self, purpose: str) -> "Random":
        return Random(_mix(self.key + zlib.crc32(purpose.encode()) // 2), self.replica)

    def uniform(self, count: Tensor, *shape: int) -> Tensor:
        """Return (count, *shape) values in [0, 1), where `count` is this replica's share of the batch."""
        size = math.prod(shape)
        samples = _mix((ops.arange(count, dtype="int32") + self.replica * count) * GOLDEN + self.key)
        bits = _mix(samples[:, None] + ops.arange(size, dtype="int32") * GOLDEN)
        return ops.reshape(ops.cast(ops.bitwise_and(bits, 2**24 - 1), "float32") / 2**24, (-1, *shape))


class Draws:
    """Hands out a few random parameters per sample from one table, which keeps the graph small."""

    def __init__(self, random: Random, count: Tensor, size: int = DRAWS_PER_SAMPLE) -> None:
        self._table = computed_once(random.uniform(count, size))
        self._used = 0

    def uniform(self, low: Tensor = 0.0, high: Tensor = 1.0, *shape: int) -> Tensor:
        """Return (N, *shape) values."""
        start, self._used = self._used, self._used + math.prod(shape)
        if self._used > self._table.shape[1]:
            raise IndexError(f"more than {self._table.shape[1]} draws per sample")
        return low + (high - low) * ops.reshape(self._table[:, start : self._used], (-1, *shape))

    def around(self, reach: Tensor, *shape: int) -> Tensor:
        """Return (N, *shape) values within ±`reach`."""
        return self.uniform(-reach, reach, *shape)

    def chance(self, probability: float, *shape: int) -> Tensor:
        """Return (N, *shape) ones and zeros."""
        return ops.cast(self.uniform(0.0, 1.0, *shape) < probability, "float32")
