"""ResNet18 as torchvision defines it. Layers with weights carry its names."""

from keras import KerasTensor, layers


def resnet18(x: KerasTensor) -> KerasTensor:
    """Map normalised images to (N, 512) features."""
    x = layers.ZeroPadding2D(1)(convolution(x, 64, 7, 2, "conv1", "bn1"))
    x = layers.ReLU()(layers.MaxPooling2D(3, 2)(x))  # equal to pooling after the ReLU, on a quarter of the values
    for stage, width in enumerate((64, 128, 256, 512), 1):
        x = _block(x, width, 1 if stage == 1 else 2, f"layer{stage}.0")
        x = _block(x, width, 1, f"layer{stage}.1")
    return layers.GlobalAveragePooling2D()(x)


def _block(x: KerasTensor, width: int, stride: int, name: str) -> KerasTensor:
    y = layers.ReLU()(convolution(x, width, 3, stride, f"{name}.conv1", f"{name}.bn1"))
    y = convolution(y, width, 3, 1, f"{name}.conv2", f"{name}.bn2")
    if stride > 1:
        x = convolution(x, width, 1, stride, f"{name}.downsample.0", f"{name}.downsample.1")
    return layers.ReLU()(layers.Add()([x, y]))


def convolution(
    x: KerasTensor, width: int, kernel: int, stride: int, name: str, norm: str, epsilon: float = 1e-5
) -> KerasTensor:
    """A convolution and its BatchNorm as PyTorch computes them, without activation."""
    if stride > 1 and kernel > 1:
        x = layers.ZeroPadding2D(kernel // 2)(x)  # "same" would pad more on the right than on the left
    padding = "valid" if stride > 1 else "same"
    x = layers.Conv2D(width, kernel, stride, padding, use_bias=False, kernel_initializer="he_normal", name=name)(x)
    return layers.BatchNormalization(momentum=0.9, epsilon=epsilon, name=norm)(x)
