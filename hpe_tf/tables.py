"""Reading users' CSV tables, as spreadsheets and people save them, and writing ours."""

import csv
import io
import itertools
import os
import re
import unicodedata
from array import array
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from hpe_tf.errors import HpeError
from hpe_tf.limits import MAX_BOX_SIDE, MAX_LINE_LENGTH, MAX_TABLE_BYTES, MAX_TABLE_CELLS, MIN_BOX_SIDE

BOX_COLUMNS = ("x0", "y0", "x1", "y1")
DELIMITERS = ",;\t"
HEADER_SEARCH_ROWS = 40
PATH_SYNONYMS = ("file", "filename", "image", "source")
FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")
MAX_NUMBER = 1e15  # products of two stay finite in float32
BLOCK_CELLS = 4096
NOT_TEXT = 'is not UTF-8 text; save it as "CSV UTF-8"'

_UNIT = re.compile(r"[\s_]{0,3}[(\[]?(°|(?<![a-z])(deg|degrees|rad|radians|px|pixels))[)\]]?$")
_GUARD = re.compile(f"^'(?=[{re.escape(''.join(FORMULA_SIGNS))}])")
# These search a column whose cells each follow a NUL, and have one after the last.
_NOT_A_NUMBER = re.compile(r"\0(?!(?:[-+]?+(?:\d++[.,]?+\d*+|[.,]\d++)(?:[eE][-+]?\d++)?+)?+(?:\0|\Z))([^\0]*)")
_THOUSANDS = re.compile(r"\0([-+]?[1-9]\d{0,2}[.,]\d{3})(?=\0)")
_DEGREE_SIGN = re.compile(r" ?°\0")


def as_text(name: str) -> str:
    """Return a file's name as a CSV cell that a spreadsheet will not run. `Table.paths` undoes this."""
    return f"'{name}" if name.startswith(FORMULA_SIGNS) else name


def csv_bytes(rows: Iterable[Iterable[object]]) -> bytes:
    """Format rows as UTF-8 CSV. A file's name that is not UTF-8 keeps its bytes."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode(errors="surrogateescape")


def find_file(folder: str | Path, name: str) -> str | None:
    """Return the spelling under which a table's path exists in `folder`: macOS stores é as e and an accent."""
    for spelling in name, *(() if name.isascii() else (unicodedata.normalize(form, name) for form in ("NFC", "NFD"))):
        # pathlib takes five times as long, and raises an error for a name that is too long.
        if os.path.isfile(os.path.join(folder, spelling)):  # noqa: PTH113, PTH118
            return spelling
    return None


