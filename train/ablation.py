"""Table III of Kuhnke and Ostermann: train every row over several seeds, and print it beside the paper's figures.

    python train/ablation.py SYNHEAD++.csv Biwi@plus WORK
    python train/ablation.py 300W_LP Biwi@plus WORK --recipe paper-300wlp

The target is unlabelled in training, and is then the test set, as in the paper. Run it again to go on after a stop, or
to print the table anew.
"""

import argparse
import csv
import json
import logging
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import markdown_table, run_script
from msgspec.structs import replace

from hpe_tf.data.cache import load_crops
from hpe_tf.data.readers import read_faces
from hpe_tf.errors import HpeError
from hpe_tf.evaluation.metrics import Errors, face_errors
from hpe_tf.evaluation.protocols import choose_protocol
from hpe_tf.evaluation.scoring import select
from hpe_tf.files import replacing
from hpe_tf.geometry.euler import matrix_to_euler
from hpe_tf.nets.saving import load_network
from hpe_tf.training.job import require_labels
from hpe_tf.training.pose import predict_crops
from hpe_tf.training.recipe import PoseRecipe, load_recipe
from hpe_tf.training.run import train
from hpe_tf.training.run_folder import RunFolder

AUGMENTATIONS = {"C": "colour", "S": "scale", "T": "translation", "B": "blur", "R": "rotation", "F": "flip"}
COLUMNS = {"mae": "MAE", "pitch": "Pitch", "yaw": "Yaw", "roll": "Roll"}
Result = dict[str, float]
"""Mean errors in degrees, or nothing for a run that diverged."""


class Row(NamedTuple):
    method: str
    """"Baseline"; "Control", which trains a baseline on without a target; or CR or RCR, with a w if weighted."""
    augmentations: str
    target_batchnorm: bool | None = None

    @property
    def name(self) -> str:
        norm = "-target-bn" if self.target_batchnorm else ""
        return f"{self.method}-{self.augmentations or 'none'}{norm}".lower()


FULL_BASELINE, CONTROL = Row("Baseline", "CSTBRF"), Row("Control", "CSTBRF")
FROM_SYNHEAD = {
    Row("Baseline", ""): "5.36 ± 0.28",
    Row("Baseline", "CSTB"): "4.72 ± 0.11",
    Row("Baseline", "CSTBF"): "4.65 ± 0.09",
    Row("Baseline", "CSTBR"): "4.78 ± 0.13",
    FULL_BASELINE: "4.65 ± 0.08",
    CONTROL: "",
    Row("CR", "CSTB", True): "4.27 ± 0.04",
    Row("CR", "CSTB", False): "4.31 ± 0.04",
    Row("RCR", "CSTBR", True): "4.14 ± 0.04",
    Row("RCR", "CSTBR", False): "3.90 ± 0.02",
    Row("RCR", "CSTBRF", True): "4.15 ± 0.03",
    Row("RCR", "CSTBRF", False): "3.98 ± 0.03",
    Row("CRw", "CSTB", True): "4.11 ± 0.03",
    Row("CRw", "CSTB", False): "4.12 ± 0.02",
    Row("RCRw", "CSTBR", True): "4.03 ± 0.04",
    Row("RCRw", "CSTBR", False): "3.85 ± 0.02",
    Row("RCRw", "CSTBRF", True): "4.01 ± 0.03",
    Row("RCRw", "CSTBRF", False): "3.89 ± 0.02",
}
"""The rows, each with the MAE that the paper reports on Biwi+."""
FROM_300WLP = {
    Row("Baseline", ""): "5.26 ± 0.08",
    FULL_BASELINE: "",
    CONTROL: "",
    Row("RCRw", "CSTBRF", True): "5.58 ± 0.08",
    Row("RCRw", "CSTBRF", False): "4.54 ± 0.06",
}

log = logging.getLogger("hpe_tf.ablation")


def recipe_for(row: Row, whole: PoseRecipe, seed: int, start: str = "") -> PoseRecipe:
    """Cut a recipe in two at `consistency.start`. Baselines are the first part; other rows go on from `start`."""
    off = {field: 0.0 for letter, field in AUGMENTATIONS.items() if letter not in row.augmentations}
    recipe = replace(whole, augmentation=replace(whole.augmentation, **off))
    training, first = replace(whole.training, seed=seed), whole.consistency.start
    if row.method == "Baseline":
        return replace(recipe, target="", training=replace(training, steps=first))
    rest = training.steps - first
    rate = training.learning_rate * (rest / training.steps if training.decay else 1)
    return replace(
        recipe,
        start=start,
        target="" if row == CONTROL else whole.target,
        # A baseline's seed would show it the same batches again.
        training=replace(training, steps=rest, warmup=0, learning_rate=rate, seed=seed + 1000),
        consistency=replace(
            whole.consistency,
            start=0,
            weighted=row.method.endswith("w"),
            target_batchnorm=bool(row.target_batchnorm),
            clip_norm=0.0 if row.target_batchnorm else whole.consistency.clip_norm,
        ),
    )


