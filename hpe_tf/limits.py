"""The largest inputs that are accepted. docs/limits.md explains them."""

MAX_SIDE = 32_000  # OpenCV warps address pixels with 16 bits
MAX_PHOTO_PIXELS = 256_000_000
MAX_FRAME_PIXELS = 72_000_000
MAX_PHOTO_BYTES = 1 << 30
MAX_FACES = 2000
MIN_BOX_SIDE, MAX_BOX_SIDE = 2, 1e6
MAX_TABLE_BYTES = 1 << 30
MAX_TABLE_CELLS = 100_000_000
MAX_LINE_LENGTH = 100_000
MAX_MODEL_BYTES = 2 * 10**9  # about what TFLite and ONNX can hold in one file
