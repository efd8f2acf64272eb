"""Self-contained HTML pages: no scripts, and nothing fetched. A plain `str` is always shown as text."""

import base64
import html
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from hpe_tf.files import replacing

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito
CHART_WIDTH, CHART_HEIGHT, CHART_LEFT, CHART_BOTTOM, CHART_PAD = 440, 260, 48, 40, 14
MAX_TICKS = 7
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.2rem }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: .25rem .8rem; text-align: right; border-bottom: 1px solid #ddd }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
figure { margin: 0; width: min-content }
figcaption { font-size: 12px; white-space: pre-line }
svg text { font-size: 12px; fill: #444 }
.gallery { display: flex; flex-wrap: wrap; gap: 1rem }
.warning { background: #fff4e0; border-left: 4px solid #e69f00; padding: .5rem .8rem }
"""


class Html(str):
    """Markup that goes into a page as it is."""


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """Build an element, escaping all but `Html`. Write `class_` for class, and `text_anchor` for text-anchor."""
    pairs = (f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"' for key, value in attributes.items())
    inner = "".join(child if isinstance(child, Html) else html.escape(str(child)) for child in children)
    return Html(f"<{name}{''.join(pairs)}>" + ("" if name in ("img", "meta") else f"{inner}</{name}>"))


def warning(text: str) -> Html:
    return tag("p", text, class_="warning")


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Html:
    """The first column is aligned left and the others right. Floats get two decimals."""
    body = (tag("tr", *(tag("td", f"{c:.2f}" if isinstance(c, float | np.floating) else c) for c in r)) for r in rows)
    return tag("table", tag("tr", *(tag("th", name) for name in header)), *body)


def picture(rgb: np.ndarray, caption: str = "") -> Html:
    """Embed (H, W, 3) uint8 RGB as a JPEG. The caption keeps its line breaks."""
    jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    source = f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"
    image = tag("img", src=source, width=rgb.shape[1], height=rgb.shape[0], alt=caption)
    return tag("figure", image, tag("figcaption", caption))


def gallery(figures: Iterable[Html]) -> Html:
    """Lay pictures or charts side by side, wrapping at the page's edge."""
    return tag("div", *figures, class_="gallery")


def chart(lines: Mapping[str, tuple[ArrayLike, ArrayLike]], x_label: str, y_label: str) -> Html:
    """Draw named lines, each (N,) x and (N,) y, as inline SVG. The y axis includes zero; NaN points are left out."""
    pairs = {name: np.asarray(line, np.float64).T for name, line in lines.items()}
    pairs = {name: points[np.isfinite(points).all(axis=1)] for name, points in pairs.items()}
    xs, ys = np.concatenate([np.empty((0, 2)), *pairs.values()]).T
    x_ticks, y_ticks = _ticks(xs if len(xs) else np.zeros(1)), _ticks(np.append(ys, 0))
    left, right, top, bottom = CHART_LEFT, CHART_WIDTH - CHART_PAD, CHART_PAD, CHART_HEIGHT - CHART_BOTTOM

    def across(x: np.ndarray) -> list[float]:
        return np.interp(x, x_ticks[[0, -1]], [left, right]).round(1).tolist()

    def up(y: np.ndarray) -> list[float]:
        return np.interp(y, y_ticks[[0, -1]], [bottom, top]).round(1).tolist()

    parts = [
        tag("text", x_label, x=(left + right) / 2, y=CHART_HEIGHT - 4, text_anchor="middle"),
        tag("text", y_label, x=-(top + bottom) / 2, y=11, transform="rotate(-90)", text_anchor="middle"),
    ]
    for tick, x in zip(x_ticks, across(x_ticks), strict=True):
        parts += [tag("path", d=f"M{x} {top}V{bottom}", stroke="#e4e4e4")]
        parts += [tag("text", f"{tick:g}", x=x, y=bottom + 16, text_anchor="middle")]
    for tick, y in zip(y_ticks, up(y_ticks), strict=True):
        parts += [tag("path", d=f"M{left} {y}H{right}", stroke="#e4e4e4")]
        parts += [tag("text", f"{tick:g}", x=left - 5, y=y + 4, text_anchor="end")]
    legend = []
    for index, (name, points) in enumerate(pairs.items()):
        colour = COLOURS[index % len(COLOURS)]
        places = [f"{x},{y}" for x, y in zip(across(points[:, 0]), up(points[:, 1]), strict=True)]
        look = {"fill": "none", "stroke": colour, "stroke_linecap": "round", "stroke_linejoin": "round"}
        # Repeating the first point makes a line of one point show as a dot.
        parts += [tag("polyline", points=" ".join(places[:1] + places), stroke_width=2 + 4 * (len(places) < 2), **look)]
        legend += [tag("b", " ━ ", style=f"color: {colour}"), name]
    drawing = tag("svg", *parts, width=CHART_WIDTH, height=CHART_HEIGHT, role="img", aria_label=f"{y_label}, {x_label}")
    return tag("figure", drawing, tag("figcaption", *legend))


def _ticks(values: np.ndarray) -> np.ndarray:
    """Return round, evenly spaced numbers that enclose `values`."""
    low, high = values.min(), values.max()
    high += low == high
    unit = 10.0 ** math.floor(math.log10((high - low) / MAX_TICKS))
    step = next(unit * digit for digit in (1, 2, 5, 10) if (high - low) / (unit * digit) <= MAX_TICKS)
    return np.arange(math.floor(low / step), math.ceil(high / step) + 1) * step


def write_page(path: Path, title: str, *blocks: str) -> None:
    """Write a page under the heading `title`. A block that is not `Html` becomes a paragraph."""
    head = tag("meta", charset="utf-8"), tag("meta", name="viewport", content="width=device-width")
    body = (block if isinstance(block, Html) else tag("p", block) for block in blocks)
    page = tag(
        "html",
        tag("head", *head, tag("title", title), tag("style", Html(STYLE))),
        tag("body", tag("h1", title), *body),
        lang="en",
    )
    with replacing(path) as partial:
        partial.write_text(f"<!doctype html>\n{page}\n", "utf-8", errors="replace")
