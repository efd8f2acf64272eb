"""hpe adapt"""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from hpe_tf.errors import HpeError


def adapt(
    footage: Annotated[list[str], typer.Argument(help="Videos, photos or folders from one camera. No labels.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The run folder, for model.tflite and report.html.")],
    model: Annotated[
        str, typer.Option(help="Where to start: default, large, a run folder or a .keras file.")
    ] = "default",
    steps: Annotated[
        int | None, typer.Option(help="Scales the training. By default 1600, or fewer for a large model.")
    ] = None,
) -> None:
    """Fit the model to your camera. The same command resumes a run that stopped."""
    os.environ["KERAS_BACKEND"] = "tensorflow"  # it exports as it goes
    from hpe_tf.runtime.batch.paths import find_sources
    from hpe_tf.runtime.model_file import RUN_EXPORT
    from hpe_tf.stderr import silenced_stderr

    find_sources(footage)  # a mistyped name need not wait for TensorFlow
    with silenced_stderr():  # TensorFlow's start-up notices
        from hpe_tf.adaptation import run

    outcome = run.adapt(footage, output, model, steps)
    print(f"{outcome.verdict}\nSee {output / 'report.html'}", file=sys.stderr)
    print(output / RUN_EXPORT)
    if outcome.unreadable:
        raise HpeError(f"{len(outcome.unreadable)} of the files could not be read in full; the rest were used")
