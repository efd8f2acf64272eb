"""Numeric arrays from MATLAB's version 5 to 7 files. SciPy reads them too, but is not in the base install."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hpe_tf.data.label_files import MAX_VALUE
from hpe_tf.errors import HpeError

HEADER_BYTES, SIGNATURE = 128, b"\x00\x01IM"
MAX_BYTES = 1 << 24
MATRIX, COMPRESSED = 14, 15
NUMBER_TYPES = {1: "i1", 2: "u1", 3: "<i2", 4: "<u2", 5: "<i4", 6: "<u4", 7: "<f4", 9: "<f8", 12: "<i8", 13: "<u8"}
NUMERIC_CLASSES = range(6, 16)


def read_arrays(path: Path, **shapes: tuple[int, ...]) -> list[np.ndarray]:
    """Return the named arrays as finite float64, checked to have these shapes."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES)
    try:
        if data[HEADER_BYTES - len(SIGNATURE) : HEADER_BYTES] != SIGNATURE:
            raise ValueError("it has no little-endian version 5 header")
        found = dict(_matrices(data[HEADER_BYTES:]))
    except (IndexError, KeyError, ValueError, struct.error, zlib.error) as error:
        raise HpeError(f"{path} cannot be read as a MATLAB file: {error}") from None
    for name, shape in shapes.items():
        if name not in found:
            raise HpeError(f"{path}: expected the fields {', '.join(shapes)}; found no {name}")
        if found[name].shape != shape:
            raise HpeError(f"{path}: expected {name} to have the shape {shape}, found {found[name].shape}")
        if not (np.abs(found[name]) <= MAX_VALUE).all():
            raise HpeError(f"{path}: {name} holds NaN or an impossibly large number")
    return [found[name].astype(np.float64) for name in shapes]


def _matrices(data: bytes) -> Iterator[tuple[str, np.ndarray]]:
    budget = MAX_BYTES
    for kind, body in _elements(data):
        if kind == COMPRESSED:
            unpacked = zlib.decompressobj().decompress(body, max(budget, 1))
            budget -= len(unpacked)
            kind, body = list(_elements(unpacked))[0]  # noqa: RUF015
        if kind == MATRIX:
            (_, flags), (_, sizes), (_, name), *values = _elements(body)
            if flags[0] in NUMERIC_CLASSES and len(values) == 1:  # complex numbers have two
                array = np.frombuffer(values[0][1], NUMBER_TYPES[values[0][0]])
                yield name.decode("latin-1"), array.reshape(np.frombuffer(sizes, "<i4"), order="F")


def _elements(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the type and content of each tagged element."""
    start = 0
    while start < len(data):
        kind, size = struct.unpack_from("<II", data, start)
        if short := kind >> 16:  # up to four bytes share the tag's eight
            yield kind & 0xFFFF, data[start + 4 : start + 4 + short]
            start += 8
            continue
        if start + 8 + size > len(data):
            raise ValueError("it is cut short, or too large")
        yield kind, data[start + 8 : start + 8 + size]
        start += 8 + size + (0 if kind == COMPRESSED else -size % 8)
