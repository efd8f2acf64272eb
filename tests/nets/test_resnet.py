import keras
import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from matplotlib.cbook import get_sample_data
from safetensors.numpy import load_file, save_file

from hpe_tf.errors import HpeError
from hpe_tf.geometry.crop import crop
from hpe_tf.nets.resnet import IMAGENET_WEIGHTS, resnet18
from hpe_tf.runtime.images import read_image

MILITARY_UNIFORM, BOW_TIE, SUIT, MORTARBOARD = 652, 457, 834, 667


def test_the_imagenet_weights_recognise_a_photo():
    try:
        classifier = load_file(hf_hub_download(IMAGENET_WEIGHTS, "model.safetensors"))
    except OSError:
        pytest.skip("huggingface.co cannot be reached")
    network = resnet18()
    assert sum(np.prod(weight.shape) for weight in network.trainable_weights) == 11_176_512 + 512 * 3 + 3
    photo = read_image(get_sample_data("grace_hopper.jpg", asfileobj=False))
    pixels = crop(photo, np.array([0, 44, 512, 556]), 224, 1.0)[None]
    features = keras.Model(network.input, network.get_layer("features").output)(pixels)
    logits = np.array(features) @ classifier["fc.weight"].T + classifier["fc.bias"]
    assert logits.argmax() in (MILITARY_UNIFORM, BOW_TIE, SUIT, MORTARBOARD)


def test_other_weights_are_refused(tmp_path):
    save_file({"other": np.zeros(1)}, tmp_path / "other.safetensors")
    with pytest.raises(HpeError, match=r"other\.safetensors.*conv1\.weight"):
        resnet18(32, weights=str(tmp_path / "other.safetensors"))
