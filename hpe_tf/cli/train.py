"""hpe train"""

from pathlib import Path
from typing import Annotated

import typer


def train(
    recipe: Annotated[str, typer.Argument(help="A TOML file, or a built-in recipe such as smoke, default or paper.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The run folder.")],
    source: Annotated[str | None, typer.Option(help="Labelled faces: renders, a data set or a CSV manifest.")] = None,
    target: Annotated[
        str | None, typer.Option(help="Unlabelled faces: any data set, or a folder of chips or photos.")
    ] = None,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting, as in training.seed=1.")
    ] = None,
    distribute: Annotated[
        bool, typer.Option("--distribute", help="Use all devices, and the machines in TF_CONFIG.")
    ] = False,
) -> None:
    """Train a model from a recipe. The same command resumes a run that stopped."""
    from hpe_tf.stderr import silenced_stderr
    from hpe_tf.training.recipe import load_recipe

    settings = load_recipe(recipe, changes or (), source=source, target=target)

    with silenced_stderr():  # TensorFlow's start-up notices
        from hpe_tf.training import run

    print(run.train(settings, output, distribute))
