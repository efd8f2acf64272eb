"""hpe bench"""

import os
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from hpe_tf.deploy.formats import RUNTIME_SUFFIXES
from hpe_tf.errors import HpeError

Names = list[str] | None
Counts = list[int] | None


def bench(
    models: Annotated[list[str], typer.Argument(help="default, large, detector, runs, .keras, any .tflite or .onnx.")],
    runtime: Annotated[Names, Option(metavar="NAME", help=f"{', '.join(RUNTIME_SUFFIXES)}. Repeat to compare.")] = None,
    threads: Annotated[Counts, Option(min=1, max=256, help="1 by default. Repeat to compare.")] = None,
    batch: Annotated[Counts, Option(min=1, max=4096, help="1 by default. Repeat to compare.")] = None,
    delegate: Annotated[Names, Option(metavar="LIBRARY", help="Run in LiteRT with this external delegate.")] = None,
    provider: Annotated[Names, Option(metavar="NAME", help="Run in ONNX Runtime with this provider.")] = None,
    option: Annotated[Names, Option(metavar="KEY=VALUE", help="For the delegate or provider.")] = None,
    seconds: Annotated[float, Option(min=0, help="How long to time each row.")] = 1,
    sustain: Annotated[float, Option(min=0, help="Then run each row alone for this many seconds.")] = 0,
    size: Annotated[int, Option(min=1, max=4096, help="Height and width, where a model leaves them free.")] = 320,
    image: Annotated[Path | None, Option(help="The photo on which to time detection, crop and network.")] = None,
    data: Annotated[str | None, Option("--data", help="Labelled faces on which to score pose models.")] = None,
    max_ms: Annotated[float | None, Option(min=0, help="Exit with status 1 if any row's p50 is above this.")] = None,
    plot: Annotated[Path | None, Option(help="Also draw a .png, .svg or .pdf file. Needs matplotlib.")] = None,
    json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Time networks against each other on this machine."""
    os.environ["KERAS_BACKEND"] = "tensorflow"  # for a model that has to be exported first
    import msgspec

    from hpe_tf.deploy import bench as benchmarks
    from hpe_tf.deploy.bench_plot import PLOT_SUFFIXES, write_plot
    from hpe_tf.deploy.bench_report import as_text, label
    from hpe_tf.deploy.machine import hardware
    from hpe_tf.deploy.runtimes import Runtime
    from hpe_tf.files import check_outputs

    if option and not ((delegate or provider) and all("=" in text for text in option)):
        raise HpeError("--option takes KEY=VALUE, and needs a --delegate or a --provider")
    options = dict(text.split("=", 1) for text in option or ())
    runtimes = [Runtime(name) for name in runtime or ()]
    runtimes += [Runtime("litert", library, options) for library in delegate or ()]
    runtimes += [Runtime("onnxruntime", name, options) for name in provider or ()]
    if plot:
        if plot.suffix.lower() not in PLOT_SUFFIXES:
            raise HpeError(f"{plot}: a plot is a file whose name ends in {' or '.join(PLOT_SUFFIXES)}")
        check_outputs([plot], [image])
        import_module("matplotlib")  # if it is missing, say so before the timing
    matrix = models, runtimes, threads or [1], batch or [1]
    results = benchmarks.bench(*matrix, seconds=seconds, free_size=size, image=image, data=data, sustain=sustain)
    report = {"hardware": hardware(), "models": results}
    print(msgspec.json.encode(report).decode() if json else as_text(results, hardware()))
    if plot:
        write_plot(results, hardware(), plot)
    slowest = max(results, key=lambda result: result.slowest_ms)
    if max_ms is not None and not slowest.slowest_ms <= max_ms:
        raise HpeError(f"{label(slowest)} takes {slowest.slowest_ms:.3f} ms, above --max-ms {max_ms:g}")
