"""hpe render"""

import logging
from pathlib import Path
from typing import Annotated

import typer


def render(
    count: Annotated[int, typer.Option("--count", "-n", help="How many images.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new or empty folder.")],
    seed: Annotated[int, typer.Option(help="The same seed gives the same heads.")] = 0,
    size: Annotated[int, typer.Option(help="The side of an image in pixels, 2.4 times the face's.")] = 176,
    views: Annotated[int, typer.Option(help="Images of each person.")] = 4,
    workers: Annotated[int | None, typer.Option(help="Processes.  [default: one a core]")] = None,
    timing: Annotated[bool, typer.Option("--timing", help="Report the speed, and the time in each phase.")] = False,
) -> None:
    """Render synthetic heads with their rotations, landmarks and boxes."""
    from hpe_tf.synth.dataset import log, render_dataset

    if timing:
        log.setLevel(logging.DEBUG)
    faces = render_dataset(output, count, seed, size, views, workers)
    typer.echo(f"{len(faces)} renders in {output}; see {output / 'sheet.jpg'}", err=True)
