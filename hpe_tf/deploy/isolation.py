"""Calling a function in a fresh process, where a runtime may crash, and where its memory can be told apart."""

import os
import subprocess
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import msgspec

from hpe_tf.errors import HpeError

Argument = TypeVar("Argument")
Result = TypeVar("Result")
REFUSED = 3  # the exit status after an HpeError


def isolated(function: Callable[[Argument], Result], argument: Argument, crashed: str) -> Result:
    """Return `function(argument)`. Both pass as JSON, by the function's annotations. A crash raises `crashed`."""
    command = [sys.executable, "-P", "-m", __name__, function.__module__, function.__name__]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    request = msgspec.json.encode(argument, enc_hook=str)
    child = subprocess.run(command, input=request, capture_output=True, env=environment)
    if child.returncode == REFUSED and child.stdout:
        raise HpeError(child.stdout.decode())
    if child.returncode:
        last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise HpeError(f"{crashed} ({last_words or f'exit status {child.returncode}'})")
    return msgspec.json.decode(child.stdout, type=get_type_hints(function)["return"])


def _serve(function: Callable[[Any], Any]) -> None:
    reply = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # delegates print to stdout
    kind = next(iter(get_type_hints(function).values()))
    argument = msgspec.json.decode(sys.stdin.buffer.read(), type=kind, dec_hook=lambda _, text: Path(text))
    try:
        reply.write(msgspec.json.encode(function(argument)))
    except HpeError as error:
        reply.write(str(error).encode())
        sys.exit(REFUSED)


if __name__ == "__main__":
    _serve(getattr(import_module(sys.argv[1]), sys.argv[2]))
