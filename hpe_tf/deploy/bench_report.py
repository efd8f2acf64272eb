"""Benchmarks as text."""

import math
from collections.abc import Sequence

from hpe_tf.deploy.bench import Benchmark

Row = dict[str, str]


def as_text(results: Sequence[Benchmark], hardware: str) -> str:
    """The main table, then those for whole frames and for sustained runs."""
    versions = {f"{result.runtime.partition(' + ')[0]} {result.runtime_version}" for result in results}
    parts = ["; ".join([hardware, *sorted(versions)]), _table([main_row(result) for result in results])]
    parts += dict.fromkeys(
        f"scored on {r.accuracy.count} faces of {r.accuracy.protocol}" for r in results if r.accuracy
    )
    if frames := [split_row(result) for result in results if result.split]:
        parts.append(_table(frames))
    return "\n\n".join(parts + [_sustained(result) for result in results if result.sustained])


def label(result: Benchmark) -> str:
    return (
        f"{result.model}, {result.runtime}, {result.threads} thread{'s' * (result.threads > 1)}, batch {result.batch}"
    )


def main_row(result: Benchmark) -> Row:
    shapes = " ".join("x".join(map(str, shape)) or "1" for shape in result.inputs)
    off = ", ".join(f"{count} {name}" for name, count in (result.off_delegate or {}).items()) or "none"
    row = _identity(result) | {
        "input": shapes if result.calls == 1 else f"{result.calls} calls of {shapes}",
        "MB": _number(result.bytes, 2, 1e6),
        "MMAC": _number(result.macs, 1, 1e6),
        "load ms": _number(result.load_ms, 1),
        "peak MB": _number(result.peak_bytes, 1, 1e6),
        "p50 ms": _number(result.p50_ms, 3),
        "p90 ms": _number(result.p90_ms, 3),
        "p99 ms": _number(result.p99_ms, 3),
        "items/s": _number(result.per_second, 0 if result.per_second >= 100 else 1),
        "runs": str(result.runs),
    }
    accuracy = result.accuracy
    return row | {
        "MAE °": _number(accuracy.mae if accuracy else None, 2),
        "geodesic °": _number(accuracy.geodesic if accuracy else None, 2),
        "off delegate": "-" if result.off_delegate is None else off,
    }


def split_row(result: Benchmark) -> Row:
    assert result.split
    times = {name.replace("_", " "): f"{ms:.3f}" for name, ms in vars(result.split).items() if name.endswith("_ms")}
    return _identity(result) | {"frame": "{}x{}".format(*result.split.frame), "faces": str(result.split.faces)} | times


def _identity(result: Benchmark) -> Row:
    return {"model": result.model, "runtime": result.runtime, "threads": str(result.threads)}


def _sustained(result: Benchmark) -> str:
    assert result.sustained
    rows = [
        {
            "until s": _number(window.seconds, 1),
            "p50 ms": _number(window.p50_ms, 3),
            "slowdown": f"{window.p50_ms / result.sustained[0].p50_ms - 1:+.1%}",
            "°C": _number(window.celsius, 0),
            "MHz": _number(window.megahertz, 0),
        }
        for window in result.sustained
    ]
    return f"sustained: {label(result)}\n{_table(rows)}"


def _number(value: float | None, decimals: int, unit: float = 1) -> str:
    return "-" if value is None or math.isnan(value) else f"{value / unit:.{decimals}f}"


def _table(rows: list[Row]) -> str:
    """A column with nothing to say is left out."""
    columns = [[name, *(row[name] for row in rows)] for name in rows[0] if any(row[name] != "-" for row in rows)]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))
