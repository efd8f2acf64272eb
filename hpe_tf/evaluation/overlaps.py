"""Known overlaps between the data that a model was trained on and the data that it is scored on."""

import re
from collections.abc import Sequence

import numpy as np

from hpe_tf.data.faces import USERS_KINDS, Faces

TRAINED_ON = re.compile(r"[\d,]+ (labelled|unlabelled) faces from ([^@]+)@?(.*)")
"""A line of a model's `trained_on`: whether labels were used, the data set, and its part."""
OVERLAPS = (
    ("AFLW", "AFLW2000", "AFLW2000 is made of AFLW's photos"),
    ("300W-LP", "AFW", "300W-LP is made from AFW's photos, among others"),
    ("300W-LP", "300W@test", "300W-LP is made from 300W's photos, the test faces included"),
    ("300W-LP", "300W@train", "300W-LP is made from 300W's photos"),
    ("300W@train", "AFW", "300W's training set includes AFW's photos"),
    ("SynHead@biwi", "Biwi", "SynHead's BIWI set replays Biwi's head motions"),
)
"""Each holds both ways."""
DISJOINT_PARTS = {"train", "validation", "test", "private", "even", "odd"}
DISJOINT_PARTS |= {"biwi", "breitenstein", "kinect", "softkinetic"}


def overlap_warnings(faces: Faces, trained_on: Sequence[str] | None) -> list[str]:
    """Say how the scored faces may have been seen in training. `trained_on` is None if the model does not say."""
    if faces.kind in USERS_KINDS:
        return []
    parts = [""] if faces.parts is None else np.unique(faces.parts).tolist()
    scored = [(_family(faces.kind), part) for part in parts]
    related = [
        (_split(other), reason)
        for *pair, reason in OVERLAPS
        for own, other in (pair, pair[::-1])
        if any(_meet(_split(own), each) for each in scored)
    ]
    if trained_on is None:
        return list(dict.fromkeys(f"check the model's training data: {reason}" for _, reason in related))
    related += [(each, "those may be the faces scored here") for each in scored]
    warnings = [
        f"the model was trained on {found[0]}: {reason}"
        for found in filter(None, map(TRAINED_ON.fullmatch, trained_on))
        for other, reason in related
        if _meet((_family(found[2]), found[3]), other)
    ]
    return list(dict.fromkeys(warnings))


def _split(name: str) -> tuple[str, str]:
    kind, _, part = name.partition("@")
    return kind, part


def _family(kind: str) -> str:
    """Biwi's variants share its images."""
    return "Biwi" if kind.startswith("Biwi") else kind


def _meet(a: tuple[str, str], b: tuple[str, str]) -> bool:
    return a[0] == b[0] and not (a[1] != b[1] and {a[1], b[1]} <= DISJOINT_PARTS)