@dataclass(frozen=True)
class Grid:
    recipe: PoseRecipe
    work: Path

    def run(self, rows: list[Row], seeds: int) -> dict[Row, list[Result]]:
        """As in the paper, all later rows start from the fully augmented baseline that is nearest their mean."""
        results: dict[Row, list[Result]] = {row: [] for row in rows}
        results[FULL_BASELINE] = [self._cell(FULL_BASELINE, seed) for seed in range(seeds)]
        maes = {seed: errors["mae"] for seed, errors in enumerate(results[FULL_BASELINE]) if errors}
        if not maes:
            raise HpeError("every baseline diverged; lower training.learning_rate")
        typical = min(maes, key=lambda seed: abs(maes[seed] - np.mean(list(maes.values()))))
        log.info("going on from the baseline of seed %d, with an MAE of %.2f", typical, maes[typical])
        for seed in range(seeds):
            for row in rows:
                if row != FULL_BASELINE:
                    results[row].append(self._cell(row, seed, str(self._folder(FULL_BASELINE, typical).path)))
        return results

    def _folder(self, row: Row, seed: int) -> RunFolder:
        return RunFolder(self.work / row.name / f"seed-{seed}")

    def _cell(self, row: Row, seed: int, start: str = "") -> Result:
        recipe, folder = recipe_for(row, self.recipe, seed, start), self._folder(row, seed)
        folder.check(recipe)
        result = folder.path / "errors.json"
        if not result.exists():
            log.info("%s, seed %d", row.name, seed)
            try:
                errors = self._score(train(recipe, folder.path))
            except HpeError as error:
                if not str(error).startswith("training diverged"):
                    raise
                log.warning("%s", error)
                errors = {}
            with replacing(result) as partial:
                partial.write_text(json.dumps(errors))
        return json.loads(result.read_text())

    def _score(self, model: Path) -> Result:
        network, info = load_network(model)
        faces = read_faces(self.recipe.target)
        crops = load_crops(select(faces, choose_protocol(faces)), info.input_size, info.crop_margin)
        return asdict(Errors.of(face_errors(predict_crops(network, crops, info), crops["rotation"], faces.order)))


def table(results: dict[Row, list[Result]], published: dict[Row, str]) -> str:
    """Give each row's mean and sample deviation over the seeds that did not diverge."""
    lines = []
    for row, runs in results.items():
        good = [errors for errors in runs if errors]
        cells = [_spread([errors[column] for errors in good]) for column in COLUMNS]
        if len(good) < len(runs):
            cells[0] += f" ({len(runs) - len(good)} of {len(runs)} diverged)"
        norm = {None: "", True: "yes", False: "no"}[row.target_batchnorm]
        lines.append([row.method, "-".join(row.augmentations) or "none", norm, *cells, published[row]])
    return markdown_table(["Method", "Augmentation", "Target BN", *COLUMNS.values(), "The paper's MAE on Biwi+"], lines)


def _spread(values: list[float]) -> str:
    if len(values) < 2:
        return "".join(f"{value:.2f}" for value in values)
    return f"{np.mean(values):.2f} ± {np.std(values, ddof=1):.2f}"


def facing(data: str, limit: float, manifest: Path) -> str:
    """List the faces that point within `limit` degrees of the camera in `manifest`, and return its path."""
    faces = require_labels(read_faces(data), "subject of --max-turn")
    assert faces.rotations is not None
    faces = faces.subset(faces.rotations[:, 2, 2] > np.cos(np.radians(limit)))
    with replacing(manifest) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["path", "yaw", "pitch", "roll", "x0", "y0", "x1", "y1"])
        for index, numbers in enumerate(np.hstack([matrix_to_euler(faces.rotations), faces.boxes])):
            writer.writerow([faces.path(index), *numbers])
    return str(manifest)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", help="labelled faces")
    parser.add_argument("target", help="faces whose labels serve only for the scores")
    parser.add_argument("work", type=Path, help="a folder for the runs")
    parser.add_argument("--recipe", default="paper", help="paper-300wlp has its own, shorter list of rows")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting")
    parser.add_argument(
        "--max-turn", type=float, metavar="DEGREES", help="leave out faces turned further, in both sets"
    )
    options = parser.parse_args(arguments)

    recipe, work = load_recipe(options.recipe, options.set, source=options.source, target=options.target), options.work
    if not isinstance(recipe, PoseRecipe) or not 0 < recipe.consistency.start < recipe.training.steps:
        raise HpeError(f"{options.recipe}: expected a pose recipe with consistency.start between 0 and training.steps")
    work = work.resolve()
    if options.max_turn:
        source, target = (
            facing(data, options.max_turn, work / f"{role}-{options.max_turn:g}.csv")
            for role, data in (("source", recipe.source), ("target", recipe.target))
        )
        recipe = replace(recipe, source=source, target=target)
    choose_protocol(read_faces(recipe.target))  # a target without labels fails now, and not after the first run
    published = FROM_300WLP if options.recipe == "paper-300wlp" else FROM_SYNHEAD
    print(table(Grid(recipe, work).run(list(published), options.seeds), published), end="")


if __name__ == "__main__":
    run_script(main)
