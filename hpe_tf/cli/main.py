"""The entry point. Verbs import their libraries when they run, so that `hpe --help` stays quick."""

import logging
import os
import sys
from typing import Annotated

import typer

from hpe_tf.cli.adapt import adapt
from hpe_tf.cli.bench import bench
from hpe_tf.cli.eval import evaluate
from hpe_tf.cli.export import export
from hpe_tf.cli.label import label
from hpe_tf.cli.predict import predict
from hpe_tf.cli.render import render
from hpe_tf.cli.train import train
from hpe_tf.errors import HpeError
from hpe_tf.limits import MAX_PHOTO_PIXELS

TRAINING_MODULES = {
    *("filelock", "h5py", "huggingface_hub", "joblib", "keras", "matplotlib", "moderngl", "onnx", "safetensors"),
    *("tensorboard", "tensorflow", "tf2onnx", "tomli_w"),
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"hpe_tf {version('hpe_tf')}")
        raise typer.Exit


@app.callback()
def hpe(
    version: Annotated[bool, typer.Option("--version", callback=print_version, help="Print the version.")] = False,
) -> None:
    """Head pose estimation for edge devices."""


app.command()(predict)
app.command()(adapt)
app.command()(render)
app.command()(train)
app.command("eval")(evaluate)
app.command()(label)
app.command()(export)
app.command()(bench)


def main() -> None:
    # OpenCV reads these when it is imported. Its own messages name no file, and ours follow them.
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_PHOTO_PIXELS))
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    log = logging.getLogger("hpe_tf")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    logging.getLogger("tensorflow").setLevel(logging.ERROR)
    try:
        app(prog_name="hpe")
    except HpeError as error:
        sys.exit(f"hpe: {error}")
    except OSError as error:
        sys.exit(f"hpe: {error.filename}: {error.strerror}" if error.filename else f"hpe: {error.strerror or error}")
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in TRAINING_MODULES:
            raise
        sys.exit(f"hpe: this needs {error.name}; install hpe_tf with its [train] extra")
