"""hpe eval"""

from pathlib import Path
from typing import Annotated

import typer

from hpe_tf.errors import HpeError


def evaluate(
    data: Annotated[str, typer.Argument(help="A data set's folder, a CSV manifest or bundled. Add @PART or @LIST.")],
    model: Annotated[
        str, typer.Option(help="default, large, a run folder, a model file, a CSV of predictions or FILE.py:FUNCTION.")
    ] = "default",
    protocol: Annotated[str | None, typer.Option(help="Such as aflw2000-even or biwi+, if not the default.")] = None,
    detect: Annotated[bool, typer.Option("--detect", help="Find the faces, and count those that are missed.")] = False,
    source_boxes: Annotated[
        bool, typer.Option("--source-boxes", help="Use the boxes of Biwi+, AFLW or AFW as they are.")
    ] = False,
    compare_boxes: Annotated[
        str | None,
        typer.Option(help="Fit and try other boxes: detector, raw-detector, a CSV, or another Biwi protocol."),
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML page with charts and the worst faces.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score a model on labelled faces, in degrees."""
    import msgspec

    from hpe_tf.evaluation import box_study, scoring

    result: object
    if compare_boxes is None:
        result = scoring.evaluate(data, model, protocol, detect, source_boxes=source_boxes, report=report)
    elif detect or source_boxes or report:
        raise HpeError("--compare-boxes does not go with --detect, --source-boxes or --report")
    else:
        result = box_study.study_boxes(data, compare_boxes, model, protocol)
    print(msgspec.json.encode({"model": model, **vars(result)}).decode() if json else result)
    if getattr(result, "unreadable", 0):
        raise typer.Exit(1)
