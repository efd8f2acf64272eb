"""What an export can be, and what can run it. The command line reads these names without importing a converter."""

from typing import Literal

Format = Literal["tflite", "onnx", "c"]
Precision = Literal["fp32", "fp16", "int8"]
Part = Literal["pose", "detector"]

SUFFIXES: dict[Format, str] = {"tflite": ".tflite", "onnx": ".onnx", "c": ".h"}
CONVERTED = ".tflite", ".onnx"
RUNTIME_SUFFIXES = {"litert": ".tflite", "onnxruntime": ".onnx", "opencv": ".onnx"}
"""What each runtime reads. The first for a suffix is its default."""

INPUT_NAME = "image"
OUTPUT_NAME = "output"
