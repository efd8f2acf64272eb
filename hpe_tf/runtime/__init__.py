"""Running models: LiteRT or ONNX Runtime, without TensorFlow."""
