import numpy as np
import pytest

from hpe_tf import tables
from hpe_tf.errors import HpeError
from hpe_tf.tables import BOX_COLUMNS, read_table


def table_of(tmp_path, text, required=("path",)):
    path = tmp_path / "table.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(path, required)


@pytest.mark.parametrize(
    "text",
    [
        "path,yaw\nin/a b.jpg,-1.5\nя.jpg,20\n",
        "\ufeffpath,yaw\r\nin\\a b.jpg,-1.5\r\nя.jpg,20",
        "path,yaw\rin/a b.jpg,-1.5\rя.jpg,20\r",
        "sep=;\nPath;YAW\nin/a b.jpg;-1,5\nя.jpg;20\n",
        'path,yaw\n"in/a b.jpg","-1,5"\nя.jpg,2e1\n',
        "Yaw (°)\tnote\tFile\n−1.5°\t\tin/a b.jpg\n+20\tx, y\tя.jpg\n",
        "Poses, week 3\n,,\n path , yaw_deg ,\n\n in/a b.jpg , -1.5 ,\n,,\nя.jpg,20.\n\n",
        "path,yaw\nin/a b.jpg,-1.5\npath,yaw\nя.jpg,20\n",
    ],
)
def test_tables_read_alike_however_they_were_saved(tmp_path, text):
    table = table_of(tmp_path, text)
    assert table.paths() == ["in/a b.jpg", "я.jpg"]
    assert table.numbers("yaw").tolist() == [[-1.5], [20]]


def test_names_keep_their_commas_and_lose_a_spreadsheet_guard(tmp_path):
    assert table_of(tmp_path, "path\n\"a,b.jpg\"\n'=1.jpg\n'q.jpg\n").paths() == ["a,b.jpg", "=1.jpg", "'q.jpg"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("a.jpg,1\n", "names path, but it begins with 'a.jpg,1'"),
        ("path,yaw\né.jpg,1".encode("cp1252"), "not UTF-8"),
        ("path,yaw\n\na.jpg,left\n", "line 3: yaw should be a number, found 'left'"),
        ("path,yaw\na.jpg,nan\n", "should be a number"),
        ("path,yaw\na.jpg,1e999\n", "line 2: yaw is too large"),
        ("path,yaw\na.jpg," + "1" * 90_000 + "x", "should be a number, found '1{80}'$"),
        ("path,yaw\n" + "a" * 200_000, "limited to 100,000 characters"),
        ('path,yaw,note\na.jpg,1,"tall\nb.jpg,2,\n', "line 2: a quoted cell must end"),
        ("path,yaw\na.jpg,1".encode("utf-16-le"), "not UTF-8"),
        ("path,yaw\na.jpg\n", "should be a number, found ''"),
        ("path,yaw\na.jpg,1,5\n", "line 2: 3 cells under 2 columns"),
        ('path,yaw\na.jpg,"1,234"\n', "'1,234' is ambiguous"),
        ("path;yaw\na.jpg;1.234\nb.jpg;2,5\n", "'1.234' is ambiguous"),
        ("path,yaw,Yaw\na.jpg,1,2\n", "more than one column"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_doubtful_tables_are_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(HpeError, match=message):
        table_of(tmp_path, text).numbers("yaw")


def test_three_decimals_are_read_when_another_cell_shows_the_mark(tmp_path):
    assert table_of(tmp_path, "path;yaw\na;1.234\nb;0.5\n").numbers("yaw").tolist() == [[1.234], [0.5]]


def test_boxes(tmp_path):
    boxes = table_of(tmp_path, "y1,x1,y0,x0,n\n4,3,2,1,a\n,,,,b\n", BOX_COLUMNS).boxes(blank=True)
    np.testing.assert_array_equal(boxes, [[1, 2, 3, 4], [np.nan] * 4])
    with pytest.raises(HpeError, match="not its width and height"):
        table_of(tmp_path, "x0,y0,x1,y1\n50,50,20,20\n", BOX_COLUMNS).boxes()
    with pytest.raises(HpeError, match="y1 should be a number"):
        table_of(tmp_path, "x0,y0,x1,y1\n1,2,3,\n", BOX_COLUMNS).boxes(blank=True)
    with pytest.raises(HpeError, match="in pixels"):
        table_of(tmp_path, "x0,y0,x1,y1\n0.2,0.2,0.6,0.7\n", BOX_COLUMNS).boxes()


def test_a_fault_far_down_is_given_its_line(tmp_path):
    rows = "".join(f"a,{row}\n" for row in range(5000))
    assert table_of(tmp_path, f"path,yaw\n{rows}").numbers("yaw").ravel().tolist() == list(range(5000))
    with pytest.raises(HpeError, match="line 5005: yaw should be a number"):
        table_of(tmp_path, f'Title\npath,yaw\n"two\nlines",1\n{rows}a,left\n').numbers("yaw")


@pytest.mark.parametrize("limit", ["MAX_TABLE_BYTES", "MAX_TABLE_CELLS"])
def test_a_table_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(tables, limit, 5)
    with pytest.raises(HpeError, match="tables are limited"):
        table_of(tmp_path, "path,yaw\na,1\nb,2\nc,3\n")
