import keras
import numpy as np
import pytest
from keras import layers, ops
from scipy.spatial.transform import Rotation

from hpe_tf.errors import HpeError
from hpe_tf.nets.edge import edge_network
from hpe_tf.nets.variants import for_training
from hpe_tf.training.augment import augment
from hpe_tf.training.consistency import ConsistencyModel
from hpe_tf.training.losses import Answer, rarity_weights, squared_errors
from hpe_tf.training.randomness import Random
from hpe_tf.training.settings import Augmentation, Consistency
from hpe_tf.training.views import View


def angle_network():
    keras.utils.set_random_seed(0)
    parts = layers.Conv2D(4, 5, 4), layers.BatchNormalization(), layers.ReLU(), layers.Flatten(), layers.Dense(3)
    return keras.Sequential([keras.Input((24, 24, 3)), layers.Rescaling(1 / 16), *parts])


def step(network, batch, optimizer=None, **consistency):
    model = ConsistencyModel(network, Consistency(**{"ramp": 0} | consistency))
    model.compile(optimizer or keras.optimizers.SGD(0.01))
    return model, model.train_on_batch(batch, return_dict=True)


def values(weights):
    return np.concatenate([np.ravel(weight.numpy()) for weight in weights])


def biwi_angles(matrices):
    roll, yaw, pitch = Rotation.from_matrix(matrices).as_euler("ZYX", degrees=True).T
    return np.column_stack([-yaw, pitch, -roll])


@pytest.mark.parametrize("weighted", [False, True])
def test_the_loss_equals_the_papers_in_numpy(batch, weighted):
    """Only the random views are taken from the code under test."""

    def seen(name, crops, tiles, roll, training):
        around = View.upright(ops.zeros((len(crops), 2)), ops.ones(len(crops)))
        pixels, view, _ = augment(crops, tiles, around, np.float32(roll), Random.at(0).fork(name), Augmentation(), 24)
        return np.array(angle_network()(pixels, training=training)), np.array(view.angle), np.array(view.flip) > 0

    source, tiles = batch["source"], batch["backgrounds"]["image"]
    found, turn, flipped = seen("source", source["image"], tiles, biwi_angles(source["rotation"])[:, 2], True)
    truth = Rotation.from_euler("z", turn[:, None], degrees=True).as_matrix() @ source["rotation"]
    truth[flipped] = np.diag([-1, 1, 1]) @ truth[flipped] @ np.diag([-1, 1, 1])
    supervised = np.mean((found - biwi_angles(truth)) ** 2)

    pairs = batch["target"]["image"].repeat(2, 0), tiles[:, :, ::-1].repeat(2, 0)
    found, turn, flipped = seen("target", *pairs, np.zeros(16), False)
    found[flipped] *= [-1, 1, -1]
    found[:, 2] += turn
    a, b = found[::2], found[1::2]
    pose = (a + b) / 2
    weights = 1 - np.exp(-(((pose - pose.mean(0)) / pose.std(0)) ** 2)) if weighted else np.ones_like(pose)
    consistency = np.mean(weights * len(pose) / weights.sum(0) * (a - b) ** 2)

    _, logs = step(angle_network(), batch, weight=0.2, ramp=4, weighted=weighted)
    assert flipped.any() and consistency > 10
    expected = {"supervised": supervised, "consistency": consistency, "loss": supervised + 0.2 / 4 * consistency}
    assert logs == pytest.approx(expected, rel=1e-3)


def test_rotation_errors_are_degrees_about_each_axis():
    start = Rotation.random(3, rng=0)
    moved = Rotation.from_rotvec([[0, 3, 0], [4, 0, 0], [0, 0, 5]], degrees=True) * start
    errors = squared_errors(*(Answer(np.float32(each.as_matrix())) for each in (start, moved)))
    np.testing.assert_allclose(errors, np.diag([9, 16, 25]), atol=0.03)


def test_a_batch_of_equal_poses_has_equal_weights():
    np.testing.assert_allclose(rarity_weights(ops.ones((5, 3))), 1, rtol=1e-5)


