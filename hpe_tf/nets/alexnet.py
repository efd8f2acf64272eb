"""AlexNet as torchvision defines it: one tower, without response normalisation. Layers with weights carry its names."""

from functools import partial

from keras import KerasTensor, layers

DROPOUT = 0.5


def alexnet(x: KerasTensor) -> KerasTensor:
    """Map normalised images to (N, 4096) features."""
    convolution = partial(layers.Conv2D, padding="same", activation="relu", kernel_initializer="he_normal")
    x = convolution(64, 11, 4, padding="valid", name="features.0")(layers.ZeroPadding2D(2)(x))
    x = convolution(192, 5, name="features.3")(layers.MaxPooling2D(3, 2)(x))
    x = layers.MaxPooling2D(3, 2)(x)
    for number, width in (6, 384), (8, 256), (10, 256):
        x = convolution(width, 3, name=f"features.{number}")(x)
    return hidden_layers(layers.MaxPooling2D(3, 2)(x), "classifier.1", "classifier.4")


def hidden_layers(x: KerasTensor, *names: str) -> KerasTensor:
    """The fully connected end of AlexNet, which VGG shares."""
    x = layers.Flatten()(x)
    for name in names:
        x = layers.Dropout(DROPOUT)(layers.Dense(4096, "relu", name=name)(x))
    return x
