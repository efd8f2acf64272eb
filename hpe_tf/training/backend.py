"""The few things that TensorFlow and JAX spell differently inside a training step."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import keras

Tensor = Any
Function = TypeVar("Function", bound=Callable[..., Any])
ON_JAX = keras.backend.backend() == "jax"

if ON_JAX:
    import jax
else:
    import tensorflow as tf


def fused(function: Function) -> Function:
    """Compile with XLA even if the rest of the step is not. On a CPU it helps pixel work and hurts networks."""
    return function if ON_JAX else tf.function(function, jit_compile=True, autograph=False)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that runs outside the training step. Variables keep their present values."""
    return jax.jit(function) if ON_JAX else tf.function(function, autograph=False)


def computed_once(values: Any) -> Any:
    """Keep XLA on JAX from working `values` out anew inside each kernel that reads them."""
    return jax.lax.optimization_barrier(values) if ON_JAX else values


def replica_index() -> Tensor:
    """Which share of the batch this is. Under JAX a step always sees the whole batch."""
    return 0 if ON_JAX else tf.distribute.get_replica_context().replica_id_in_sync_group


def mean_over_replicas(values: Any) -> Any:
    """Average a tensor, or a list of them, over the devices that share the batch."""
    if ON_JAX or not tf.distribute.has_strategy():
        return values
    return tf.distribute.get_replica_context().all_reduce("MEAN", values)


def reducible(logs: dict[str, Tensor]) -> dict[str, Tensor]:
    """Keras averages a step's logs over several workers along their first axis, so there they need one."""
    several = isinstance(tf.distribute.get_strategy(), tf.distribute.MultiWorkerMirroredStrategy)
    return {name: value[None] for name, value in logs.items()} if several else logs


def same_on_all_workers(number: int) -> bool:
    """Call this outside the step, on every worker."""
    if ON_JAX or not tf.distribute.has_strategy():
        return True
    strategy = tf.distribute.get_strategy()
    numbers = strategy.gather(strategy.experimental_distribute_values_from_function(lambda _: tf.constant([number])), 0)
    return bool(tf.reduce_all(numbers == number))


def differentiate(
    function: Callable[[], tuple[Tensor, Any]], trainable: Sequence[keras.Variable], others: Sequence[keras.Variable]
) -> tuple[list[Tensor], Any]:
    """Return the gradients of `function`'s first result, and its second. It may assign to `others`."""
    if not ON_JAX:
        with tf.GradientTape() as tape:
            loss, extra = function()
        return tape.gradient(loss, list(trainable), unconnected_gradients="zero"), extra

    # JAX differentiates pure functions, so the variables go in as arguments and their new values come out.
    def pure(values: list[Tensor]) -> tuple[Tensor, Any]:
        with keras.StatelessScope([*zip(trainable, values, strict=True), *constants]):
            loss, extra = function()
            return loss, (extra, [variable.value for variable in others])

    constants = [(variable, variable.value) for variable in others]
    gradients, (extra, updates) = jax.grad(pure, has_aux=True)([variable.value for variable in trainable])
    assign(others, updates)
    return gradients, extra


def apply_gradients(optimizer: keras.Optimizer, gradients: list[Tensor], variables: Sequence[keras.Variable]) -> None:
    """Take one optimizer step with gradients that are already averaged over the replicas."""
    if ON_JAX:
        state = [variable.value for variable in optimizer.variables]
        values, state = optimizer.stateless_apply(state, gradients, [variable.value for variable in variables])
        assign([*variables, *optimizer.variables], [*values, *state])
    else:
        # Keras would sum over the replicas again, and only after clipping each replica's share on its own.
        getattr(optimizer, "inner_optimizer", optimizer)._all_reduce_sum_gradients = list
        optimizer.apply(gradients, variables)


def assign(variables: Sequence[keras.Variable], values: Sequence[Tensor]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)
