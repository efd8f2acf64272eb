"""Tables for the docs."""

from collections.abc import Iterable, Sequence


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Floats get two decimals."""
    lines = [header, ["---"] * len(header), *([f"{c:.2f}" if isinstance(c, float) else c for c in row] for row in rows)]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
