"""Named protocols. Two scores can be compared only if they name the same one."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hpe_tf.data.aflw2000 import file_numbers
from hpe_tf.data.faces import Faces
from hpe_tf.errors import HpeError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Protocol:
    name: str
    kind: str
    """The `Faces.kind` that it applies to."""
    description: str
    part: Callable[[Faces], np.ndarray] = lambda faces: np.ones(len(faces), bool)
    """The (N,) mask of the faces that it is about."""
    max_angle: float = np.inf
    """Faces with a label beyond this many degrees are skipped, and counted."""
    size: int | None = None
    """The number of faces in a complete copy of the data set."""


_AFLW2000 = Protocol("aflw2000", "AFLW2000", "faces labelled within ±99°", max_angle=99, size=2000)
PROTOCOLS = (
    _AFLW2000,
    replace(
        _AFLW2000,
        name="aflw2000-even",
        description=f"even file numbers, {_AFLW2000.description}",
        part=lambda faces: file_numbers(faces) % 2 == 0,
    ),
    replace(
        _AFLW2000,
        name="aflw2000-odd",
        description=f"odd file numbers, {_AFLW2000.description}",
        part=lambda faces: file_numbers(faces) % 2 == 1,
    ),
    Protocol("manifest", "manifest", "every row"),
    Protocol("renders", "renders", "every render, over a fixed background"),
)
"""The first of each kind is its default."""


def choose_protocol(faces: Faces, name: str | None = None) -> Protocol:
    """Return the named protocol, or the default for `faces`. An incomplete data set adds "-partial" to the name."""
    if faces.rotations is None:
        raise HpeError(
            f"{faces.root}: expected AFLW2000, renders or a manifest with yaw, pitch and roll; "
            f"found {len(faces)} images without pose labels"
        )
    fitting = [protocol for protocol in PROTOCOLS if protocol.kind == faces.kind]
    protocol = next((protocol for protocol in fitting if name in (None, protocol.name)), None)
    if protocol is None:
        raise HpeError(f"{faces.kind} data has no protocol {name!r}; use {', '.join(each.name for each in fitting)}")
    if protocol.size in (None, len(faces)):
        return protocol
    log.warning(
        "%s: %s has %d faces, found %d; this score is not comparable with published ones",
        *(faces.root, faces.kind, protocol.size, len(faces)),
    )
    return replace(protocol, name=f"{protocol.name}-partial")
