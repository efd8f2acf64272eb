import pytest

from hpe_tf.data.readers import read_faces
from hpe_tf.errors import HpeError


@pytest.fixture
def folder(tmp_path):
    for name in "day/1.jpg", "day/2.jpg", "night/1.jpg", "night/v1.5.png":
        (tmp_path / "me@home" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "me@home" / name).touch()
    return tmp_path / "me@home"


def listed(folder, name, text):
    (folder.parent / name).write_text(text, "utf-8")
    return read_faces(f"{folder}@{folder.parent / name}")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.txt", "night/v1.5.png\nday/2.jpg\n"),
        ("list.txt", '\ufeff# mine\r\n\r\n"C:\\data\\day\\2.JPG"\r\n  v1.5 \r\n'),
        ("list.csv", "note;File\nx;2\ny;../elsewhere/night/v1.5.png\n"),
    ],
)
def test_a_list_names_images_in_many_ways(folder, name, text):
    faces = listed(folder, name, text)
    assert (faces.files.tolist(), faces.name) == (["day/2.jpg", "night/v1.5.png"], f"me@home@{name}")


@pytest.mark.parametrize(
    ("text", "message"),
    [("1.jpg", "could be day/1.jpg or night/1.jpg"), ("dusk/2.jpg", "is not in me@home"), ("\n", "lists no faces")],
)
def test_a_doubtful_list_is_refused(folder, text, message):
    with pytest.raises(HpeError, match=message):
        listed(folder, "list.txt", text)


def test_an_accent_may_be_spelt_either_way(folder):
    (folder / "e\u0301.jpg").touch()
    assert len(listed(folder, "list.txt", "\u00e9.jpg")) == 1


def test_an_unknown_part_is_refused(folder):
    with pytest.raises(HpeError, match="expected a list file after the @; found 'train'"):
        read_faces(f"{folder}@train")
