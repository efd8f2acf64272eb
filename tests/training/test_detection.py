import numpy as np
import pytest

from hpe_tf.data.renders import bundled_renders
from hpe_tf.errors import HpeError
from hpe_tf.nets.edge import edge_network
from hpe_tf.nets.saving import save_network
from hpe_tf.runtime.detector import Detector
from hpe_tf.runtime.images import read_image, write_image
from hpe_tf.runtime.info import ModelInfo
from hpe_tf.training.detection import detection_terms
from hpe_tf.training.randomness import Random
from hpe_tf.training.recipe import load_recipe
from hpe_tf.training.run import train
from hpe_tf.training.scenes import CROP_SIZES, CROPS_PER_SCENE, SCENE, Scenes, compose
from hpe_tf.training.settings import Augmentation


def red_discs(count, size):
    """Crops whose "face" is an off-centre red disc, with the landmarks on its rim."""
    line = (np.arange(size) + 0.5) * 2 / size - 1
    inside = np.hypot(line - 0.15, line[:, None] + 0.1) < 0.4
    turn = np.linspace(0, 2 * np.pi, 68)
    rim = np.stack([0.15 + 0.4 * np.cos(turn), -0.1 + 0.4 * np.sin(turn)], axis=-1)
    return {
        "image": np.tile(inside[..., None] * np.uint8([255, 0, 0, 255]), (count, 1, 1, 1)),
        "landmarks": np.tile(rim.astype(np.float32), (count, 1, 1)),
        "visible": np.ones(count, np.float32),
        "real": np.zeros(count, np.float32),
    }


def test_boxes_and_shares_seen_match_the_pixels():
    count = 48
    faces = {name: red_discs(count * CROPS_PER_SCENE[name], size) for name, size in CROP_SIZES.items()}
    tiles = np.full((4 * count, SCENE // 2, SCENE // 2, 3), 128, np.uint8)
    settings = Augmentation(colour=0, blur=0, rotation=60, occluder=0.5, border=0.5)
    images, boxes, present, seen = map(np.asarray, compose(faces, tiles, Random.at(0), settings))
    red = (images[..., 0] > 100) & (images[..., 1] < 60)
    y, x = np.mgrid[:SCENE, :SCENE] + 0.5
    clear = []
    for scene in range(count):
        centres, radii = (boxes[scene, :, :2] + boxes[scene, :, 2:]) / 2, np.diff(boxes[scene, :, ::2]) / 2
        distance = np.hypot(x - centres[:, :1, None], y - centres[:, 1:, None]) - radii[..., None]
        shown = present[scene] > 0
        assert not (red[scene] & (distance[shown] > 3).all(axis=0)).any(), "a face lies outside every box"
        clear += [red[scene][inside].mean() for inside in (distance < -1)[shown & (seen[scene] > 0.95)]]
    assert len(clear) > 40
    assert np.quantile(clear, 0.2) > 0.9  # a square's edge may cut off a part
    assert np.min(clear) > 0.5
    assert (seen[present > 0] < 0.5).any()


def terms(box, fired_at, seen=1.0):
    """Score one face against cells that are silent, except at (row, column) places, which predict its box."""
    cells = np.zeros((1, 24, 24, 5), np.float32)
    cells[..., 0] = -10
    x0, y0, x1, y1 = box
    cells[..., 1] = (x0 + x1) / 16 - np.arange(24) - 0.5
    cells[..., 2] = (y0 + y1) / 16 - np.arange(24)[:, None] - 0.5
    cells[..., 3:] = np.log([(x1 - x0) / 32, (y1 - y0) / 32])
    for row, column in fired_at:
        cells[0, row, column, 0] = 10
    scenes = Scenes(None, np.float32([[box]]), np.float32([[1]]), np.float32([[seen]]))
    return {name: float(value) for name, value in detection_terms(cells, scenes).items()}


FACE, ITS_CELL = (90, 32, 110, 56), (5, 12)


def test_the_right_answer_costs_nothing():
    assert terms(FACE, [ITS_CELL]) == pytest.approx(
        {"loss": 0, "score": 0, "box": 0, "recall": 1, "false_cells": 0}, abs=1e-3
    )


def test_missed_and_invented_faces_cost():
    missed, invented = terms(FACE, []), terms(FACE, [ITS_CELL, (12, 5)])
    assert (missed["recall"], missed["false_cells"], invented["recall"], invented["false_cells"]) == (0, 0, 1, 1)
    assert min(missed["score"], invented["score"]) > 5


@pytest.mark.parametrize("fired_at", [[], [ITS_CELL]])
def test_a_hidden_face_is_neither_wanted_nor_wrong(fired_at):
    assert terms(FACE, fired_at, seen=0.2)["loss"] < 1e-3


def test_a_face_for_a_coarser_level_is_background():
    assert terms((0, 0, 190, 190), [(11, 11)])["false_cells"] == 1


def test_the_recipe_trains_a_model_that_the_runtime_loads(tmp_path):
    renders = bundled_renders()
    for index in range(4):
        write_image(tmp_path / "chips" / f"{index}.png", read_image(renders.path(index)))
    teacher = edge_network(16, (4,), (0,), 4)
    teacher.layers[-1].bias.assign(np.r_[1, 0, 0, 0, 1, 0, np.linspace(-0.7, 0.7, 137)])
    save_network(teacher, ModelInfo(input_size=16, crop_margin=1.3, output="face"), tmp_path / "teacher.keras")
    changes = ["training.steps=2", "training.batch_size=2", "background_tiles=8"]
    recipe = load_recipe("detector", changes, target=str(tmp_path / "chips"), teacher=str(tmp_path / "teacher.keras"))
    detector = Detector(model=train(recipe, tmp_path / "run"))
    assert "4 unlabelled faces from chips" in detector.model.info.trained_on
    boxes, scores = detector.detect(np.zeros((50, 70, 3), np.uint8), threshold=1e-6)
    assert len(boxes) == len(scores) > 0
    assert np.isfinite(boxes).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["target=bundled"], "only with a teacher"),
        (["target=bundled", "teacher=default", "training.batch_size=3"], "batch size cannot be 3"),
    ],
)
def test_refusals(tmp_path, changes, message):
    with pytest.raises(HpeError, match=message):
        train(load_recipe("detector", changes), tmp_path / "run")
