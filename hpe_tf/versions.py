"""Stored formats carry a version, and a newer one than this release knows is refused by name."""

from typing import TypeVar

import msgspec

from hpe_tf.errors import HpeError

Record = TypeVar("Record")


class _Version(msgspec.Struct):
    format_version: int


def refuse_newer(what: object, version: int, known: int) -> None:
    """Raise if `what` was stored in a later format version than this release knows."""
    if version > known:
        raise HpeError(f"{what} has format version {version}; upgrade hpe_tf to read it")


def decode_versioned(what: object, text: bytes | str, kind: type[Record], known: int) -> Record:
    """Decode JSON, or raise msgspec's error. The version is read first, as a newer record need not fit `kind`."""
    refuse_newer(what, msgspec.json.decode(text, type=_Version).format_version, known)
    return msgspec.json.decode(text, type=kind)
