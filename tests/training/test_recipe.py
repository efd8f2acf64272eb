import contextlib
import random

import pytest

from hpe_tf.errors import HpeError
from hpe_tf.training.recipe import BUILT_IN, built_in_names, load_recipe, to_toml


@pytest.mark.parametrize("name", built_in_names())
def test_resolved_settings_load_as_the_same_recipe(name, tmp_path):
    (tmp_path / "saved.toml").write_text(to_toml(load_recipe(name)))
    assert load_recipe(tmp_path / "saved.toml") == load_recipe(name)


def test_a_file_extends_another_and_the_command_line_changes_both(tmp_path, monkeypatch):
    (tmp_path / "recipes").mkdir()
    text = "extends = 'paper'\r\nsource = '..\\heads'\r\n[training]\r\nsteps = 7\r\n"
    (tmp_path / "recipes/own.toml").write_bytes(text.encode("utf-8-sig"))
    monkeypatch.chdir(tmp_path)
    recipe = load_recipe(
        "recipes/own.toml", ["training.seed=3", "consistency.method=teacher", "start=2024"], target="faces"
    )
    assert (recipe.training.steps, recipe.training.seed, recipe.training.batch_size) == (7, 3, 84)
    assert [recipe.source, recipe.target, recipe.start] == [str(tmp_path / name) for name in ("heads", "faces", "2024")]
    assert recipe.consistency.method == "teacher"


def test_parts_and_lists_of_data_keep_their_meaning(tmp_path):
    folder = tmp_path / "me@home"
    (folder / "lists").mkdir(parents=True)
    (folder / "lists/mine.txt").touch()
    (folder / "lists/base.toml").write_text("[network]\nweights = 'vgg16.h5'")
    text = "extends = 'lists\\base.toml'\nsource = 'AFLW@train'\ntarget = 'bundled@lists\\mine.txt'"
    (folder / "own.toml").write_text(text)
    recipe = load_recipe(folder / "own.toml", validation=f"{folder}/AFLW@test")
    assert (recipe.source, recipe.validation) == (f"{folder}/AFLW@train", f"{folder}/AFLW@test")
    assert (recipe.target, recipe.network.weights) == (f"bundled@{folder}/lists/mine.txt", f"{folder}/lists/vgg16.h5")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[training]\nstepz = 3", "unknown setting 'training.stepz'; did you mean 'training.steps'"),
        ("steps = 3", "did you mean 'training.steps'"),
        ("[Training]\nsteps = 3", "did you mean 'training'"),
        ("[training]\nsteps = 0", "training.steps"),
        ("[training]\nlearning_rate = nan", "training.learning_rate"),
        ("[training]\nlearning_rate = 0,001", "learning_rate = 0,001 has a comma"),
        ("[training]\nlr = 2", "did you mean 'training.learning_rate'"),
        ("[augmentation]\nflip = 50", "augmentation.flip"),
        ("[network]\nwidths = [8]", "1 widths and 5 depths"),
        ('source = "C:\\Users\\me"', "single quotes"),
        ('source = "data\\new"', "control character; write Windows paths in 'single quotes'"),
        ("# nothing", "holds no settings"),
        pytest.param("credits = " + "[" * 3000, "not valid TOML", id="deep"),
        pytest.param("context = " + "9" * 5000, "not valid TOML", id="long"),
        pytest.param("\n" * 70_000, "at most 64 kB", id="large"),
        ("extends = '~nobody-here/a.toml'", "neither a recipe file"),
        ("format_version = 2", "upgrade hpe_tf"),
        ("extends = 'own.toml'", "extends itself"),
        ("extends = 'smok'", "neither a recipe file nor a built-in recipe"),
    ],
)
def test_a_wrong_recipe_gets_a_message(tmp_path, text, message):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(HpeError, match=message):
        load_recipe(tmp_path / "own.toml")


def test_damaged_recipes_raise_nothing_else(tmp_path):
    choices, original = random.Random(0), (BUILT_IN / "smoke.toml").read_bytes()
    loaded = 0
    for _ in range(300):
        text = bytearray(original)
        text[choices.randrange(len(text))] = choices.choice(b'[]"=.,-\n0x\xff')
        (tmp_path / "own.toml").write_bytes(text)
        with contextlib.suppress(HpeError):
            loaded += bool(load_recipe(tmp_path / "own.toml"))
    assert 0 < loaded < 300


@pytest.mark.parametrize(
    ("changes", "start_and_ramp"),
    [
        (["training.steps=100"], (75, 10)),
        (["consistency.start=200", "training.steps=100"], (200, 10)),
        (["training.steps=1600"], (1500, 200)),
    ],
)
def test_the_target_still_joins_a_shortened_run(changes, start_and_ramp):
    consistency = load_recipe("smoke", changes).consistency
    assert (consistency.start, consistency.ramp) == start_and_ramp
