import keras
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hpe_tf.adaptation.guide import feature_loss, features
from hpe_tf.adaptation.renders import posed_like
from hpe_tf.nets.edge import edge_network
from hpe_tf.training.batches import Stream


def test_renders_take_the_footages_poses_on_both_sides_and_keep_the_rest():
    yaws = np.linspace(-179, 179, 359)
    source = Stream({"rotation": Rotation.from_euler("y", yaws[:, None], degrees=True).as_matrix()}, 4)
    tilted = Rotation.from_euler("yz", [[40, 90]] * 9, degrees=True).as_matrix()  # a turn of the picture is no pose
    drawn = yaws[posed_like(source, tilted).rows]
    assert np.mean(abs(drawn - 40) < 25) == np.mean(abs(drawn + 40) < 25) == pytest.approx(0.4, abs=0.03)
    assert set(drawn) == set(yaws)


def test_the_guide_compares_the_last_map_of_each_middle_stage():
    network = edge_network(32, widths=(4, 5, 6, 7, 8), depths=(0, 1, 1, 1, 0), hidden=8)
    relus = [layer.output for layer in network.layers if isinstance(layer, keras.layers.ReLU)]
    assert [id(tensor) for tensor in features(network)] == [id(relus[index]) for index in (2, 4, 6)]
    image = keras.Input((32, 32, 3))
    assert features(keras.Model(image, network(image))) == []


def test_the_feature_loss_is_relative_and_leaves_out_the_footages_rows():
    wanted = np.full((2, 3, 3, 1), 50, np.float32)
    found = np.concatenate([1.5 * wanted, 9 * wanted])
    assert float(feature_loss([found, found / 1.5], [wanted, wanted])) == pytest.approx(0.25 / 2)
