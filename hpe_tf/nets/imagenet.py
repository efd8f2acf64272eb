"""The ImageNet classifiers that the two papers turn into pose networks."""

from pathlib import Path

import keras
import numpy as np
from keras import layers
from safetensors import SafetensorError

from hpe_tf.errors import HpeError
from hpe_tf.nets.alexnet import alexnet
from hpe_tf.nets.applications import APPLICATIONS, application
from hpe_tf.nets.googlenet import googlenet
from hpe_tf.nets.pretrained import load_keras_weights, load_torch_weights
from hpe_tf.nets.resnet import resnet18

OWN = {"resnet18": resnet18, "alexnet": alexnet, "googlenet": googlenet}
PICKLES = (".pt", ".pth", ".bin", ".ckpt", ".pkl")
LEAST_SIZES = dict.fromkeys([*APPLICATIONS, "googlenet"], 32) | {"alexnet": 63}

# The means and deviations of raw R, G and B that weights expect.
TORCHVISION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
INCEPTION = (127.5,) * 3, (127.5,) * 3
CAFFE = (123.68, 116.779, 103.939), (1.0,) * 3


def imagenet_network(kind: str, size: int = 224, weights: str = "") -> keras.Model:
    """Map (N, size, size, 3) raw pixels to three angles, by a linear layer in place of the classifier's last.

    `weights` is a Hugging Face repository or a .safetensors file with torchvision's or timm's names, the .h5 file of a
    `keras.applications` classifier, or "" for a random start.
    """
    trunk = _trunk(kind, size, weights)
    return keras.Model(trunk.input, layers.Dense(3, dtype="float32", name="head")(trunk.output), name=kind)


def _trunk(kind: str, size: int, weights: str) -> keras.Model:
    suffix = Path(weights).suffix.lower()
    from_keras = suffix == ".h5"
    if suffix in PICKLES:
        raise HpeError(f"{weights} is a pickle, which can run code; save its state_dict as .safetensors")
    if from_keras and kind in OWN:
        raise HpeError(f"keras.applications has no {kind}; give its weights as .safetensors, not as {weights}")
    if size < LEAST_SIZES.get(kind, 0):
        raise HpeError(f"{kind} needs a size of at least {LEAST_SIZES[kind]} px, not {size}")
    mean, deviation = np.array(CAFFE if from_keras else INCEPTION if kind == "googlenet" else TORCHVISION)
    image = keras.Input((size, size, 3), name="image")
    x = layers.Rescaling((1 / deviation).tolist(), (-mean / deviation).tolist())(image)
    trunk = keras.Model(image, OWN[kind](x) if kind in OWN else application(kind, x, torch_form=not from_keras))
    try:
        if from_keras:
            load_keras_weights(trunk, APPLICATIONS[kind], weights)
        elif weights:
            load_torch_weights(trunk, weights)
    except (OSError, KeyError, TypeError, ValueError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise HpeError(f"cannot load {kind} weights from {weights}: {reason}") from None
    return trunk
