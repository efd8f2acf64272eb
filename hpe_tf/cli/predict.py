"""hpe predict"""

import os
import signal
import sys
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
    workers: Annotated[int | None, Option(min=1, help="Processes for many files.  [default: one a core]")] = None,
) -> None:
    """Find faces and print their poses, a row for each face."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's matrices are 3×3 here, and its threads cost time
    from hpe_tf.cores import core_count
    from hpe_tf.files import check_outputs
    from hpe_tf.runtime.batch.box_table import read_boxes
    from hpe_tf.runtime.batch.job import Job
    from hpe_tf.runtime.batch.paths import drawing_paths, find_sources, is_video, mark_drawings
    from hpe_tf.runtime.batch.rows import row_writer, wants_jsonl
    from hpe_tf.runtime.batch.worker import Options, Task
    from hpe_tf.runtime.images import can_write

    sources = find_sources(inputs, draw)
    if box and boxes:
        raise HpeError("give --box or --boxes, not both")
    if refine and not (box or boxes):
        raise HpeError("--refine needs --box or --boxes; found faces are always refined")
    if plot and not (len(sources) == 1 and is_video(sources[0]) and can_write(plot)):
        raise HpeError("--plot takes one video or camera as the input, and the name of a .png or .jpg file")
    drawings = drawing_paths(sources, draw) if draw else {}
    check_outputs(filter(None, [output, plot, *drawings.values()]), [*sources, boxes])

    jsonl = wants_jsonl(output, jsonl)
    given = read_boxes(boxes, sources) if boxes else dict.fromkeys(sources)
    if missing := len(sources) - len(given):
        typer.echo(f"Left out {missing} of {len(sources)} inputs, which have no row in {boxes}", err=True)
    tasks = [Task(source, own, drawings.get(source)) for source, own in given.items()]

    options = Options(model, threads, min_score, min_face, fov, smoothing, neutral, box, refine, plot, jsonl)
    job = Job(options, workers or core_count())
    if draw and draw not in drawings.values():
        mark_drawings(draw, inputs)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the table and a drawn video are finished
    with row_writer(output, jsonl) as write:
        # Rows that go to the terminal show the progress themselves, and a bar would garble them.
        job.run(tasks, write, progress=bool(output) or not sys.stdout.isatty())
    if job.frames:
        stages = ", ".join(f"{stage} {1000 * spent / job.frames:.2f}" for stage, spent in job.seconds.items())
        failed = f", failed inputs: {job.failures}" if job.failures else ""
        typer.echo(f"Faces: {job.faces}, images: {job.frames}{failed}. Milliseconds an image: {stages}.", err=True)
    if job.failures:
        raise typer.Exit(1)
