"""Compare the ImageNet networks' features with those of the frameworks whose weights they read.

    pip install torch torchvision
    python tools/imagenet_check.py

Each network is checked with random weights, at its own size and at an odd one, and with the weights that its recipe
names if they can be fetched. The figures are the largest difference, as a share of the largest feature.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import keras
import numpy as np
import torch
import torchvision
from huggingface_hub import hf_hub_download
from markdown_table import markdown_table
from matplotlib.cbook import get_sample_data
from safetensors.torch import load_file, save_file

from hpe_tf.geometry.crop import crop
from hpe_tf.nets.applications import APPLICATIONS
from hpe_tf.nets.imagenet import imagenet_network
from hpe_tf.runtime.images import read_image
from hpe_tf.training.recipe import Network, PoseRecipe, built_in_names, load_recipe

ODD_SIZE = 99
TOLERANCE = 1e-4


def photo(size: int) -> np.ndarray:
    image = read_image(get_sample_data("grace_hopper.jpg", asfileobj=False))
    return crop(image, np.array([0, 44, 512, 556]), size, 1.0)[None].astype(np.float32)


def difference(kind: str, size: int, weights: str | Path, expected: np.ndarray) -> float:
    network = imagenet_network(kind, size, str(weights))
    features = keras.Model(network.input, network.get_layer("head").input)(photo(size))
    return float(np.abs(features - expected).max() / np.abs(expected).max())


def torch_model(kind: str) -> torch.nn.Module:
    """Return the network with weights under which every layer, bias and statistic matters."""
    options = {"transform_input": True, "init_weights": False} if kind == "googlenet" else {}
    model = torchvision.models.get_model(kind, **options).eval()
    for key, values in model.state_dict().items():
        if values.ndim > 1:
            torch.nn.init.kaiming_normal_(values)
        elif key.endswith(("weight", "running_var")):
            values.uniform_(0.5, 1.5).mul_(0.2 if "bn3" in key and "weight" in key else 1)
        elif values.ndim:
            values.normal_(0, 0.1)
    return model


def torch_features(model: torch.nn.Module, size: int) -> np.ndarray:
    last, seen = model.fc if hasattr(model, "fc") else model.classifier[-1], []
    preset = torchvision.models.ResNet18_Weights.IMAGENET1K_V1.transforms()
    pixels = torch.from_numpy(photo(size)).permute(0, 3, 1, 2) / 255
    with last.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])), torch.no_grad():
        model(torchvision.transforms.functional.normalize(pixels, preset.mean, preset.std))
    return seen[0].numpy()


def against_torch(network: Network, folder: Path) -> list[float | None]:
    model, file = torch_model(network.kind), folder / "random.safetensors"
    save_file(model.state_dict(), file)
    found = [difference(network.kind, size, file, torch_features(model, size)) for size in (network.size, ODD_SIZE)]
    try:
        trained = load_file(hf_hub_download(network.weights, "model.safetensors")) if network.weights else {}
    except OSError:
        trained = {}
    if not trained:
        return [*found, None]
    state = model.state_dict()
    for key, values in trained.items():  # timm's VGG has convolutions in place of the linear layers
        for theirs, ours in {"pre_logits.fc1": 0, "pre_logits.fc2": 3, "head.fc": 6}.items():
            key = key.replace(theirs, f"classifier.{ours}")
        state[key].copy_(values.reshape(state[key].shape))
    return [*found, difference(network.kind, network.size, network.weights, torch_features(model, network.size))]


def against_keras(network: Network, folder: Path) -> float | None:
    if network.kind not in APPLICATIONS:
        return None
    classifier, file = APPLICATIONS[network.kind](weights=None), folder / "random.weights.h5"
    random = np.random.default_rng(0)
    for weight in classifier.weights:
        if len(weight.shape) == 1:
            weight.assign(weight.numpy() + random.uniform(-0.1, 0.1, weight.shape))
    classifier.save_weights(file)
    features = keras.Model(classifier.input, classifier.layers[-2].output)
    pixels = keras.applications.imagenet_utils.preprocess_input(photo(network.size))
    return difference(network.kind, network.size, file, np.array(features(pixels)))


def main() -> None:
    recipes = [load_recipe(name) for name in built_in_names()]
    networks = {each.network.kind: each.network for each in recipes if isinstance(each, PoseRecipe)}
    del networks["edge"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--networks", nargs="+", choices=networks, default=list(networks))
    torch.manual_seed(0)
    results = {}
    for kind in parser.parse_args().networks:
        with tempfile.TemporaryDirectory() as folder:
            results[kind] = [*against_torch(networks[kind], Path(folder)), against_keras(networks[kind], Path(folder))]
        print(kind, "done", file=sys.stderr)
    header = "Network", "torchvision, random", f"at {ODD_SIZE} px", "torchvision, ImageNet", "Keras, random"
    rows = [[kind, *("" if value is None else f"{value:.0e}" for value in row)] for kind, row in results.items()]
    print(markdown_table(header, rows), end="")
    if not all(value is None or value < TOLERANCE for row in results.values() for value in row):
        sys.exit(f"a difference is above {TOLERANCE}")


if __name__ == "__main__":
    main()
