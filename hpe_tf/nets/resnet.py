"""ResNet18 as torchvision defines it, with the linear output that Kuhnke and Ostermann put on it."""

from pathlib import Path

import keras
import numpy as np
from keras import layers

from hpe_tf.errors import HpeError

IMAGENET_WEIGHTS = "timm/resnet18.tv_in1k"
IMAGENET_MEAN = np.array([0.485, 0.456, 0.406])
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225])


def resnet18(size: int = 224, outputs: int = 3, weights: str = IMAGENET_WEIGHTS) -> keras.Model:
    """Map (N, size, size, 3) raw pixels to (N, outputs).

    `weights` is a Hugging Face repository, a .safetensors file with torchvision's names, or "" for a random start.
    """
    image = keras.Input((size, size, 3), name="image")
    x = layers.Rescaling((1 / 255 / IMAGENET_DEVIATION).tolist(), (-IMAGENET_MEAN / IMAGENET_DEVIATION).tolist())(image)
    x = layers.ZeroPadding2D(1)(_convolution(x, 64, 7, 2, "conv1", "bn1"))
    x = layers.ReLU()(layers.MaxPooling2D(3, 2)(x))  # equal to pooling after the ReLU, on a quarter of the values
    for stage, width in enumerate((64, 128, 256, 512), 1):
        x = _block(x, width, 1 if stage == 1 else 2, f"layer{stage}.0")
        x = _block(x, width, 1, f"layer{stage}.1")
    x = layers.GlobalAveragePooling2D(name="features")(x)
    network = keras.Model(image, layers.Dense(outputs, dtype="float32", name="head")(x), name="resnet18")
    if weights:
        _load_torch_weights(network, weights)
    return network


def _block(x: keras.KerasTensor, width: int, stride: int, name: str) -> keras.KerasTensor:
    y = layers.ReLU()(_convolution(x, width, 3, stride, f"{name}.conv1", f"{name}.bn1"))
    y = _convolution(y, width, 3, 1, f"{name}.conv2", f"{name}.bn2")
    if stride > 1:
        x = _convolution(x, width, 1, stride, f"{name}.downsample.0", f"{name}.downsample.1")
    return layers.ReLU()(layers.Add()([x, y]))


def _convolution(x: keras.KerasTensor, width: int, kernel: int, stride: int, name: str, norm: str) -> keras.KerasTensor:
    if stride > 1 and kernel > 1:
        x = layers.ZeroPadding2D(kernel // 2)(x)  # "same" would pad more on the right than on the left
    padding = "valid" if stride > 1 else "same"
    x = layers.Conv2D(width, kernel, stride, padding, use_bias=False, kernel_initializer="he_normal", name=name)(x)
    return layers.BatchNormalization(momentum=0.9, epsilon=1e-5, name=norm)(x)


def _load_torch_weights(network: keras.Model, source: str) -> None:
    from huggingface_hub import hf_hub_download
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    try:
        tensors = load_file(
            source if Path(source).suffix == ".safetensors" else hf_hub_download(source, "model.safetensors")
        )
        for layer in network.layers:
            if isinstance(layer, layers.Conv2D):
                layer.set_weights([tensors[f"{layer.name}.weight"].transpose(2, 3, 1, 0)])
            elif isinstance(layer, layers.BatchNormalization):
                parts = ("weight", "bias", "running_mean", "running_var")
                layer.set_weights([tensors[f"{layer.name}.{part}"] for part in parts])
    except (OSError, KeyError, ValueError, SafetensorError) as error:
        reason = str(error).strip().splitlines()[0]
        raise HpeError(f"cannot load ResNet18 weights from {source}: {reason}") from None
