"""hpe predict, in the toy world."""

import csv
import io
import json
import signal
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from hpe_tf import HpeError, Tracker, Video
from hpe_tf.cli.main import app
from hpe_tf.runtime.batch import worker
from hpe_tf.runtime.images import read_image, write_image


@pytest.fixture(autouse=True)
def files(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(worker, "Estimator", lambda model, threads, **options: toy.estimator(**options))
    write_image("in/a/1.png", toy.scene((10, 20, 30, 50), (120, 200, 60, 80)))
    write_image("in/b/1.png", toy.scene((240, 20, 30, 50)))
    write_image("in/empty.png", toy.scene())
    frames = [Image.fromarray(toy.scene((10, 20 + 2 * frame, 30, 50))) for frame in range(6)]
    frames[0].save("clip.gif", save_all=True, append_images=frames[1:], duration=50)


def predict(*arguments):
    return CliRunner().invoke(app, ["predict", *arguments], catch_exceptions=False)


def columns(text, *names):
    return [tuple(row[name] for name in names) for row in csv.DictReader(io.StringIO(text))]


def test_a_folder_gives_a_row_for_each_face_and_mirrored_drawings():
    result = predict("in", "clip.gif", "--draw", "out")
    rows = columns(result.stdout, "source", "id", "yaw", "pitch")
    assert result.exit_code == 0 and rows[3:] == [("clip.gif", "0", "30.0", "10.0")] * 6
    assert rows[:3] == [
        ("in/a/1.png", "0", "-40.0", "-20.0"),
        ("in/a/1.png", "1", "30.0", "10.0"),
        ("in/b/1.png", "0", "0.0", "25.0"),
    ]
    assert (read_image("out/in/b/1.png") != read_image("in/b/1.png")).any()
    assert len(list(Video("out/clip.gif.mp4"))) == 6


def test_a_video_gives_times_json_lines_and_a_plot():
    predict("clip.gif", "-o", "rows.jsonl", "--plot", "plot.png", "--neutral", "30", "10", "-5")
    rows = [json.loads(line) for line in Path("rows.jsonl").read_text().splitlines()]
    assert [(row["frame"], row["time"], row["yaw"], row["qw"]) for row in rows] == [(n, n / 20, 0, 1) for n in range(6)]
    assert np.ptp(read_image("plot.png"), axis=-1).any(axis=0).sum() > 1000  # a coloured line across the chart


def test_a_corrupt_file_is_named_and_the_rest_go_on():
    Path("in/a/0.jpg").write_text("no photo")
    result = predict("in")
    assert result.exit_code == 1 and "in/a/0.jpg" in result.stderr and len(columns(result.stdout)) == 3


def test_a_failed_run_keeps_the_older_table():
    Path("bad.jpg").write_text("no photo")
    Path("rows.csv").write_text("older")
    assert predict("bad.jpg", "-o", "rows.csv").exit_code == 1
    assert Path("rows.csv").read_text() == "older"


def test_an_interrupted_run_keeps_its_rows_and_video(monkeypatch):
    update = Tracker.update

    def interrupted(self, rgb, seconds):
        if seconds > 0.12:
            raise KeyboardInterrupt
        return update(self, rgb, seconds)

    monkeypatch.setattr(Tracker, "update", interrupted)
    assert predict("clip.gif", "-o", "rows.csv", "--draw", "out.mp4").exit_code != 0
    assert len(columns(Path("rows.csv").read_text())) == len(list(Video("out.mp4"))) == 3


def test_a_table_of_predictions_serves_as_boxes():
    Path("in/b/1.png").rename("=1,2.png")
    first = predict("in", "=1,2.png", "clip.gif").stdout
    assert "'=1,2.png" in first
    Path("boxes.csv").write_text(first)
    again = predict("in", "=1,2.png", "clip.gif", "--boxes", "boxes.csv")
    assert columns(again.stdout, "source", "frame", "x0", "yaw") == columns(first, "source", "frame", "x0", "yaw")
    assert "Left out 1 of 4" in again.stderr


def test_box_paths_from_another_computer_match_by_their_ends():
    Path("boxes.csv").write_text("path;x0;y0;x1;y1\nC:\\photos\\b\\1.png;20,5;30;70;80\n")
    assert columns(predict("in", "--boxes", "boxes.csv").stdout, "source", "x0") == [("in/b/1.png", "20.5")]
    Path("boxes.csv").write_text("path,x0,y0,x1,y1\n1.png,20,30,70,80\n")
    with pytest.raises(HpeError, match="line 2: cannot tell which"):
        predict("in", "--boxes", "boxes.csv")


def test_one_box():
    result = predict("in/a/1.png", "--box", "200", "60", "280", "140")
    assert columns(result.stdout, "x0", "yaw") == [("200.0", "-40.0")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.jpg", "no such file"),
        ("in --draw in", "also an input"),
        ("in/empty.png --draw in/a/../empty.png", "also an input"),
        ("in --boxes boxes.csv -o boxes.csv", "also an input"),
        ("in --draw out.jpg", "name a folder"),
        ("clip.gif --draw out.jpg", ".mp4"),
        ("in -o rows.xlsx", ".csv or .jsonl"),
        ("in --plot plot.png", "one video"),
        ("in --refine", "needs --box"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(HpeError, match=message):
        predict(*arguments.split())


def test_a_camera_streams_rows_until_it_stops(monkeypatch):
    capture = cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: capture({2: "clip.gif"}[index]))
    result = predict("2")
    assert columns(result.stdout, "source", "id", "yaw") == [("camera 2", "0", "30.0")] * 6
    times = [float(time) for (time,) in columns(result.stdout, "time")]
    assert times == sorted(times)
    assert result.exit_code == 1 and "camera 2: stopped after 6 frames" in result.stderr


def test_a_run_that_crashes_keeps_the_older_table(monkeypatch):
    def full(*_):
        raise OSError("no space left")

    monkeypatch.setattr(worker, "write_image", full)
    Path("rows.csv").write_text("older")
    with pytest.raises(OSError, match="no space"):
        predict("in", "-o", "rows.csv", "--draw", "out")
    assert Path("rows.csv").read_text() == "older" and not list(Path().glob(".*"))


def test_a_format_without_colour_is_drawn_as_jpeg():
    Image.open("in/a/1.png").convert("L").save("grey.pgm")
    assert predict("grey.pgm", "--draw", "out").exit_code == 0 and Path("out/grey.pgm.jpg").exists()


@pytest.mark.parametrize("folder", ["in", "/Users/ana"])
def test_box_paths_match_whichever_way_an_accent_is_spelled(folder):
    Path("in/b/1.png").rename("in/\u00e9.png")
    Path("boxes.csv").write_text(f"path,x0,y0,x1,y1\n{folder}/e\u0301.png,20,30,70,80\n", "utf-8")
    assert columns(predict("in", "--boxes", "boxes.csv").stdout, "pitch") == [("25.0",)]


def test_drawings_among_the_inputs_can_be_made_again_but_photos_are_never_replaced():
    first, second = (predict("in", "--draw", "in/drawn") for _ in range(2))
    assert second.exit_code == 0 and first.stdout == second.stdout
    write_image("in/a/mine/1.png", read_image("in/empty.png"))
    with pytest.raises(HpeError, match="also an input"):
        predict("in/a", "--draw", "in/a/mine")
    with pytest.raises(HpeError, match="also an input"):
        predict("in/drawn", "--draw", "in/drawn")


def test_the_version_and_whole_lines_of_help():
    assert CliRunner().invoke(app, ["--version"]).stdout == f"hpe_tf {version('hpe_tf')}\n"
    assert "..." not in CliRunner().invoke(app, ["--help"], terminal_width=78).stdout.partition("Commands")[2]
