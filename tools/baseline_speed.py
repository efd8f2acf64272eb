"""Train each of Amador et al.'s baselines for two steps at its full size, export it, and time the exports.

    python tools/baseline_speed.py WORK

The exports stay in WORK, 2.5 GB in all, so a second run only times them. They are calibrated on a few images and have
learnt nothing, which changes neither size nor speed.
"""

import argparse
import math
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from markdown_table import markdown_table

from hpe_tf.data.renders import bundled_renders
from hpe_tf.deploy.bench import bench
from hpe_tf.deploy.formats import Precision
from hpe_tf.deploy.machine import hardware

NETWORKS = "alexnet", "googlenet", "vgg16", "vgg19", "resnet50", "resnet101", "resnet152"
PRECISIONS: tuple[Precision, ...] = "fp32", "int8"
BRIEFLY = ["training.steps=2", "training.batch_size=2", "background_tiles=2", "network.weights=''"]
FACES = 4


def export(name: str, files: dict[Precision, Path]) -> None:
    from hpe_tf.deploy.export import write_export
    from hpe_tf.deploy.samples import sample_inputs
    from hpe_tf.nets.saving import load_network
    from hpe_tf.training.recipe import load_recipe
    from hpe_tf.training.run import train

    with tempfile.TemporaryDirectory() as folder:
        listed = Path(folder, "faces.txt")
        listed.write_text("\n".join(bundled_renders().files[:FACES]))
        recipe = load_recipe(f"amador-{name}", BRIEFLY, source=f"bundled@{listed}")
        network, info = load_network(train(recipe, Path(folder, "run")))
    images = sample_inputs(info)[:FACES]
    for precision, file in files.items():
        write_export(network, info, file, precision, images, math.inf if precision == "int8" else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=NETWORKS)
    options, rows = parser.parse_args(), []
    for name in options.networks:
        files = {precision: options.work / f"{name}-{precision}.tflite" for precision in PRECISIONS}
        if not all(file.exists() for file in files.values()):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:  # the converter never gives memory back
                pool.submit(export, name, files).result()
        results = bench(list(files.values()), seconds=2)
        sizes, times = [f"{each.bytes / 1e6:.0f}" for each in results], [f"{each.p50_ms:.1f}" for each in results]
        rows.append([name, (results[0].macs or 0) / 1e9, *sizes, *times])
    header = [f"{precision} {unit}" for unit in ("MB", "ms") for precision in PRECISIONS]
    print(hardware(), markdown_table(["Network", "GMAC", *header], rows), sep="\n\n", end="")


if __name__ == "__main__":
    main()
