"""tools/imagenet_check.py compares all the networks with PyTorch's and Keras's."""

import keras
import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from keras import layers
from matplotlib.cbook import get_sample_data
from safetensors.numpy import load_file, save_file

from hpe_tf.errors import HpeError
from hpe_tf.geometry.crop import crop
from hpe_tf.nets import applications
from hpe_tf.nets.imagenet import imagenet_network
from hpe_tf.nets.pretrained import load_torch_weights
from hpe_tf.runtime.images import read_image

MILITARY_UNIFORM, BOW_TIE, SUIT, MORTARBOARD = 652, 457, 834, 667


def features(network, pixels):
    return np.array(keras.Model(network.input, network.get_layer("head").input)(pixels))


@pytest.mark.parametrize("kind", ["resnet18", "resnet50"])
def test_the_imagenet_weights_recognise_a_photo(kind):
    try:
        classifier = load_file(hf_hub_download(f"timm/{kind}.tv_in1k", "model.safetensors"))
    except OSError:
        pytest.skip("huggingface.co cannot be reached")
    photo = read_image(get_sample_data("grace_hopper.jpg", asfileobj=False))
    pixels = crop(photo, np.array([0, 44, 512, 556]), 224, 1.0)[None]
    found = features(imagenet_network(kind, 224, f"timm/{kind}.tv_in1k"), pixels)
    logits = found @ classifier["fc.weight"].T + classifier["fc.bias"]
    assert logits.argmax() in (MILITARY_UNIFORM, BOW_TIE, SUIT, MORTARBOARD)


@pytest.mark.parametrize(
    ("kind", "size", "whole", "width"), [("alexnet", 227, 61_100_840, 4096), ("googlenet", 32, 6_624_904, 1024)]
)
def test_the_networks_have_as_many_weights_as_torchvision_lists(kind, size, whole, width):
    count = sum(np.prod(weight.shape) for weight in imagenet_network(kind, size).trainable_weights)
    assert count == whole - (1000 - 3) * (width + 1)


@pytest.mark.parametrize(
    ("side", "windows"), [(3, [[0], [1], [2]]), (2, [[0], [0, 1], [1]]), (5, [[0, 1], [1, 2, 3], [3, 4]])]
)
def test_a_linear_layer_reads_maps_of_any_size_as_pytorch_would(tmp_path, side, windows):
    random = np.random.default_rng(0)
    maps, kernel = random.normal(size=(side, side, 2)), random.normal(size=(4, 2, 3, 3)).astype(np.float32)
    save_file({"pre_logits.fc1.weight": kernel}, tmp_path / "w.safetensors")
    image = keras.Input(maps.shape)
    network = keras.Model(image, layers.Dense(4, use_bias=False, name="classifier.0")(layers.Flatten()(image)))
    load_torch_weights(network, str(tmp_path / "w.safetensors"))
    pooled = np.array([[maps[np.ix_(rows, columns)].mean(axis=(0, 1)) for columns in windows] for rows in windows])
    np.testing.assert_allclose(network(maps[None])[0], np.einsum("ochw,hwc->o", kernel, pooled), atol=1e-5)

    save_file({"classifier.0.weight": kernel, "layer9.weight": kernel}, tmp_path / "w.safetensors")
    with pytest.raises(ValueError, match=r"another network, which has layer9\.weight"):
        load_torch_weights(network, str(tmp_path / "w.safetensors"))


def test_keras_weights_get_the_pixels_that_they_were_trained_on(tmp_path, monkeypatch):
    def small(weights, include_top=True, input_shape=(32, 32, 3)):
        image = keras.Input(input_shape)
        x = layers.Conv2D(4, 3, activation="relu", name="conv1_conv")(image)
        return keras.Model(image, layers.Dense(2)(layers.GlobalAveragePooling2D()(x)) if include_top else x)

    monkeypatch.setitem(applications.APPLICATIONS, "resnet50", small)
    classifier, pixels = small(None), np.full((1, 32, 32, 3), [250, 120, 10], np.float32)
    classifier.save_weights(tmp_path / "w.weights.h5")
    found = features(imagenet_network("resnet50", 32, str(tmp_path / "w.weights.h5")), pixels)
    expected = keras.Model(classifier.input, classifier.layers[-2].output)
    np.testing.assert_allclose(found, expected(keras.applications.resnet.preprocess_input(pixels)), atol=1e-2)


@pytest.mark.parametrize(
    ("size", "name", "message"),
    [
        (63, "other.safetensors", r"other\.safetensors: they lack features\.0\.weight"),
        (63, "damaged.safetensors", r"cannot load alexnet weights from .*damaged"),
        (63, "alexnet.pth", "is a pickle"),
        (63, "alexnet.h5", "keras.applications has no alexnet"),
        (62, "other.safetensors", "at least 63 px"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, size, name, message):
    save_file({"other": np.zeros(1)}, tmp_path / "other.safetensors")
    (tmp_path / "damaged.safetensors").write_text("<html>")
    with pytest.raises(HpeError, match=message):
        imagenet_network("alexnet", size, str(tmp_path / name))
