"""Time the training step through `fit`, beside two PyTorch baselines, each in a process of its own.

    pip install torch pillow
    python tools/train_speed.py

The step is the paper's: a labelled batch, two views of an unlabelled one, Table I, clipping and Nesterov SGD.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from markdown_table import markdown_table

from hpe_tf.training.recipe import PoseRecipe, load_recipe

NETWORKS = {"resnet18": [], "edge": ["network.kind=edge", "network.size=96", "training.batch_size=256"]}
CONTENDERS = {"hpe_tf": "hpe_tf", "plain": "Plain PyTorch", "tuned": "Tuned PyTorch"}
ROUNDS = 3


def recipe_for(network: str) -> PoseRecipe:
    changes = ["network.weights=''", "consistency.start=0", "background_tiles=256", *NETWORKS[network]]
    recipe = load_recipe("paper", changes, target="bundled")
    assert isinstance(recipe, PoseRecipe)
    return recipe


def time_steps(run: Callable[[int], object], seconds: float) -> float:
    """Return the milliseconds a step takes in the best of a few rounds. `run` returns when its steps are done."""

    def per_step(steps: int) -> float:
        began = time.perf_counter()
        run(steps)
        return (time.perf_counter() - began) / steps

    run(1)
    steps = 2
    while (spent := per_step(steps)) * steps < seconds / ROUNDS / 8:  # a call's fixed cost would skew a short trial
        steps *= 4
    steps = max(2, round(seconds / ROUNDS / spent))
    return 1000 * min(per_step(steps) for _ in range(ROUNDS))


def time_keras(recipe: PoseRecipe, seconds: float) -> tuple[float, str]:
    from hpe_tf.training.batches import Batches
    from hpe_tf.training.devices import use_devices
    from hpe_tf.training.run import build

    with use_devices(recipe.training) as devices:
        job = build(recipe, devices)
        batches = Batches(job.streams)

        def run(steps: int) -> None:
            job.trainer.fit(batches.from_step(0), steps_per_epoch=steps, shuffle=False, verbose=0)

        return time_steps(run, seconds), f"{devices.backend}, {devices.precision}, {devices.hardware}"


def time_torch(recipe: PoseRecipe, seconds: float, tuned: bool) -> tuple[float, str]:
    from torch_baselines import Baseline

    baseline = Baseline(recipe, tuned)
    return time_steps(baseline.run, seconds), baseline.description


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--seconds", type=float, default=15, help="of timed steps for each contender")
    parser.add_argument("--only", choices=CONTENDERS, help="time one contender in this process, and print JSON")
    arguments = parser.parse_args()
    if arguments.only:
        for network in arguments.networks:
            recipe, seconds, name = recipe_for(network), arguments.seconds, arguments.only
            result = time_keras(recipe, seconds) if name == "hpe_tf" else time_torch(recipe, seconds, name == "tuned")
            print(json.dumps(result), flush=True)
        return
    results, rows = {}, []
    for name in CONTENDERS:
        output = subprocess.check_output([sys.executable, Path(__file__), *sys.argv[1:], "--only", name])
        results[name] = dict(zip(arguments.networks, map(json.loads, output.splitlines()), strict=True))
    for network in arguments.networks:
        for name, title in CONTENDERS.items():
            milliseconds, settings = results[name][network]
            lead = "" if name == "hpe_tf" else f"{milliseconds / results['hpe_tf'][network][0]:.1f}×"
            rows.append((network, title, settings, f"{milliseconds:.1f}", lead))
    print(markdown_table(("Network", "Trainer", "Settings", "ms a step", "hpe_tf's lead"), rows))


if __name__ == "__main__":
    main()