class Table:
    """The cells under a header row."""

    def __init__(self, file: Path, delimiter: str, header: list[str], rows: Iterator[tuple[int, list[str]]]) -> None:
        self.file, self.delimiter, self.header = file, delimiter, header
        self.columns = _column_names(header)
        """The header in lower case and without units."""
        self._lines = array("I")
        # A column is a few long strings of cells joined by NUL. A string for each cell takes ten times the memory.
        self._blocks: list[list[str]] = [[] for _ in header]
        fitted = (self._fit(line, row) for line, row in rows if row != header)  # files may be joined end to end
        while block := list(itertools.islice(fitted, BLOCK_CELLS // len(header) + 1)):
            if len(self) * len(header) > MAX_TABLE_CELLS:
                raise HpeError(f"{file}: tables are limited to {MAX_TABLE_CELLS:,} cells")
            for blocks, cells in zip(self._blocks, zip(*block, strict=True), strict=True):
                blocks.append("\0".join(cells))

    def __len__(self) -> int:
        return len(self._lines)

    def error(self, row: int | np.integer, problem: str) -> HpeError:
        return HpeError(f"{self.file}, line {self._lines[row]}: {problem}".replace("\n", "\\n"))

    def has(self, *names: str) -> bool:
        """Say whether a group of columns is there. Part of a group is an error."""
        missing = [name for name in names if name not in self.columns]
        if 0 < len(missing) < len(names):
            raise HpeError(f"{self.file}: the columns {', '.join(names)} go together; found no {', '.join(missing)}")
        return not missing

    def unit(self, name: str) -> str | None:
        """Return "deg", "rad" or "px" if a column's header names its unit, as in "yaw (deg)"."""
        found = _UNIT.search(self.header[self.columns.index(name)].lower())
        return found and {"°": "deg", "pixels": "px"}.get(found[1], found[1][:3])

    def text(self, name: str) -> list[str]:
        return list(_cells(self._column(name)))

    def paths(self) -> list[str]:
        """Return the `path` column with forward slashes, and without the apostrophe that keeps a cell text."""
        cells = [_GUARD.sub("", cell).replace("\\", "/") for cell in _cells(self._column("path"))]
        if "" in cells:
            raise self.error(cells.index(""), "the path is empty")
        return cells

    def numbers(self, *names: str, blank: bool = False) -> np.ndarray:
        """Return (N, len(names)) finite floats. With `blank`, a row that is empty in all these columns gives NaN."""
        columns = ["\0".join(["", *self._column(name), ""]) for name in names]
        values = np.empty((len(self), len(names)))
        for index, name in enumerate(names):
            columns[index] = column = _DEGREE_SIGN.sub("\0", columns[index].replace("−", "-"))
            if found := _NOT_A_NUMBER.search(column):
                raise self.error(_row_of(found), f"{name} should be a number, found {found[1][:80]!r}")
            values[:, index] = [float(cell or "nan") for cell in column.replace(",", ".").split("\0")[1:-1]]
        empty = np.isnan(values)
        for row, index in np.argwhere(empty & ~(blank & empty.all(axis=1, keepdims=True)))[:1]:
            raise self.error(row, f"{names[index]} should be a number, found ''")
        for row, index in np.argwhere(np.abs(values) > MAX_NUMBER)[:1]:
            raise self.error(row, f"{names[index]} is too large, at {values[row, index]:g}")
        self._check_decimal_marks(columns)
        return values

    def boxes(self, blank: bool = False) -> np.ndarray:
        """Return the (N, 4) x0, y0, x1, y1 columns, checked to have an area and to be in pixels."""
        boxes = self.numbers(*BOX_COLUMNS, blank=blank).astype(np.float32)
        sides = boxes[:, 2:] - boxes[:, :2]
        for row in np.flatnonzero((sides <= 0).any(axis=1)):
            raise self.error(row, "the box is empty; x1 and y1 are its far corner, not its width and height")
        for row in np.flatnonzero((sides.max(axis=1) < MIN_BOX_SIDE) | (sides.max(axis=1) > MAX_BOX_SIDE)):
            raise self.error(row, "the box cannot be a face's size; boxes are in pixels")
        return boxes

    def _fit(self, line: int, row: list[str]) -> list[str]:
        """Note a row's line in the file, and give it as many cells as the header."""
        self._lines.append(line)
        width = len(self.header)
        if len(row) == width:
            return row
        if any(row[width:]):
            raise self.error(-1, f"{len(row)} cells under {width} columns; quote cells that hold {self.delimiter!r}")
        return row[:width] + [""] * (width - len(row))

    def _column(self, name: str) -> list[str]:
        if self.columns.count(name) > 1:
            raise HpeError(f"{self.file}: more than one column is named {name}")
        return self._blocks[self.columns.index(name)]

    def _check_decimal_marks(self, columns: list[str]) -> None:
        """Refuse a point or comma that may separate thousands: 1,234 is either 1234 or a little over 1."""
        usual, unusual = ",." if self.delimiter == ";" else ".,"
        marked = [column for column in columns if unusual in column]
        doubtful = (found for column in marked for found in _THOUSANDS.finditer(column) if unusual in found[1])
        if first := next(doubtful, None):
            all_doubtful = 1 + sum(1 for _ in doubtful) == sum(column.count(unusual) for column in marked)
            if all_doubtful or any(usual in column for column in columns):
                advice = f"use {usual!r} for decimals and nothing between thousands"
                raise self.error(_row_of(first), f"{first[1]!r} is ambiguous; {advice}")


def read_table(path: str | Path, required: Sequence[str]) -> Table:
    """Read a UTF-8 table whose header is the first row that names all the `required` columns.

    Cells may be separated by commas, semicolons or tabs. Titles above the header and blank rows are passed over.
    """
    path = Path(path)
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise HpeError(f"{path}: tables are limited to {MAX_TABLE_BYTES >> 20} MB")
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = _lines(path, file)
            top = list(itertools.islice(lines, HEADER_SEARCH_ROWS))
            for (index, line), delimiter in itertools.product(enumerate(top, 1), DELIMITERS):
                header = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
                if set(required) <= set(_column_names(header)):
                    rows = _rows(path, itertools.chain(top[index:], lines), index, delimiter)
                    return Table(path, delimiter, header, rows)
    except UnicodeDecodeError:
        raise HpeError(f"{path} {NOT_TEXT}") from None
    first = next((line.strip() for line in top if line.strip()), "")
    found = f"it begins with {first[:80]!r}" if first else "it is empty"
    raise HpeError(f"{path}: expected a header row that names {', '.join(required)}, but {found}")


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_LINE_LENGTH + 1):
        if "\0" in line:
            raise HpeError(f"{path} {NOT_TEXT}")
        if len(line) > MAX_LINE_LENGTH:
            raise HpeError(f"{path}: a table's lines are limited to {MAX_LINE_LENGTH:,} characters")
        yield line


def _rows(path: Path, lines: Iterator[str], skipped: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows that are not blank, each with its line in the file."""
    # Strict, or a stray quote would swallow the rows after it.
    reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), skipped + 1
    try:
        for row in reader:
            if any(cells := list(map(str.strip, row))):
                yield start, cells
            start = skipped + reader.line_num + 1
    except csv.Error:
        raise HpeError(f"{path}, line {start}: a quoted cell must end with a quote, and then {delimiter!r}") from None


def _column_names(header: list[str]) -> list[str]:
    names = [_UNIT.sub("", cell.lower()) for cell in header]
    path = next((name for name in ("path", *PATH_SYNONYMS) if name in names), None)
    return ["path" if name == path else name for name in names]


def _cells(blocks: list[str]) -> Iterator[str]:
    return itertools.chain.from_iterable(block.split("\0") for block in blocks)


def _row_of(found: re.Match[str]) -> int:
    return found.string.count("\0", 0, found.start())
