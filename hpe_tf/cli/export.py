"""hpe export"""

import os
from pathlib import Path
from typing import Annotated

import typer

from hpe_tf.deploy.formats import Format, Part, Precision


def export(
    model: Annotated[str, typer.Argument(help="default, large, detector, a run folder or a .keras file.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The .tflite or .onnx file to write.")],
    format: Annotated[Format | None, typer.Option(help="By default, the output's suffix.")] = None,
    precision: Precision = "int8",
    calibration: Annotated[
        str | None,
        typer.Option(metavar="DATA", help="Your own faces, a folder or manifest, to calibrate and check on."),
    ] = None,
    tolerance: Annotated[
        float | None, typer.Option(min=0, help="The largest mean drift from Keras to accept, in degrees.")
    ] = None,
    only: Annotated[
        Part | None,
        typer.Option(help="Write one network. By default an adapted run's detector goes inside its pose model."),
    ] = None,
) -> None:
    """Convert a model to TFLite or ONNX, and check the result."""
    os.environ["KERAS_BACKEND"] = "tensorflow"  # whichever backend trained it
    from hpe_tf.deploy.export import export_model

    print(export_model(model, output, format, precision, calibration, tolerance, only))
