"""hpe predict"""

import signal
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from hpe_tf.errors import HpeError


def predict(
    inputs: Annotated[list[str], Argument(metavar="INPUT...", help="Photos, folders, videos, GIFs or a camera index.")],
    output: Annotated[Path | None, Option("--output", "-o", help="A .csv or .jsonl file instead of stdout.")] = None,
    jsonl: Annotated[bool, Option("--jsonl", help="Write JSON Lines to stdout instead of CSV.")] = False,
    draw: Annotated[Path | None, Option(help="Draw the poses in this file, or for many inputs, this folder.")] = None,
    plot: Annotated[Path | None, Option(help="Chart one video's angles over time in this image file.")] = None,
    model: Annotated[str, Option(help="default, large, a run folder or a model file.")] = "default",
    boxes: Annotated[Path | None, Option(help="Your own boxes: a CSV with path, x0, y0, x1, y1.")] = None,
    box: Annotated[
        tuple[float, float, float, float] | None, Option(metavar="X0 Y0 X1 Y1", help="One box for every image.")
    ] = None,
    refine: Annotated[bool, Option("--refine", help="Fit your boxes to their faces first.")] = False,
    min_score: Annotated[float, Option(help="Leave out found faces that score less.")] = 0.5,
    min_face: Annotated[float | None, Option(help="The smallest face to find, in pixels. Larger is faster.")] = None,
    smoothing: Annotated[float, Option(help="For video: 0 gives raw poses, 2 smooths twice as much.")] = 1.0,
    fov: Annotated[float | None, Option(help="Horizontal field of view in degrees: corrects off-centre faces.")] = None,
    neutral: Annotated[
        tuple[float, float, float] | None, Option(metavar="YAW PITCH ROLL", help="The pose to report as zero.")
    ] = None,
    threads: Annotated[int, Option(help="Threads for each network.")] = 1,
) -> None:
    """Find faces and print their poses, a row for each face."""
    import numpy as np

    from hpe_tf import Estimator, Tracker
    from hpe_tf.runtime.batch.box_table import BoxTable
    from hpe_tf.runtime.batch.job import Job
    from hpe_tf.runtime.batch.paths import check_outputs, drawing_paths, find_sources, is_video
    from hpe_tf.runtime.batch.rows import RowWriter
    from hpe_tf.runtime.images import can_write

    sources = find_sources(inputs)
    if box and boxes:
        raise HpeError("give --box or --boxes, not both")
    if refine and not (box or boxes):
        raise HpeError("--refine needs --box or --boxes; found faces are always refined")
    if plot and not (len(sources) == 1 and is_video(sources[0]) and can_write(plot)):
        raise HpeError("--plot takes one video or camera as the input, and the name of a .png or .jpg file")
    drawings = drawing_paths(sources, draw) if draw else {}
    check_outputs(filter(None, [output, plot, *drawings.values()]), [*sources, boxes])

    estimator = Estimator(model, threads, min_score=min_score, min_face=min_face, fov=fov)
    tracker = Tracker(estimator, smoothing=smoothing, neutral=neutral)
    job = Job(tracker, RowWriter(output, jsonl), refine=refine, drawings=drawings, plot=plot)
    if box:
        job.boxes = lambda source, frame: np.array([box])
    elif boxes:
        job.boxes = table = BoxTable(boxes, sources)
        if missing := len(sources) - len(table.sources):
            typer.echo(f"Left out {missing} of {len(sources)} inputs, which have no row in {boxes}", err=True)
        sources = table.sources

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a drawn video is closed properly
    job.run(sources)
    if job.frames:
        stages = ", ".join(f"{stage} {1000 * spent / job.frames:.2f}" for stage, spent in estimator.seconds.items())
        failed = f", failed inputs: {job.failures}" if job.failures else ""
        typer.echo(f"Faces: {job.faces}, images: {job.frames}{failed}. Milliseconds an image: {stages}.", err=True)
    if job.failures:
        raise typer.Exit(1)
