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
