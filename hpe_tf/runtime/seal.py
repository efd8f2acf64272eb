"""A checksum inside an exported file. LiteRT may crash on a damaged one, and wrong weights give no error at all.

The seal is a metadata entry that spells out the file's length, and is found by searching for that. So a file that
another tool has rewritten, such as an accelerator's compiler, counts as having none.
"""

import zlib
from collections.abc import Callable

SEAL_KEY = "hpe_tf.seal"
BLANK = b"0" * 8


def sealed(write: Callable[[bytes], bytes]) -> bytes:
    """Seal a file. `write` returns it, with the given value as its SEAL_KEY entry."""
    blank = write(_label(0) + BLANK)
    content = blank.replace(_label(0), _label(len(blank)))
    return content.replace(_label(len(content)) + BLANK, _label(len(content)) + _checksum(content))


def is_broken(content: bytes) -> bool:
    label = _label(len(content))
    return label in content and label + _checksum(content) not in content


def _label(length: int) -> bytes:
    return b"%010d bytes, CRC-32 " % length


def _checksum(content: bytes) -> bytes:
    """In hexadecimal, of everything but itself."""
    label, view = _label(len(content)), memoryview(content)
    start = content.index(label) + len(label)
    return b"%08x" % zlib.crc32(view[start + len(BLANK) :], zlib.crc32(view[:start]))
