"""hpe export"""

import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from hpe_tf.deploy.formats import SUFFIXES, Format, Part, Precision
from hpe_tf.errors import HpeError


def export(
    model: Annotated[str, typer.Argument(help="default, large, detector, a run folder or a model file.")],
    output: Annotated[Path, Option("--output", "-o", help="The .tflite, .onnx or .h file to write.")],
    format: Annotated[Format | None, Option(help="By default, the output's suffix.")] = None,
    precision: Annotated[Precision | None, Option(help="int8 by default.")] = None,
    calibration: Annotated[
        str | None, Option(metavar="DATA", help="Your own video, folder or manifest, to calibrate and check on.")
    ] = None,
    tolerance: Annotated[
        float | None, Option(min=0, help="The largest mean drift from Keras to accept, in degrees.")
    ] = None,
    only: Annotated[
        Part | None, Option(help="Write one network. By default an adapted run's detector goes inside its pose model.")
    ] = None,
    size: Annotated[
        tuple[int, int] | None, Option(metavar="WIDTH HEIGHT", help="A detector's input, for a C array.")
    ] = None,
) -> None:
    """Convert a model to TFLite, ONNX or a C array, and check it."""
    os.environ["KERAS_BACKEND"] = "tensorflow"  # whichever backend trained it
    from hpe_tf.deploy.packing import check_suffix, is_exported, repack

    if not is_exported(model):
        from hpe_tf.deploy.export import export_model

        print(export_model(model, output, format, precision or "int8", calibration, tolerance, only, size))
        return
    if precision or calibration or tolerance is not None:
        raise HpeError(f"{model} is already exported; another precision or calibration needs its run or .keras file")
    check_suffix(output, [format] if format else list(SUFFIXES))
    print(f"{output}: {repack(Path(model), output, only, size) / 1e6:.2f} MB, with the weights as they were")
