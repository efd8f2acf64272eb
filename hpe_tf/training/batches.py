"""Endless shuffled batches, in an order that depends only on the seed and the step."""

import functools
import itertools
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from hpe_tf.data.cache import release_pages
from hpe_tf.errors import HpeError
from hpe_tf.training.backend import ON_JAX
from hpe_tf.training.trainer import Batch

ACCELERATOR_SHARE = 0.75  # of the accelerator's memory, the most that the data may take


@dataclass(frozen=True)
class Stream:
    """Arrays with a row per sample, of which each batch from step `start` on takes `count`."""

    arrays: Mapping[str, np.ndarray]
    count: int
    start: int = 0
    rows: np.ndarray | None = None
    """The rows of one pass, if that is not each row once."""

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())) if self.rows is None else self.rows)


class Batches:
    """Draws `{stream: {array: rows}}` batches. Each pass over a stream takes every row once, in a new order."""

    def __init__(self, streams: Mapping[str, Stream], seed: int = 0) -> None:
        self.streams, self.seed = streams, seed
        self._orders: dict[str, tuple[int, np.ndarray]] = {}
        self._take_resident = _copy_to_accelerator(streams) if ON_JAX else None

    def from_step(self, step: int = 0) -> Any:
        """Return endless input for `fit`, with the streams that have started by `step`. Set `steps_per_epoch`."""
        names = [name for name, stream in self.streams.items() if stream.start <= step]
        if not ON_JAX:
            return self._tf_dataset(step, names)
        read = self._take_resident or self.read
        return ((read({name: self.rows(name, at) for name in names}),) for at in itertools.count(step))

    def rows(self, name: str, step: int) -> np.ndarray:
        """Return the rows of stream `name` that make up the batch of `step`."""
        stream = self.streams[name]
        passes, places = np.divmod(np.arange(step * stream.count, (step + 1) * stream.count), len(stream))
        return np.concatenate([self._order(name, int(n))[places[passes == n]] for n in np.unique(passes)])

    def read(self, rows: Mapping[str, np.ndarray]) -> Batch:
        """Gather the given rows of each stream."""
        return {
            name: {key: _gather(array, rows[name]) for key, array in self.streams[name].arrays.items()} for name in rows
        }

    def _order(self, name: str, number: int) -> np.ndarray:
        cached = self._orders.get(name)
        if cached is None or cached[0] != number:
            random = np.random.default_rng([self.seed, zlib.crc32(name.encode()), number])
            stream = self.streams[name]
            order = random.permutation(len(stream) if stream.rows is None else stream.rows)
            cached = self._orders[name] = number, order.astype(np.int32)
        return cached[1]

    def _tf_dataset(self, step: int, names: list[str]) -> Any:
        """Under a `tf.distribute` strategy, each worker reads only the rows of its own replicas."""
        import tensorflow as tf

        strategy = tf.distribute.get_strategy()
        replicas = strategy.num_replicas_in_sync
        if any(self.streams[name].count % replicas for name in names):
            raise HpeError(f"the batch size must be a multiple of the number of devices, {replicas}")

        def share(at: int, replica: int) -> list[np.ndarray]:
            return tf.nest.flatten(
                self.read({name: np.split(self.rows(name, at), replicas)[replica] for name in names})
            )

        def dataset(context: Any) -> Any:
            own = replicas // context.num_input_pipelines
            example = self.read({name: np.zeros(self.streams[name].count // replicas, int) for name in names})
            arrays = tf.nest.flatten(example)

            def load(number: Any) -> tuple[Batch]:
                place = [number // own, number % own + own * context.input_pipeline_id]
                tensors = tf.numpy_function(share, place, [array.dtype for array in arrays])
                shaped = [tf.ensure_shape(tensor, array.shape) for tensor, array in zip(tensors, arrays, strict=True)]
                return (tf.nest.pack_sequence_as(example, shaped),)

            options = tf.data.Options()
            options.autotune.enabled = False  # closing an iterator would wait for the tuner to wake, for many seconds
            # `from_generator` would be shorter, but it makes malloc return every large block to the system at once.
            loaded = tf.data.Dataset.counter(step * own).map(tf.autograph.experimental.do_not_convert(load))
            return loaded.prefetch(2 * own).with_options(options)

        if tf.distribute.has_strategy():
            return strategy.distribute_datasets_from_function(dataset)
        return dataset(tf.distribute.InputContext())


def _gather(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    gathered = np.asarray(array[rows])
    release_pages(array)
    return gathered


def _copy_to_accelerator(streams: Mapping[str, Stream]) -> Callable[[Mapping[str, np.ndarray]], Batch] | None:
    """If the data fits on the accelerator, put it there and return a function like `Batches.read`.

    A small network consumes several gigabytes of pixels a second, which is more than a host can gather and send.
    """
    import jax

    limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", 0)
    arrays = {
        name: {key: np.asarray(array) for key, array in stream.arrays.items()} for name, stream in streams.items()
    }
    if (
        keras.distribution.distribution()
        or sum(array.nbytes for array in jax.tree.leaves(arrays)) > ACCELERATOR_SHARE * limit
    ):
        return None

    @jax.jit
    def take(arrays: Batch, rows: Mapping[str, Any]) -> Batch:
        return {name: {key: array[rows[name]] for key, array in arrays[name].items()} for name in rows}

    return functools.partial(take, jax.device_put(arrays))
