"""Accuracy, latency and robustness of our models beside opentrack's and FSA-Net, as Markdown.

    python tools/compare_peers.py AFLW2000 PEERS --plot peers.png

PEERS holds head-pose-0.4-small-int8.onnx from github.com/opentrack/opentrack (tracker-neuralnet/models) and the two
.onnx files from github.com/omasaht/headpose-fsanet-pytorch (pretrained). Run it on an otherwise idle machine.
"""

import argparse
import itertools
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import robustness
from contenders import Contender, fsanet, opentrack, ours
from markdown_table import markdown_table
from matplotlib.figure import Figure

from hpe_tf.data.faces import Faces
from hpe_tf.data.readers import read_faces
from hpe_tf.deploy.machine import hardware
from hpe_tf.deploy.runtimes import open_network
from hpe_tf.deploy.timing import time_interleaved
from hpe_tf.evaluation.protocols import choose_protocol
from hpe_tf.evaluation.scoring import Score, score, select
from hpe_tf.files import replacing
from hpe_tf.runtime.images import read_image

TIMED_FACES, TURNED_FACES = 20, 40
REPEATS = 10  # calls on each photo in a row, so that it is in the cache as a frame that was just decoded would be


def spread(faces: Faces, count: int) -> Faces:
    return faces.subset(np.unique(np.linspace(0, len(faces) - 1, count).astype(int)))


def latencies(contenders: list[Contender], faces: Faces, seconds: float) -> np.ndarray:
    """Return (contenders, 2) median milliseconds: for the network, and for crop, network and decoding of one box."""
    samples = [(read_image(faces.path(row)), faces.boxes[row, None]) for row in range(len(faces))]
    samples = [sample for sample in samples for _ in range(REPEATS)]

    def jobs(contender: Contender) -> list[Callable[[], object]]:
        networks, inputs = [open_network(file) for file in contender.files], itertools.cycle(samples)
        return [lambda: [network.run() for network in networks], lambda: contender.predict(*next(inputs))]

    times = time_interleaved([job for contender in contenders for job in jobs(contender)], seconds)
    return np.array([np.median(ms) for ms in times]).reshape(-1, 2)


def main_table(contenders: list[Contender], scores: list[Score], odd: list[Score], times: np.ndarray, peer: int) -> str:
    header = [
        "Model",
        "MAE °",
        "Odd half °",
        "Yaw °",
        "Pitch °",
        "Roll °",
        "Geodesic °",
        "Network ms",
        "Whole ms",
        "MB",
    ]
    rows = []
    for contender, full, half, ms in zip(contenders, scores, odd, times, strict=True):
        speeds = [f"{own:.3f} ({other / own:.1f}×)" for own, other in zip(ms, times[peer], strict=True)]
        size = sum(file.stat().st_size for file in contender.files) / 1e6
        rows.append([contender.name, full.mae, half.mae, full.yaw, full.pitch, full.roll, full.geodesic, *speeds, size])
    return markdown_table(header, rows)


def plot(names: list[str], errors: list[float], ms: np.ndarray, our_count: int, path: Path) -> None:
    figure = Figure(figsize=(6, 3.8), dpi=150, layout="constrained")
    axes = figure.subplots()
    axes.scatter(ms, errors, s=60, c=["tab:blue" if row < our_count else "grey" for row in range(len(names))], zorder=2)
    for name, x, y in zip(names, ms, errors, strict=True):
        axes.annotate(name, (x, y), xytext=(0, 8), textcoords="offset points", ha="center")
    axes.margins(y=0.2)
    axes.set(
        xlim=(0, 1.25 * ms.max()), xlabel="Crop, network and decoding on one thread (ms)", ylabel="AFLW2000 MAE (°)"
    )
    axes.set_title("Lower and further left is better", fontsize="medium")
    axes.grid(alpha=0.3)
    with replacing(path) as partial:
        figure.savefig(partial)


def print_robustness(contenders: list[Contender], scores: list[Score], faces: Faces) -> None:
    predictors = [contender.predict for contender in contenders]
    stressed = robustness.stress(faces, predictors)
    header = ["Model", *(f"Yaw {band}°" for band in scores[0].by_yaw), *robustness.STRESS_COLUMNS]
    rows = [
        [contender.name, *(band.geodesic for band in full.by_yaw.values()), *values]
        for contender, full, values in zip(contenders, scores, stressed, strict=True)
    ]
    print(f"Geodesic error and drift, in degrees:\n\n{markdown_table(header, rows)}")
    turned = spread(faces, TURNED_FACES)
    rows = [[c.name, *values] for c, values in zip(contenders, robustness.resolution(turned, predictors), strict=True)]
    print(f"Angular resolution in degrees, with {len(turned)} photos turned in steps of {robustness.TURN_STEP}°:\n")
    print(markdown_table(["Model", *robustness.RESOLUTION_COLUMNS], rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("aflw2000", type=Path)
    parser.add_argument("peers", type=Path)
    parser.add_argument("--models", nargs="*", default=["default", "large"], help="ours, as .tflite or .onnx")
    parser.add_argument("--plot", type=Path, help="where to draw error against latency")
    parser.add_argument("--seconds", type=float, default=2, help="for each timing")
    parser.add_argument("--no-robustness", action="store_true", help="stop after accuracy and latency")
    args = parser.parse_args()

    cv2.setNumThreads(1)
    contenders = [*map(ours, args.models), opentrack(args.peers), fsanet(args.peers)]
    faces = read_faces(args.aflw2000)
    protocol, odd_half = choose_protocol(faces, "aflw2000"), choose_protocol(faces, "aflw2000-odd")
    scored = select(faces, protocol)
    times = latencies(contenders, spread(scored, TIMED_FACES), args.seconds)
    scores, odd = ([score(faces, each.predict, rules) for each in contenders] for rules in (protocol, odd_half))
    print(f"Protocol {protocol.name}, {scores[0].count} faces ({odd[0].count} in the odd half), true boxes.")
    print(f"Median times on one thread of {hardware()}, with the speed relative to opentrack's.\n")
    print(main_table(contenders, scores, odd, times, peer=len(args.models)), flush=True)
    if args.plot:
        plot(
            [each.name for each in contenders], [each.mae for each in scores], times[:, 1], len(args.models), args.plot
        )
    if not args.no_robustness:
        print_robustness(contenders, scores, scored)


if __name__ == "__main__":
    main()
