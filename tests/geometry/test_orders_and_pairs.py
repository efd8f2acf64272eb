from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hpe_tf.geometry.box_pairs import BoxMap, match
from hpe_tf.geometry.euler import compose, decompose


@pytest.mark.parametrize("order", ["".join(axes) for axes in permutations("xyz")])
def test_every_euler_order_matches_scipy(order):
    poses = Rotation.random(50, rng=0)
    turns = dict(zip(order, poses.as_euler(order.upper(), degrees=True).T, strict=True))
    angles = np.column_stack([turns["y"], -turns["x"], turns["z"]])
    np.testing.assert_allclose(compose(angles, order), poses.as_matrix(), atol=1e-9)
    np.testing.assert_allclose(decompose(poses.as_matrix(), order), angles, atol=1e-6)


def test_a_box_map_is_found_despite_a_wrong_and_a_missing_box():
    source = np.array([[0, 0, 10, 20], [50, 50, 90, 130], [5, 5, 25, 45], [0, 0, 9, 9], [0, 0, 9, 9]], float)
    target = np.array([[-3, 0, 17, 10], [38, 50, 118, 90], [-1, 5, 39, 25], [300, 0, 400, 90], [np.nan] * 4])
    fit = BoxMap.fit(source, target)
    assert (*fit.scale, *fit.shift) == pytest.approx((2, 0.5, 0.1, -0.25))
    np.testing.assert_allclose(fit(source[:3]), target[:3])


def test_the_best_overlap_is_matched_first():
    boxes = np.array([[2, 0, 12, 10], [0, 0, 10, 10], [50, 50, 60, 60]], float)
    assert match(boxes, boxes[1:2], 0.3).tolist() == [-1, 0, -1]
    assert match(boxes, boxes[:0], 0.3).tolist() == [-1, -1, -1]
