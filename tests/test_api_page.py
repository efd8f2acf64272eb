"""docs/api.md against the code."""

import inspect
import re
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest
from matplotlib.cbook import get_sample_data

import hpe_tf
from hpe_tf.runtime.images import read_image, write_image
from hpe_tf.runtime.video import video_writer

PAGE = (Path(__file__).parent.parent / "docs/api.md").read_text("utf-8")
ROWS = re.findall(r"^\| (?:`([\w.]+)` )?\| `([\w.]+)\((.*?)\)`", PAGE, re.MULTILINE)
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def test_every_name_imports_and_takes_its_arguments():
    assert len(ROWS) == len(re.findall(r"^\| [`|]", PAGE, re.MULTILINE))
    assert all(f"`{name}" in PAGE for name in hpe_tf.__all__)
    module = None
    for source, name, arguments in ROWS:
        module = import_module(source) if source else module
        real = inspect.signature(reduce(getattr, name.split("."), module)).parameters
        assert set(re.findall(r"\w+", arguments)) <= set(real), name


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_examples_run(tmp_path, monkeypatch, capsys, example):
    monkeypatch.chdir(tmp_path)
    photo = read_image(get_sample_data("grace_hopper.jpg", asfileobj=False))
    write_image("photo.jpg", photo)
    with video_writer(Path("talk.mp4"), 30) as write:
        write(photo)
    Path("faces.csv").write_text("path,yaw,pitch,roll,x0,y0,x1,y1\nphoto.jpg,0,-4,-3,175,160,355,335\n")
    exec(example, {})
    assert capsys.readouterr().out
