"""hpe eval"""

from typing import Annotated

import typer


def evaluate(
    data: Annotated[str, typer.Argument(help="An AFLW2000 or render folder, a CSV manifest, or the word bundled.")],
    model: Annotated[str, typer.Option(help="default, large, a run folder or a model file.")] = "default",
    protocol: Annotated[str | None, typer.Option(help="AFLW2000 also has aflw2000-even and aflw2000-odd.")] = None,
    detect: Annotated[bool, typer.Option("--detect", help="Find the faces, and count those that are missed.")] = False,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score a model on labelled faces, in degrees."""
    import msgspec

    from hpe_tf.evaluation import scoring

    score = scoring.evaluate(data, model, protocol, detect)
    print(msgspec.json.encode({"model": model, **vars(score)}).decode() if json else score)
    if score.unreadable:
        raise typer.Exit(1)
