"""Comparing .tflite and .onnx files, ours or not, across runtimes, thread counts and batch sizes."""

import itertools
import logging
import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from hpe_tf.deploy.formats import RUNTIME_SUFFIXES
from hpe_tf.deploy.graphs import FREE_SIZE, read_graph
from hpe_tf.deploy.isolation import isolated
from hpe_tf.deploy.runtimes import Case, Loading, Runtime, default_runtime, measure_loading, open_case
from hpe_tf.deploy.split import InRuntime, Split, sample_frame, time_splits
from hpe_tf.deploy.timing import Window, time_interleaved, time_sustained
from hpe_tf.errors import HpeError
from hpe_tf.runtime.images import read_image
from hpe_tf.runtime.model_file import SHIPPED_NAMES, Model, load_model, read_model, resolve_model

MAX_INPUT_VALUES = 1 << 28

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Accuracy:
    protocol: str
    count: int
    mae: float
    geodesic: float
    """Both are NaN for a data set that labels only yaw."""


@dataclass
class Benchmark:
    """One row. Its times are for a whole batch."""

    model: str
    runtime: str
    runtime_version: str
    threads: int
    batch: int
    calls: int
    """For each batch: one, unless the file's batch size is fixed."""
    inputs: list[list[int]]
    bytes: int
    macs: int | None
    """For one item."""
    load_ms: float
    peak_bytes: int | None
    p50_ms: float
    p90_ms: float
    p99_ms: float
    per_second: float
    """Items, from the mean time."""
    runs: int
    off_delegate: dict[str, int] | None
    """How many of each operator are left off XNNPACK, or off the delegate or provider if one was given."""
    split: Split | None = None
    accuracy: Accuracy | None = None
    sustained: list[Window] | None = None

    @property
    def slowest_ms(self) -> float:
        """The median, or that of the slowest part of a sustained run."""
        return max([self.p50_ms, *(window.p50_ms for window in self.sustained or ())])


def bench(
    models: Sequence[str | Path],
    runtimes: Sequence[Runtime] = (),
    threads: Sequence[int] = (1,),
    batches: Sequence[int] = (1,),
    *,
    seconds: float = 1,
    free_size: int = FREE_SIZE,
    image: str | Path | None = None,
    data: str | Path | None = None,
    sustain: float = 0,
) -> list[Benchmark]:
    """Time every combination against the others, for about `seconds` each.

    A file runs in those of `runtimes` that read it, by default in LiteRT or ONNX Runtime. A free height or width is
    `free_size`. Our pose models are also timed on the whole of `image`, and scored on `data`. With `sustain`, each
    combination then runs alone for that many seconds.
    """
    if not (
        models and min([*threads, *batches, free_size]) >= 1 and all(0 <= s < math.inf for s in (seconds, sustain))
    ):
        raise HpeError("a benchmark needs a model, threads, batches and sizes of 1 or more, and finite times")
    for runtime in runtimes:
        runtime.check_provider()
    frame = None if image is None else read_image(image)
    with ExitStack() as stack:
        stack.callback(cv2.setNumThreads, cv2.getNumThreads())
        files = list(_files(models, runtimes, Path(stack.enter_context(tempfile.TemporaryDirectory()))))
        names, cases = zip(*_cases(files, threads, batches, free_size), strict=True)
        loadings = [isolated(measure_loading, case, f"{case.path}: it crashes {case.runtime}") for case in cases]
        ours = _pose_models(cases)
        if not ours and (data or image):
            raise HpeError("--data and --image need a pose model that hpe_tf exported")
        accuracies = _accuracies(ours, data) if data else {}
        jobs = [open_case(case).run_batch for case in cases]
        results = list(map(_row, names, cases, loadings, time_interleaved(jobs, seconds)))
        if ours:
            splits = time_splits(list(ours.values()), sample_frame() if frame is None else frame, seconds)
            for row, split in zip(ours, splits, strict=True):
                results[row].split = split
        for result, case, job in zip(results, cases, jobs, strict=True):
            result.accuracy = accuracies.get(_network_key(case))
            if sustain:
                log.info("running %s in %s for %g s", result.model, result.runtime, sustain)
                result.sustained = time_sustained(job, sustain)
    return results


