"""Reading users' CSV tables, as spreadsheets and people save them."""

import csv
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hpe_tf.errors import HpeError

BOX_COLUMNS = ("x0", "y0", "x1", "y1")
DELIMITERS = ",;\t"
HEADER_SEARCH_ROWS = 20
PATH_SYNONYMS = ("file", "filename", "image", "source")

_UNIT = re.compile(r"[\s_]*[(\[]?(°|(?<![a-z])(deg|degrees))[)\]]?$")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d{1,2})?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Table:
    """The cells under a header row. Column names are in lower case."""

    file: Path
    delimiter: str
    header: list[str]
    """As written, where `columns` has no case and no unit."""
    columns: list[str]
    rows: list[list[str]]
    lines: list[int]
    """Each row's line in the file."""

    def error(self, row: int | np.integer, problem: str) -> HpeError:
        return HpeError(f"{self.file}, line {self.lines[row]}: {problem}")

    def has(self, *names: str) -> bool:
        """Say whether a group of columns is there. Part of a group is an error."""
        missing = [name for name in names if name not in self.columns]
        if 0 < len(missing) < len(names):
            raise HpeError(f"{self.file}: the columns {', '.join(names)} go together; found no {', '.join(missing)}")
        return not missing

    def says_degrees(self, name: str) -> bool:
        """Say whether a column's header names its unit, as in "yaw (deg)"."""
        return bool(_UNIT.search(self.header[self.columns.index(name)].lower()))

    def text(self, name: str) -> list[str]:
        if self.columns.count(name) > 1:
            raise HpeError(f"{self.file}: more than one column is named {name}")
        index = self.columns.index(name)
        return [row[index] for row in self.rows]

    def paths(self) -> list[str]:
        """Return the `path` column with forward slashes, and without the apostrophe that keeps a cell text."""
        cells = self.text("path")
        if "" in cells:
            raise self.error(cells.index(""), "the path is empty")
        return [re.sub(r"^'(?=[-=+@])", "", cell).replace("\\", "/") for cell in cells]

    def numbers(self, *names: str, blank: bool = False) -> np.ndarray:
        """Return (N, len(names)) finite floats. With `blank`, a row that is empty in all these columns gives NaN."""
        columns = (self.text(name) for name in names)
        cells = [[cell.replace("−", "-").rstrip("° ") for cell in row] for row in zip(*columns, strict=True)]
        for index, row in enumerate(cells):
            for name, cell in zip(names, row, strict=True):
                if not _NUMBER.fullmatch(cell) and (any(row) or not blank):
                    raise self.error(index, f"{name} should be a number, found {cell!r}")
        self._check_decimal_marks(cells)
        values = [[float(cell.replace(",", ".")) if cell else math.nan for cell in row] for row in cells]
        return np.array(values).reshape(-1, len(names))

    def boxes(self, blank: bool = False) -> np.ndarray:
        """Return the (N, 4) x0, y0, x1, y1 columns, checked to have an area."""
        boxes = self.numbers(*BOX_COLUMNS, blank=blank)
        for row in np.flatnonzero((boxes[:, 2:] <= boxes[:, :2]).any(axis=1)):
            raise self.error(row, "the box is empty; x1 and y1 are its far corner, not its width and height")
        return boxes.astype(np.float32)

    def _check_decimal_marks(self, cells: list[list[str]]) -> None:
        """Refuse a point or comma that may separate thousands: 1,234 is either 1234 or a little over 1."""
        usual, unusual = ",." if self.delimiter == ";" else ".,"
        marked = [(index, cell) for index, row in enumerate(cells) for cell in row if unusual in cell]
        doubtful = [(index, cell) for index, cell in marked if _THOUSANDS.fullmatch(cell)]
        if doubtful and (doubtful == marked or any(usual in cell for row in cells for cell in row)):
            index, cell = doubtful[0]
            raise self.error(index, f"{cell!r} is ambiguous; use {usual!r} for decimals and nothing between thousands")


def read_table(path: str | Path, required: Sequence[str]) -> Table:
    """Read a UTF-8 table whose header is the first row that names all the `required` columns.

    Cells may be separated by commas, semicolons or tabs. Titles above the header and blank rows are passed over.
    """
    path = Path(path)
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
        for delimiter in DELIMITERS:
            if table := _parse(path, lines, delimiter, required):
                return table
    except UnicodeDecodeError:
        raise HpeError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from None
    except csv.Error as error:
        raise HpeError(f"{path} is not a CSV table: {error}") from None
    first = next((line.strip() for line in lines if line.strip()), "")
    found = f"it begins with {first[:80]!r}" if first else "it is empty"
    raise HpeError(f"{path}: expected a header row that names {', '.join(required)}, but {found}")


def _column_names(header: list[str]) -> list[str]:
    names = [_UNIT.sub("", cell.lower()) for cell in header]
    path = next((name for name in ("path", *PATH_SYNONYMS) if name in names), None)
    return ["path" if name == path else name for name in names]


def _parse(path: Path, lines: list[str], delimiter: str, required: Sequence[str]) -> Table | None:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = filter(any, ([cell.strip() for cell in row] for row in reader))
    for header in rows:
        if set(required) <= set(columns := _column_names(header)):
            break
        if reader.line_num > HEADER_SEARCH_ROWS:
            return None
    else:
        return None
    table = Table(path, delimiter, header, columns, [], [])
    for row in rows:
        if row == header:  # files joined end to end
            continue
        table.rows.append(row + [""] * (len(header) - len(row)))
        table.lines.append(reader.line_num)
        if any(row[len(header) :]):
            raise table.error(-1, f"{len(row)} cells under {len(header)} columns; quote cells that hold {delimiter!r}")
    return table
