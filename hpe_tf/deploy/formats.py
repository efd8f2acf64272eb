"""What an export can be. The command line reads these names without importing a converter."""

from typing import Literal

Format = Literal["tflite", "onnx"]
Precision = Literal["fp32", "fp16", "int8"]
Part = Literal["pose", "detector"]

INPUT_NAME = "image"
OUTPUT_NAME = "output"