@pytest.mark.parametrize(("method", "views"), [("two-views", 2), ("teacher", 1)])
def test_a_mixed_batch_gives_batchnorm_the_mean_of_both_domains(batch, method, views):
    norm = layers.BatchNormalization(momentum=0.0)
    network = keras.Sequential([keras.Input((24, 24, 3)), norm, layers.GlobalAveragePooling2D(), layers.Dense(3)])
    for name, grey in ("source", 200), ("target", 50):
        batch = batch | {name: batch[name] | {"image": np.full_like(batch[name]["image"], [grey, grey, grey, 255])}}
    still = Augmentation(colour=0, blur=0, scale=0, translation=0, rotation=0)
    model = ConsistencyModel(network, Consistency(method=method, mixed=True), still)
    model.compile(keras.optimizers.SGD(0.0))
    model.train_on_batch(batch)
    np.testing.assert_allclose(norm.moving_mean.numpy(), (200 + 50 * views) / (1 + views), atol=0.1)


def test_target_batches_move_the_weights_but_not_the_running_statistics(batch):
    without, frozen, updating = angle_network(), angle_network(), angle_network()
    step(without, {name: batch[name] for name in ("source", "backgrounds")})
    step(frozen, batch, clip_norm=0)
    step(updating, batch, clip_norm=0, target_batchnorm=True)
    np.testing.assert_array_equal(values(frozen.non_trainable_weights), values(without.non_trainable_weights))
    assert np.abs(values(updating.non_trainable_weights) - values(without.non_trainable_weights)).max() > 0.01
    for moved, unmoved in zip(frozen.trainable_weights, without.trainable_weights, strict=True):
        assert np.abs(moved.numpy() - unmoved.numpy()).max() > 1e-4


@pytest.mark.parametrize("policy", ["float32", "mixed_bfloat16", "mixed_float16"])
def test_a_step_is_clipped_to_the_same_length_and_direction_in_any_precision(batch, policy):
    reference, network = angle_network(), for_training(angle_network(), policy, xla=False)
    before = values(network.trainable_weights)
    step(reference, batch, clip_norm=0)
    optimizer = keras.optimizers.SGD(0.01)
    step(network, batch, keras.optimizers.LossScaleOptimizer(optimizer, 8.0) if "_float16" in policy else optimizer)
    change, unclipped = values(network.trainable_weights) - before, values(reference.trainable_weights) - before
    assert np.linalg.norm(unclipped) > 1
    assert np.linalg.norm(change) == pytest.approx(0.01 * 5, rel=1e-3)
    assert change @ unclipped / np.linalg.norm(change) / np.linalg.norm(unclipped) > 0.99


def test_float16_finds_a_loss_scale_by_itself(batch):
    model, _ = step(for_training(angle_network(), "mixed_float16", xla=False), batch)
    for _ in range(19):
        model.train_on_batch(batch)
    assert 0 < model.skipped.numpy() < 16
    assert model.optimizer.dynamic_scale.numpy() == 2.0 ** (15 - model.skipped.numpy())


def test_a_step_that_is_not_finite_is_skipped_and_counted(batch):
    model, _ = step(angle_network(), batch, keras.optimizers.Adam(weight_decay=0.1))
    state = [*model.network.weights, *model.optimizer.variables]
    before = values(state)
    model.train_on_batch(batch | {"source": batch["source"] | {"rotation": batch["source"]["rotation"] * np.nan}})
    np.testing.assert_array_equal(values(state), before)
    assert (model.step.numpy(), model.skipped.numpy()) == (2, 1)


def test_the_teacher_follows_the_student_which_learns(batch):
    keras.utils.set_random_seed(0)
    model = ConsistencyModel(edge_network(24, (8, 8), (0, 0), 16), Consistency(method="teacher"), average=0.5)
    model.compile(keras.optimizers.Adam(0.01))
    losses = [model.train_on_batch(batch, return_dict=True)["supervised"]]
    for _ in range(60):
        model.reset_metrics()
        teacher = values(model.averaged.weights)
        losses.append(model.train_on_batch(batch, return_dict=True)["supervised"])
    assert np.mean(losses[-10:]) < 0.5 * np.mean(losses[:3])
    np.testing.assert_allclose(values(model.averaged.weights), (teacher + values(model.network.weights)) / 2, atol=1e-5)


def test_another_output_is_refused():
    with pytest.raises(HpeError, match=r"not \(5,\)"):
        Answer.from_output(ops.zeros((2, 5)))
