"""Table 3 of Amador et al.: fine-tune their seven baselines on AFLW, and score them on AFLW, AFW and 300W.

    python train/amador.py AFLW AFW 300W WORK --weights FOLDER

Run it again to go on after a stop. The paper's figures are printed in brackets.
"""

import argparse
import logging
from pathlib import Path

from common import markdown_table, run_script

from hpe_tf.data.readers import read_all_faces
from hpe_tf.errors import HpeError
from hpe_tf.evaluation.protocols import choose_protocol
from hpe_tf.evaluation.scoring import evaluate
from hpe_tf.runtime.estimator import Estimator
from hpe_tf.training.recipe import PoseRecipe, load_recipe
from hpe_tf.training.run import train

ANGLES = "yaw", "pitch", "roll"
MEASURES = {"aflw": ANGLES, "afw": ("success",), "300w": ANGLES}
"""By protocol."""
PUBLISHED = {
    "alexnet": (6.40, 5.21, 3.47, 86.32, 6.86, 6.61, 5.82),
    "googlenet": (6.27, 5.49, 4.05, 95.51, 5.71, 7.99, 6.85),
    "vgg16": (6.45, 5.24, 3.61, 88.03, 7.65, 6.69, 6.88),
    "vgg19": (5.99, 4.93, 3.15, 94.23, 5.56, 6.35, 4.65),
    "resnet50": (6.03, 5.02, 3.22, 94.44, 5.13, 5.91, 3.23),
    "resnet101": (5.69, 4.97, 3.06, 94.44, 5.71, 5.87, 3.03),
    "resnet152": (5.94, 4.89, 2.98, 94.01, 5.52, 6.16, 3.18),
}

log = logging.getLogger("hpe_tf.amador")


def recipe_for(network: str, aflw: str, weights: Path | None, changes: list[str]) -> PoseRecipe:
    files = [] if weights is None else [weights / f"{network}{suffix}" for suffix in (".safetensors", ".h5")]
    own = [f"network.weights={file}" for file in files if file.is_file()]
    recipe = load_recipe(
        f"amador-{network}", [*own[:1], *changes], source=f"{aflw}@train", validation=f"{aflw}@validation"
    )
    assert isinstance(recipe, PoseRecipe)
    return recipe


def scores(run: Path, data: dict[str, str]) -> list[float]:
    """Return a row of Table 3: degrees, and for AFW a percentage."""
    estimator, row = Estimator(run), []
    for protocol, measures in MEASURES.items():
        score = evaluate(data[protocol], estimator, protocol)
        log.info("%s: scored %d, skipped %d", score.protocol, score.count, score.skipped)
        row += [getattr(score, name) * (100 if name == "success" else 1) for name in measures]
    return row


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for protocol in MEASURES:
        parser.add_argument(protocol, help=f"the folder of {protocol.upper()}")
    parser.add_argument("work", type=Path, help="a folder for the runs")
    parser.add_argument("--networks", nargs="+", choices=PUBLISHED, default=list(PUBLISHED))
    parser.add_argument("--weights", type=Path, metavar="FOLDER", help="holds files such as alexnet.safetensors")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting")
    options = parser.parse_args(arguments)
    if options.weights and not options.weights.is_dir():
        raise HpeError(f"{options.weights}: expected a folder of weights")

    # A wrong folder fails here, and not after hours of training.
    data = {protocol: getattr(options, protocol) for protocol in MEASURES}
    names = {protocol: choose_protocol(read_all_faces(folder), protocol).name for protocol, folder in data.items()}
    rows = []
    for network in options.networks:
        recipe, run = recipe_for(network, data["aflw"], options.weights, options.set), options.work / network
        log.info("%s", network)
        train(recipe, run)
        pairs = zip(scores(run, data), PUBLISHED[network], strict=True)
        start = Path(recipe.network.weights).name or "random"
        rows.append([network, start, *(f"{ours:.2f} ({theirs:.2f})" for ours, theirs in pairs)])
    columns = [f"{names[key]} {name} {'%' if name == 'success' else '°'}" for key in MEASURES for name in MEASURES[key]]
    print(markdown_table(["Network", "Start", *columns], rows), end="")


if __name__ == "__main__":
    run_script(main)
