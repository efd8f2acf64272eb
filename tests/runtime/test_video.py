import re
import struct

import numpy as np
import pytest
from PIL import Image

from hpe_tf import HpeError, Video
from hpe_tf.runtime.video import CODECS, video_writer

FRAME = np.zeros((48, 64, 3), np.uint8)
FRAME[:24, :32] = 250, 120, 0


def write(path, count=5):
    with video_writer(path, 20) as add:
        for _ in range(count):
            add(FRAME)
    return path


@pytest.mark.parametrize("suffix", CODECS)
def test_written_videos_read_back(tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    frames, times = zip(*Video(write(tmp_path / f"10:30 顔 100%d{suffix}").name), strict=True)
    assert times == pytest.approx([0, 0.05, 0.1, 0.15, 0.2])
    assert np.abs(frames[-1] - FRAME.astype(int)).mean() < 4


def test_uneven_frames_keep_their_times(tmp_path):
    frames = [Image.fromarray(np.roll(FRAME, shift, 1)) for shift in range(4)]
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:], duration=[40, 300, 100, 40])
    assert [seconds for _, seconds in Video(tmp_path / "a.gif")] == pytest.approx([0, 0.04, 0.34, 0.44])


def test_phone_videos_come_upright(tmp_path):
    content = bytearray(write(tmp_path / "a.mp4").read_bytes())
    quarter_turn = 0, 1 << 16, 0, -(1 << 16), 0, 0, 0, 0, 1 << 30
    struct.pack_into(">9i", content, content.index(b"tkhd") + 44, *quarter_turn)
    (tmp_path / "a.mp4").write_bytes(content)
    rgb, _ = next(iter(Video(tmp_path / "a.mp4")))
    assert np.abs(rgb - np.rot90(FRAME, -1).astype(int)).mean() < 4


def test_a_cut_off_video_gives_its_frames_and_then_an_error(tmp_path):
    content = write(tmp_path / "a.avi", 100).read_bytes()
    (tmp_path / "a.avi").write_bytes(content[: len(content) // 2])
    with pytest.raises(HpeError, match=r"damaged after \d\d frames"):
        list(Video(tmp_path / "a.avi"))
    (tmp_path / "a.mp4").write_text("no video")
    with pytest.raises(HpeError, match="not a video"):
        Video(tmp_path / "a.mp4")


def test_a_bad_frame_is_passed_over_and_reported(tmp_path):
    content = bytearray(write(tmp_path / "a.avi", 20).read_bytes())
    start, end = list(re.finditer(rb"\xff\xd8.*?\xff\xd9", content, re.DOTALL))[5].span()
    content[start:end] = bytes(end - start)
    (tmp_path / "a.avi").write_bytes(content)
    times = []
    with pytest.raises(HpeError, match="19 frames were read, and at least 1 could not"):
        times.extend(seconds for _, seconds in Video(tmp_path / "a.avi"))
    assert times == pytest.approx(np.delete(np.arange(20) / 20, 5))


def test_a_trimmed_video_is_not_called_damaged(tmp_path):
    content = bytearray(write(tmp_path / "a.mp4", 11).read_bytes())
    length = content.index(b"elst") + 12
    struct.pack_into(">I", content, length, struct.unpack_from(">I", content, length)[0] * 4 // 11)
    (tmp_path / "a.mp4").write_bytes(content)
    video = Video(tmp_path / "a.mp4")
    assert (video.frames, len(list(video)), len(list(video))) == (11, 4, 4)


def test_an_mkv_that_lasts_longer_than_its_picture_is_damaged_only_if_its_end_is_missing(tmp_path):
    path = write(tmp_path / "a.mkv", 400)
    content = bytearray(path.read_bytes())
    struct.pack_into(">d", content, content.index(b"\x44\x89\x88") + 3, 60_000)  # the duration, as of a long sound
    path.write_bytes(content)
    assert (Video(path).frames, len(list(Video(path)))) == (1200, 400)
    half = content[: len(content) // 2]
    for broken in (half, half.ljust(len(content), b"\0")):
        path.write_bytes(broken)
        with pytest.raises(HpeError, match="damaged"):
            list(Video(path))


def test_wide_pixels_come_square(tmp_path):
    content = bytearray(write(tmp_path / "a.mp4").read_bytes())
    struct.pack_into(">I", content, content.index(b"tkhd") + 80, 96 << 16)  # the width to show it at
    (tmp_path / "a.mp4").write_bytes(content)
    assert next(iter(Video(tmp_path / "a.mp4")))[0].shape == (48, 96, 3)


def test_huge_frames_are_refused_on_opening(tmp_path):
    Image.fromarray(FRAME).save(tmp_path / "a.gif")
    content = bytearray((tmp_path / "a.gif").read_bytes())
    struct.pack_into("<2H", content, 6, 9000, 8100)
    (tmp_path / "a.gif").write_bytes(content)
    with pytest.raises(HpeError, match=r"9000×8100, .* 72 megapixels"):
        Video(tmp_path / "a.gif")
