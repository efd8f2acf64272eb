"""Where training runs, and the precision and compiler that are quickest there."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import keras

from hpe_tf.errors import HpeError
from hpe_tf.nets.variants import for_training
from hpe_tf.training.backend import ON_JAX
from hpe_tf.training.settings import Training


@dataclass(frozen=True)
class Devices:
    backend: str
    hardware: str
    precision: str
    xla: bool
    replicas: int
    chief: bool
    """Whether this process is the one that writes."""

    def prepare(self, network: keras.Model) -> keras.Model:
        """Return a copy of the network in the form that trains best here."""
        return for_training(network, self.precision, self.xla)


@contextlib.contextmanager
def use_devices(training: Training, distribute: bool = False) -> Iterator[Devices]:
    """Build and train models inside this block. With `distribute`, each batch is split over all devices."""
    with (_jax_devices if ON_JAX else _tensorflow_devices)(training, distribute) as devices:
        if training.batch_size % devices.replicas:
            raise HpeError(
                f"the batch size, {training.batch_size}, must be a multiple of the {devices.replicas} devices"
            )
        yield devices


def _precision(training: Training, gpu_capability: int, cpu_bfloat16: bool) -> str:
    if training.precision != "auto":
        return training.precision
    if gpu_capability:
        return "mixed_bfloat16" if gpu_capability >= 8 else "mixed_float16" if gpu_capability == 7 else "float32"
    return "mixed_bfloat16" if cpu_bfloat16 else "float32"


@contextlib.contextmanager
def _jax_devices(training: Training, distribute: bool) -> Iterator[Devices]:
    import jax

    if training.xla is False:
        raise HpeError("JAX always trains with XLA; remove training.xla = false")
    devices = jax.devices() if distribute else jax.devices()[:1]
    capability = (
        int(str(getattr(devices[0], "compute_capability", "0")).partition(".")[0])
        if devices[0].platform == "gpu"
        else 0
    )
    with keras.distribution.DataParallel(devices=devices).scope() if len(devices) > 1 else contextlib.nullcontext():
        yield Devices("jax", devices[0].device_kind, _precision(training, capability, False), True, len(devices), True)


@contextlib.contextmanager
def _tensorflow_devices(training: Training, distribute: bool) -> Iterator[Devices]:
    import tensorflow as tf

    gpus, chief = tf.config.list_physical_devices("GPU"), True
    if not distribute:
        strategy = tf.distribute.get_strategy()
    elif "TF_CONFIG" in os.environ:
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
        chief = strategy.extended.should_checkpoint
    else:
        strategy = tf.distribute.MirroredStrategy(tf.config.list_logical_devices("GPU" if gpus else "CPU"))
    details = tf.config.experimental.get_device_details(gpus[0]) if gpus else {}
    precision = _precision(training, details.get("compute_capability", (0,))[0], not gpus and _onednn_has_bfloat16())
    # XLA's convolutions are several times slower than oneDNN's on a CPU, and it cannot compile across replicas.
    xla = bool(gpus) and not distribute if training.xla == "auto" else training.xla
    with strategy.scope() if distribute else contextlib.nullcontext():
        yield Devices(
            "tensorflow", details.get("device_name", "cpu"), precision, xla, strategy.num_replicas_in_sync, chief
        )


def _onednn_has_bfloat16() -> bool:
    """Without both the instructions and oneDNN, bfloat16 is many times slower than float32."""
    cpu = Path("/proc/cpuinfo")
    enabled = os.environ.get("TF_ENABLE_ONEDNN_OPTS", "1").lower() not in ("0", "false")
    return enabled and cpu.exists() and "avx512_bf16" in cpu.read_text()
