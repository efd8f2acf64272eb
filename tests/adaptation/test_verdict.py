import msgspec
import numpy as np
import pytest

from hpe_tf.adaptation.evidence import Evidence, Examiner, held_out_renders
from hpe_tf.adaptation.footage import Frame
from hpe_tf.adaptation.judging import ADAPTED, STARTING, Trial, announce, choose
from hpe_tf.adaptation.tones import Tones
from hpe_tf.adaptation.verdict import objection, shortcoming
from hpe_tf.geometry.crop import crop
from hpe_tf.runtime.estimator import Estimator
from hpe_tf.runtime.info import ModelInfo
from hpe_tf.runtime.model_file import Model

LOST = Evidence(rotation=14, flip=16, spread=30, jitter=6, imitated=35, plain=4)
GOOD = Evidence(rotation=4, flip=5, spread=28, jitter=2, imitated=15, plain=6)


class Constant(Model):
    info = ModelInfo(input_size=96, crop_margin=1.3, output="angles")

    def __call__(self, images):
        return np.zeros((len(images), 3), np.float32)


def test_evidence_tells_a_good_model_from_a_collapsed_one(heads):
    photos, boxes, _ = heads
    renders = held_out_renders(np.array([crop(photos[0], boxes[0], 96, 1.3)]), Constant.info, Tones())
    examiners = Examiner(Estimator()), Examiner(Estimator(Constant()))
    for examiner in examiners:
        for rgb, box in zip(photos[:20], boxes, strict=False):
            examiner.show(Frame(rgb, "", True, np.roll(rgb, 1, axis=0)), box)
    good, collapsed = (examiner.evidence(renders) for examiner in examiners)
    assert max(good.rotation, good.flip) < 4 and 0 < good.jitter < 2 and good.spread > 20 and good.plain < 6
    assert (collapsed.rotation, collapsed.flip, collapsed.spread) == pytest.approx((15, 0, 0), abs=1e-3)
    assert collapsed.plain > 30 and "same answer" in objection(LOST, collapsed, 0, 1, 0)


@pytest.mark.parametrize(
    ("before", "changes", "found", "words"),
    [
        (GOOD, {"rotation": 3, "flip": 4}, 0.9, "not clearly better"),
        (LOST, {"rotation": 12, "flip": 12}, 0.9, "not clearly better"),
        (msgspec.structs.replace(LOST, flip=40), {"flip": 24}, 0.9, "still contradicts"),
        (LOST, {"spread": 5}, 0.9, "same answer"),
        (LOST, {"imitated": 40}, 0.9, "labelled renders"),
        (LOST, {"jitter": 7}, 0.9, "shakes"),
        (LOST, {}, 0.4, "finds a face in 40%"),
    ],
)
def test_each_doubt_keeps_the_starting_model(before, changes, found, words):
    assert objection(LOST, GOOD, 0.5, 0.9, 0.3) is None
    assert words in objection(before, msgspec.structs.replace(GOOD, **changes), 0.5, found, 0.3)


@pytest.mark.parametrize(
    ("before", "found", "choice"),
    [
        (LOST, (0.1, 0.5, 0.2, 0.9), ADAPTED),
        (LOST, (0.9, 0.9, 0.9, 0.91), (True, False)),
        (GOOD, (0.5, 0.9, 0.5, 0.9), (False, True)),
        (GOOD, (0.9, 0.8, 0.9, 1.0), STARTING),
        (None, (0.0, 0.5, 0.0, 0.5), STARTING),
    ],
)
def test_each_network_must_earn_its_place(before, found, choice):
    shares = dict(zip([STARTING, (False, True), (True, False), ADAPTED], found, strict=True))
    assert choose(Trial(shares, dict.fromkeys(shares, 0.3), before, GOOD, []))[0] == choice


def test_networks_that_find_as_much_upside_down_are_not_believed():
    shares = {STARTING: 0.1, (False, True): 0.3, (True, False): 0.2, ADAPTED: 0.4}
    decoys, unsure = dict.fromkeys(shares, 1.0), msgspec.structs.replace(GOOD, rotation=7, flip=7)
    choice, reason = choose(Trial(shares, decoys, LOST, unsure, []))
    assert choice == STARTING and "upside-down" in reason
    assert "detector finds more, but is not used" in announce(choice, reason, Trial(shares, decoys, LOST, unsure, []))
    assert choose(Trial(shares, decoys, LOST, GOOD, []))[0] == ADAPTED
    assert choose(Trial(shares, dict.fromkeys(shares, 0.3), LOST, unsure, []))[0] == ADAPTED


def test_too_few_poses():
    angles = np.random.default_rng(0).uniform(-1, 1, (200, 3))
    assert shortcoming(40 * angles) is None
    assert "20 of the 60" in shortcoming(40 * angles[:20])
    angles[0, 0] = 9  # one wild answer is no coverage
    assert "turn through" in shortcoming(10 * angles)
