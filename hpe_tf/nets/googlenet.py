"""GoogLeNet as torchvision defines it: with BatchNorm, and 3×3 kernels where the original has 5×5.

It has no auxiliary heads. Layers with weights carry torchvision's names.
"""

from keras import KerasTensor, layers

from hpe_tf.nets.resnet import convolution

INCEPTIONS = {
    "3a": (64, 96, 128, 16, 32, 32),
    "3b": (128, 128, 192, 32, 96, 64),
    "4a": (192, 96, 208, 16, 48, 64),
    "4b": (160, 112, 224, 24, 64, 64),
    "4c": (128, 128, 256, 24, 64, 64),
    "4d": (112, 144, 288, 32, 64, 64),
    "4e": (256, 160, 320, 32, 128, 128),
    "5a": (256, 160, 320, 32, 128, 128),
    "5b": (384, 192, 384, 48, 128, 128),
}
"""The widths of each module's convolutions, from Table 1 of Szegedy et al."""
POOL_BEFORE = {"3a": 3, "4a": 3, "5a": 2}
DROPOUT = 0.4


def googlenet(x: KerasTensor) -> KerasTensor:
    """Map normalised images to (N, 1024) features."""
    x = _halve(_unit(x, 64, 7, "conv1", stride=2), 3)
    x = _unit(_unit(x, 64, 1, "conv2"), 192, 3, "conv3")
    for name, widths in INCEPTIONS.items():
        x = _inception(_halve(x, POOL_BEFORE[name]) if name in POOL_BEFORE else x, widths, f"inception{name}.branch")
    return layers.Dropout(DROPOUT)(layers.GlobalAveragePooling2D()(x))


def _inception(x: KerasTensor, widths: tuple[int, ...], name: str) -> KerasTensor:
    branches = [
        _unit(x, widths[0], 1, f"{name}1"),
        _unit(_unit(x, widths[1], 1, f"{name}2.0"), widths[2], 3, f"{name}2.1"),
        _unit(_unit(x, widths[3], 1, f"{name}3.0"), widths[4], 3, f"{name}3.1"),
        _unit(layers.MaxPooling2D(3, 1, "same")(x), widths[5], 1, f"{name}4.1"),
    ]
    return layers.Concatenate()(branches)


def _unit(x: KerasTensor, width: int, kernel: int, name: str, stride: int = 1) -> KerasTensor:
    return layers.ReLU()(convolution(x, width, kernel, stride, f"{name}.conv", f"{name}.bn", epsilon=1e-3))


def _halve(x: KerasTensor, kernel: int) -> KerasTensor:
    """Pool with PyTorch's `ceil_mode`: a last window may hang over the right and the bottom."""
    return layers.MaxPooling2D(kernel, 2, "same" if (x.shape[1] - kernel) % 2 else "valid")(x)
