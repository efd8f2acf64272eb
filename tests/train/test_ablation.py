import json
from pathlib import Path

import ablation
import numpy as np
import pytest
from ablation import CONTROL, FULL_BASELINE, Row, recipe_for

from hpe_tf.data.readers import read_faces
from hpe_tf.data.renders import bundled_renders
from hpe_tf.errors import HpeError
from hpe_tf.training.recipe import load_recipe
from hpe_tf.training.settings import Augmentation

SMALL = Path(ablation.__file__).with_name("ablation-small.toml")


def test_rows_have_the_papers_settings():
    paper = load_recipe("paper", target="bundled")
    plain = recipe_for(Row("Baseline", ""), paper, 3)
    assert (plain.target, plain.training.steps, plain.training.seed) == ("", 35_000, 3)
    assert plain.augmentation == Augmentation(0, 0, 0, 0, 0, 0)
    best = recipe_for(Row("RCRw", "CSTBR", False), paper, 3, "baseline")
    assert (best.start, best.target, best.augmentation) == ("baseline", "bundled", Augmentation(flip=0))
    assert (best.training.steps, best.training.learning_rate, best.consistency.start) == (16_000, 1e-3, 0)
    assert (best.consistency.weighted, best.consistency.target_batchnorm, best.consistency.clip_norm) == (
        True,
        False,
        5,
    )
    simple = recipe_for(Row("CR", "CSTB", True), paper, 3, "baseline").consistency
    assert (simple.weighted, simple.target_batchnorm, simple.clip_norm) == (False, True, 0)
    assert recipe_for(CONTROL, paper, 3, "baseline").target == ""
    assert len({row.name for row in ablation.FROM_SYNHEAD}) == 18


def test_later_rows_start_from_the_typical_baseline_and_divergence_is_counted(tmp_path, monkeypatch):
    starts = []

    def train(recipe, path):
        starts.append(recipe.start)
        if recipe.training.seed == 1000:
            raise HpeError("training diverged by step 9")
        return recipe.training.seed % 1000

    monkeypatch.setattr(ablation, "train", train)
    monkeypatch.setattr(ablation.Grid, "_score", lambda _, seed: dict.fromkeys(ablation.COLUMNS, [3, 8, 4][seed]))
    rows = {FULL_BASELINE: "4.65", CONTROL: ""}
    text = ablation.table(ablation.Grid(load_recipe("paper"), tmp_path).run(list(rows), 3), rows)
    assert starts == [""] * 3 + [str(tmp_path / "baseline-cstbrf/seed-2")] * 3
    assert "| Baseline | C-S-T-B-R-F |  | 5.00 ± 2.65 |" in text
    assert "| 6.00 ± 2.83 (1 of 3 diverged) |" in text


def test_the_script_trains_scores_and_resumes(tmp_path, monkeypatch, capsys):
    faces = bundled_renders().subset(slice(24))
    (tmp_path / "few.txt").write_text("\n".join(faces.files))
    data = f"bundled@{tmp_path / 'few.txt'}"
    monkeypatch.setattr(ablation, "FROM_SYNHEAD", {FULL_BASELINE: "", Row("RCRw", "CSTBR", False): "3.85"})
    changes = "training.steps=4", "consistency.start=2", "training.batch_size=4", "background_tiles=4"
    arguments = [data, data, str(tmp_path), "--recipe", str(SMALL), "--seeds=1", "--max-turn=60"]
    arguments += [f"--set={change}" for change in changes]
    ablation.main(arguments)
    first = capsys.readouterr().out
    errors = json.loads((tmp_path / "rcrw-cstbr/seed-0/errors.json").read_text())
    facing = faces.rotations[:, 2, 2] > 0.5
    assert errors["count"] == facing.sum() < len(faces)
    np.testing.assert_allclose(read_faces(tmp_path / "target-60.csv").rotations, faces.rotations[facing], atol=1e-4)
    assert f"| RCRw | C-S-T-B-R | no | {errors['mae']:.2f} | {errors['pitch']:.2f} |" in first

    monkeypatch.setattr(ablation, "train", None)
    ablation.main(arguments)
    assert capsys.readouterr().out == first
    with pytest.raises(HpeError, match="another recipe"):
        ablation.main([*arguments, "--set=training.learning_rate=1"])
