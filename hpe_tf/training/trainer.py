"""The training step that every objective shares."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from hpe_tf.nets.variants import twin
from hpe_tf.training import backend
from hpe_tf.training.backend import Tensor
from hpe_tf.training.randomness import Random

Batch = dict[str, dict[str, Tensor]]


class Trainer(keras.Model):
    """Wraps a network for `compile` and `fit`. Subclasses write `objective` in `keras.ops`.

    A step whose loss or gradient is not finite changes nothing but the loss scale, and is counted in `skipped`.
    With `average` above zero, `averaged` follows the network as a moving average with that decay.
    """

    def __init__(self, network: keras.Model, terms: Sequence[str], average: float = 0.0, seed: int = 0) -> None:
        # Under this policy, `compile` adds loss scaling to the optimizer.
        half = any(layer.compute_dtype == "float16" for layer in network._flatten_layers())
        super().__init__(dtype="mixed_float16" if half else "float32", autocast=False)
        self.network, self.average, self.seed = network, average, seed
        # JAX takes statistics over the whole batch anyway.
        if not backend.ON_JAX and self.distribute_strategy.num_replicas_in_sync > 1:
            for layer in network._flatten_layers():
                if isinstance(layer, keras.layers.BatchNormalization):
                    layer.synchronized = True
        self.averaged = network
        if average:
            self.averaged = twin(network)
            self.averaged.trainable = False
        self.step = self.add_weight((), "zeros", "int32", trainable=False, name="step")
        self.skipped = self.add_weight((), "zeros", "int32", trainable=False, name="skipped")
        self.means = [keras.metrics.Mean(name, dtype="float32") for name in ("loss", *terms)]
        self.built = True

    @property
    def metrics(self) -> list[keras.Metric]:
        return list(self.means)

    def compile(self, *arguments: Any, **options: Any) -> None:
        super().compile(*arguments, **options)
        if not self.optimizer.built:
            self.optimizer.build(self.trainable_variables)

    def _maybe_symbolic_build(self, **_data: Any) -> None:
        """All is built already. Keras would first average a batch over the workers, which fails on nested batches."""

    def call(self, images: Tensor) -> Tensor:
        return self.averaged(images, training=False)

    def objective(self, batch: Batch, random: Random) -> dict[str, Tensor]:
        """Return the "loss" and any of the named terms, each a mean over the batch."""
        raise NotImplementedError

    def gradient_limit(self, batch: Batch) -> float:
        """Return the global norm at which to clip this batch's gradient, or zero for no clipping."""
        return 0.0

    def train_step(self, *arguments: Any) -> Any:
        """Keras passes `(data)` on TensorFlow, and `(state, data)` on JAX, where the new state is returned too."""
        batch = keras.utils.unpack_x_y_sample_weight(arguments[-1])[0]
        if not backend.ON_JAX:
            return backend.reducible(self._update(batch))
        groups = (
            self.trainable_variables,
            self.non_trainable_variables,
            self.optimizer.variables,
            self.metrics_variables,
        )
        mapping = [pair for group in zip(groups, arguments[0], strict=True) for pair in zip(*group, strict=True)]
        with keras.StatelessScope(mapping):
            logs = self._update(batch)
            return logs, tuple([variable.value for variable in group] for group in groups)

    def _update(self, batch: Batch) -> dict[str, Tensor]:
        trainable = self.trainable_variables
        inner_optimizer: keras.Optimizer = getattr(self.optimizer, "inner_optimizer", self.optimizer)
        guarded = [*self.network.weights, *inner_optimizer.variables]
        before = [ops.convert_to_tensor(variable.value) * 1 for variable in guarded]
        scale = self.optimizer.scale_loss(1.0)

        def scaled_loss() -> tuple[Tensor, dict[str, Tensor]]:
            terms = self.objective(batch, Random.at(self.seed, self.step, backend.replica_index()))
            return terms["loss"] * scale, terms

        gradients, terms = backend.differentiate(scaled_loss, trainable, self.non_trainable_variables)
        loss, *gradients = backend.mean_over_replicas([terms["loss"], *gradients])
        norm = ops.sqrt(sum(ops.sum(ops.square(gradient)) for gradient in gradients)) / scale
        if limit := self.gradient_limit(batch):
            factor = limit / ops.maximum(norm, limit)
            gradients = [gradient * factor for gradient in gradients]
        backend.apply_gradients(self.optimizer, gradients, trainable)

        finite = ops.isfinite(loss + norm)
        backend.assign(guarded, [ops.where(finite, new.value, old) for new, old in zip(guarded, before, strict=True)])
        self._follow_network()
        self.step.assign(self.step + 1)
        self.skipped.assign(self.skipped + 1 - ops.cast(finite, "int32"))
        for mean in self.means:
            mean.update_state(ops.where(finite, terms.get(mean.name, 0.0), 0.0), ops.cast(finite, "float32"))
        return {mean.name: mean.result() for mean in self.means}

    def _follow_network(self) -> None:
        if self.average:
            # Early on, a long memory would mostly hold the random start.
            rate = ops.maximum(1 - self.average, 9 / (10 + ops.cast(self.step, "float32")))
            for mean, weight in zip(self.averaged.weights, self.network.weights, strict=True):
                mean.assign(mean + rate * (weight - mean))
