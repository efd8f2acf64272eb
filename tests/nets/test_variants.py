import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from hpe_tf.nets import fast_layers
from hpe_tf.nets.variants import for_training, plain


def small_network(size, kernel, padding):
    image = keras.Input((size, size, 3))
    x = layers.BatchNormalization()(layers.Conv2D(4, kernel, 2, padding, use_bias=False)(image))
    x = layers.ReLU()(layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x)))
    shared = layers.Conv2D(4, 3, padding="same", use_bias=False)(x)  # has two readers, so it must not be folded
    x = layers.Add()([shared, layers.BatchNormalization()(shared)])
    network = keras.Model(image, layers.Dense(3)(layers.Flatten()(x)))
    random = np.random.default_rng(0)
    for weight in network.weights:
        values = random.normal(0, 0.3, weight.shape)
        weight.assign(np.exp(values) if "variance" in weight.name else values)
    return network


def answers_and_gradients(network, images, training):
    with tf.GradientTape() as tape:
        output = network(images, training=training)
        loss = tf.reduce_sum(output**2)
    return [output, *tape.gradient(loss, network.trainable_weights), *network.get_weights()]


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("xla", [False, True])
@pytest.mark.parametrize(
    ("size", "kernel", "padding"),
    [(16, 3, "same"), (15, 3, "same"), (22, 7, "valid"), (16, 7, "same"), (12, 7, "same"), (14, 3, "same")],
)
def test_the_fast_form_computes_what_keras_does(size, kernel, padding, xla, training):
    network = small_network(size, kernel, padding)
    fast = for_training(network, xla=xla)
    assert any(getattr(layer, "absorbed", False) for layer in fast.layers)
    images = np.random.default_rng(1).normal(size=(4, size, size, 3)).astype(np.float32)
    images[0] = 1  # ties in every pooling window
    for ours, theirs in zip(*(answers_and_gradients(each, images, training) for each in (fast, network)), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=2e-3, atol=2e-3)


def test_a_relu_with_a_ceiling_keeps_it():
    network = keras.Sequential([keras.Input((3,)), layers.ReLU(6), layers.ReLU()])
    np.testing.assert_array_equal(for_training(network)(np.float32([[-1, 2, 9]])), [[0, 2, 6]])


def test_the_plain_form_is_float32_in_built_in_layers():
    network = small_network(16, 3, "same")
    mixed = for_training(network, "mixed_bfloat16")
    assert [mixed.layers[1].compute_dtype, mixed.layers[-1].compute_dtype] == ["bfloat16", "float32"]
    restored = plain(mixed)
    assert {layer.compute_dtype for layer in restored.layers} == {"float32"}
    assert not any(type(layer).__module__ == fast_layers.__name__ for layer in restored.layers)
    images = np.random.default_rng(1).normal(size=(2, 16, 16, 3))
    np.testing.assert_array_equal(restored(images), network(images))
