"""Training, on TensorFlow or, where that is not installed or KERAS_BACKEND asks for it, on JAX."""

import os
from importlib.util import find_spec

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
if find_spec("jax") and not find_spec("tensorflow"):
    os.environ.setdefault("KERAS_BACKEND", "jax")
