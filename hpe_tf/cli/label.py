"""hpe label"""

from pathlib import Path
from typing import Annotated

import typer


def label(
    data: Annotated[str, typer.Argument(help="A folder of images with .pts files, a CSV of landmarks, or a data set.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The .csv to write, instead of stdout.")] = None,
) -> None:
    """Turn landmarks into pose labels, as a manifest. A labelled data set is listed with its own."""
    from hpe_tf.data.listing import write_labels

    write_labels(data, output)
