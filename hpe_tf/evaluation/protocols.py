"""Named protocols. Two scores can be compared only if they name the same one."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from hpe_tf.data.aflw import SPLIT
from hpe_tf.data.faces import Faces
from hpe_tf.errors import HpeError

PARTIAL = "-partial"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Protocol:
    """The faces to score. Their reader fixes the boxes, the calibration and the Euler order."""

    name: str
    kind: str
    """The `Faces.kind` that it applies to."""
    description: str
    size: int | None = None
    """The number of its faces in a complete copy of the data set."""
    part: str = ""
    variant: str = ""
    """What to ask the reader for, to get that kind."""
    max_angle: float = np.inf
    """Faces with a label beyond this many degrees are skipped, and counted."""
    yaw_only: bool = False

    def covers(self, faces: Faces) -> np.ndarray:
        """Return the (N,) mask of the faces that it is about."""
        return faces.in_part(self.part) if self.part else np.ones(len(faces), bool)

    def extended(self, suffix: str, remark: str = "") -> "Protocol":
        return replace(self, name=self.name + suffix, description=", ".join(filter(None, (self.description, remark))))

    def partial(self) -> "Protocol":
        return self if PARTIAL in self.name else self.extended(PARTIAL)


_WITHIN_99, _POSIT = "labelled within ±99°", "labelled by POSIT"
_COLOUR, _DEPTH = "poses in the colour camera's frame", "poses in the depth camera's frame"
PROTOCOLS = (
    Protocol("aflw2000", "AFLW2000", f"faces {_WITHIN_99}", 2000, max_angle=99),
    Protocol("aflw2000-even", "AFLW2000", f"even file numbers, {_WITHIN_99}", 1040, "even", max_angle=99),
    Protocol("aflw2000-odd", "AFLW2000", f"odd file numbers, {_WITHIN_99}", 960, "odd", max_angle=99),
    Protocol("300w-lp", "300W-LP", f"faces {_WITHIN_99}", 122450, max_angle=99),
    Protocol("biwi", "Biwi", f"all frames, {_COLOUR}", 15678),
    Protocol("biwi-uncalibrated", "Biwi-uncalibrated", f"all frames, {_DEPTH}", 15678, variant="uncalibrated"),
    Protocol("biwi+", "Biwi+", f"all frames, {_COLOUR}", 15678, variant="plus"),
    Protocol("biwi+uncalibrated", "Biwi+uncalibrated", f"all frames, {_DEPTH}", 15678, variant="plus-uncalibrated"),
    Protocol("biwi-fsanet", "Biwi-FSA-Net", f"the frames that MTCNN found, {_DEPTH}", 13219, variant="fsanet"),
    Protocol(
        "biwi-dockerface", "Biwi-Dockerface", f"those that Dockerface found, {_DEPTH}", 15666, variant="dockerface"
    ),
    Protocol("biwi-whenet", "Biwi-WHENet", f"the frames that YOLOv3 found, {_DEPTH}", 15636, variant="whenet"),
    Protocol("synhead", "SynHead", "all frames, over a fixed background", 510960),
    Protocol("aflw", "AFLW", "the test part of hpe_tf's split", SPLIT["test"], "test"),
    Protocol("aflw-validation", "AFLW", "the validation part of hpe_tf's split", SPLIT["validation"], "validation"),
    Protocol("afw", "AFW", "all faces, yaw only", 468, yaw_only=True),
    Protocol("300w", "300W", f"the test faces of HELEN, LFPW and IBUG, {_POSIT}", 689, "test"),
    Protocol("300w-private", "300W", f"the indoor and outdoor faces, {_POSIT}", 600, "private"),
    Protocol("300w-train", "300W", f"the training faces of HELEN, LFPW and AFW, {_POSIT}", 3148, "train"),
    Protocol("landmarks", "landmarks", f"every face, {_POSIT}"),
    Protocol("manifest", "manifest", "every row"),
    Protocol("renders", "renders", "every render, over a fixed background"),
)
"""A kind's default is the first of its protocols that covers any of the faces."""


def variant_of(name: str | None) -> str:
    """Return the variant of a data set that the named protocol needs."""
    variants = {protocol.name: protocol.variant for protocol in PROTOCOLS}
    if name is not None and name.lower() not in variants:
        raise HpeError(f"there is no protocol {name!r}; use {', '.join(variants)}")
    return "" if name is None else variants[name.lower()]


def choose_protocol(faces: Faces, name: str | None = None) -> Protocol:
    """Return the named protocol, or the default for `faces`. An incomplete data set adds "-partial" to the name."""
    if faces.rotations is None:
        raise HpeError(
            f"{faces.origin}: expected a labelled data set, or a manifest with yaw, pitch and roll; "
            f"found {len(faces)} images without pose labels"
        )
    fitting = [protocol for protocol in PROTOCOLS if protocol.kind == faces.kind]
    if name is None and faces.selection:
        own = replace(fitting[0], part="", size=None, description=f"the faces of {faces.name}")
        own = own.extended(faces.selection)
        protocol = next((each for each in fitting if f"@{each.part}" == faces.selection), own)
    else:
        usable = [each for each in fitting if each.covers(faces).any()]
        if not (chosen := [each for each in usable if name is None or name.lower() == each.name]):
            others = f"; use {', '.join(each.name for each in usable)}" if usable else ""
            raise HpeError(f"{faces.origin}: found no faces for {name or fitting[0].name}{others}")
        protocol = chosen[0]
    if protocol.size in (None, count := int(protocol.covers(faces).sum())):
        return protocol
    log.warning(
        "%s: %s has %d faces, found %d; this score is not comparable with published ones",
        *(faces.origin, protocol.name, protocol.size, count),
    )
    return protocol.extended(PARTIAL, f"a copy with {count} of the {protocol.size} faces")
