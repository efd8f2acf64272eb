"""Benchmarks as a plot."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hpe_tf.deploy.bench import Benchmark
from hpe_tf.deploy.bench_report import label
from hpe_tf.files import replacing

PLOT_SUFFIXES = ".png", ".svg", ".pdf"


def write_plot(results: Sequence[Benchmark], hardware: str, path: Path) -> None:
    """Draw the times, and where they were measured, error against time and the sustained runs."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    panels = [_plot_times]
    panels += [_plot_errors] * any(result.accuracy for result in results)
    panels += [_plot_sustained] * any(result.sustained for result in results)
    heights = [1 + 0.3 * len(results)] + [3] * (len(panels) - 1)
    with rc_context({"text.parse_math": False}), replacing(path) as partial:  # a file's name may hold $
        figure = Figure((10, sum(heights) + 0.5), layout="constrained")
        figure.suptitle(hardware)
        for panel, axes in zip(panels, figure.subplots(len(panels), squeeze=False, height_ratios=heights), strict=True):
            panel(axes[0], results)
            axes[0].set_xlim(left=0)
        figure.savefig(partial, dpi=120)


def _plot_times(axes: Any, results: Sequence[Benchmark]) -> None:
    for row, result in enumerate(results):
        bar = axes.barh(row, result.p50_ms, xerr=[[0], [result.p90_ms - result.p50_ms]], color=f"C{row}")
        axes.bar_label(bar, fmt="p50 %.3f", padding=4)
    axes.set_yticks(range(len(results)), map(label, results))
    axes.margins(x=0.15)
    axes.invert_yaxis()
    axes.set_xlabel("ms for a batch: p50, with a line to p90")


def _plot_errors(axes: Any, results: Sequence[Benchmark]) -> None:
    for row, result in enumerate(results):
        if result.accuracy:
            axes.scatter(result.p50_ms / result.batch, result.accuracy.mae, color=f"C{row}")
    axes.set(xlabel="p50 ms for a face", ylabel="MAE °")


def _plot_sustained(axes: Any, results: Sequence[Benchmark]) -> None:
    for row, result in enumerate(results):
        windows = result.sustained or []
        axes.plot([window.seconds for window in windows], [window.p50_ms for window in windows], f"C{row % 10}.-")
    axes.set(xlabel="seconds of sustained running", ylabel="p50 ms")
    axes.set_ylim(bottom=0)