def _files(
    models: Sequence[str | Path], runtimes: Sequence[Runtime], scratch: Path
) -> Iterator[tuple[str, Path, Runtime]]:
    """Pair each model with its runtimes. One that has a Keras form is exported as int8 to a format that it lacks."""
    unused = list(runtimes)
    for number, model in enumerate(models):
        path = resolve_model(model)
        read_model(path)
        exportable = model in SHIPPED_NAMES or Path(model).is_dir() or path.suffix.lower() == ".keras"
        fitting = [each for each in runtimes if exportable or RUNTIME_SUFFIXES[each.name] == path.suffix.lower()]
        if runtimes and not fitting:
            raise HpeError(f"{model} cannot be read by {' or '.join(map(str, runtimes))}; add a --runtime that can")
        unused = [runtime for runtime in unused if runtime not in fitting]
        for runtime in fitting or [Runtime("litert") if exportable else default_runtime(path)]:
            suffix = RUNTIME_SUFFIXES[runtime.name]
            file = path if suffix == path.suffix.lower() else scratch / f"{number}{suffix}"
            if not file.exists():
                from hpe_tf.deploy.export import export_model

                log.info("exporting %s to int8 %s", model, suffix)
                export_model(model, file, tolerance=math.inf)  # drift does not change its speed
            yield str(model), file, runtime
    if unused:
        raise HpeError(f"{unused[0]} reads {RUNTIME_SUFFIXES[unused[0].name]} files, and none was given")


def _cases(
    files: list[tuple[str, Path, Runtime]], threads: Sequence[int], batches: Sequence[int], free_size: int
) -> Iterator[tuple[str, Case]]:
    paths = dict.fromkeys(path for _, path, _ in files)
    graphs = {path: isolated(read_graph, (path, free_size), f"{path}: it crashes its runtime") for path in paths}
    for (name, path, runtime), count, batch in itertools.product(files, threads, batches):
        case = Case(path, graphs[path], runtime, count, batch, free_size)
        if batch // case.calls * sum(math.prod(source.shape) for source in case.graph.inputs) > MAX_INPUT_VALUES:
            raise HpeError(f"{name}: a batch is limited to {MAX_INPUT_VALUES:,} values; lower --batch or --size")
        yield name, case


def _pose_models(cases: Sequence[Case]) -> dict[int, InRuntime]:
    """By row, those cases that are our pose models, at the first batch size."""
    models = {path: _described(path) for path in dict.fromkeys(case.path for case in cases)}
    return {
        row: InRuntime(model, open_case(replace(case, batch=1)))
        for row, case in enumerate(cases)
        if case.batch == cases[0].batch and (model := models[case.path]) and model.info.output != "detections"
    }


def _described(path: Path) -> Model | None:
    try:
        return load_model(path)
    except HpeError:  # it runs, so it is someone else's, or compiled for an accelerator
        return None


def _network_key(case: Case) -> tuple[Path, str]:
    """Cases that share this give the same answers."""
    return case.path, repr(case.runtime)


def _accuracies(models: dict[int, InRuntime], data: str | Path) -> dict[tuple[Path, str], Accuracy]:
    from hpe_tf.evaluation.scoring import evaluate

    distinct = {_network_key(model.network.case): model for model in models.values()}
    scores = {key: evaluate(data, model) for key, model in distinct.items()}
    return {key: Accuracy(score.protocol, score.count, score.mae, score.geodesic) for key, score in scores.items()}


def _row(name: str, case: Case, loading: Loading, ms: np.ndarray) -> Benchmark:
    p50, p90, p99 = np.percentile(ms, [50, 90, 99]).tolist()
    return Benchmark(
        model=name,
        runtime=str(case.runtime),
        runtime_version=case.runtime.version,
        threads=case.threads,
        batch=case.batch,
        calls=case.calls,
        inputs=[source.batch_shape(case.batch) for source in case.graph.inputs],
        bytes=case.path.stat().st_size,
        macs=case.graph.macs,
        load_ms=loading.ms,
        peak_bytes=loading.peak_bytes,
        p50_ms=p50,
        p90_ms=p90,
        p99_ms=p99,
        per_second=1000 * case.batch / float(ms.mean()),
        runs=len(ms),
        off_delegate=loading.off_delegate,
    )
