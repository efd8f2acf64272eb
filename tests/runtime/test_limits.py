"""Files that would take gigabytes are refused by name, by a process that may not have them."""

import io
import struct
import subprocess
import sys
import zlib

import pytest
from PIL import Image

CAP = 1 << 30
SIDE = 30_000


def claiming(kind, find, layout, side=SIDE):
    """Return a small picture whose header claims a huge size."""
    Image.new("RGB", (64, 48)).save(file := io.BytesIO(), kind)
    content = bytearray(file.getvalue())
    struct.pack_into(layout, content, find(content), side, side)
    return content


def png_bomb():
    def chunk(name, body):
        return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))

    header, rows = struct.pack(">2I5B", SIDE, SIDE, 1, 0, 0, 0, 0), zlib.compress(bytes((SIDE // 8 + 1) * SIDE), 1)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_huge_files_are_refused_under_a_cap_on_memory(tmp_path):
    (tmp_path / "a.png").write_bytes(png_bomb())
    (tmp_path / "b.jpg").write_bytes(claiming("JPEG", lambda content: content.index(b"\xff\xc0") + 5, ">2H"))
    (tmp_path / "c.bmp").write_bytes(claiming("BMP", lambda _: 18, "<2I"))
    (tmp_path / "d.gif").write_bytes(claiming("GIF", lambda _: 6, "<2H", 16_000))
    with (tmp_path / "e.tif").open("wb") as sparse:
        sparse.truncate(2 * CAP)
    capped = f"import resource; resource.setrlimit(resource.RLIMIT_DATA, ({CAP}, {CAP}))"
    command = [sys.executable, "-c", f"{capped}; from hpe_tf.cli.main import main; main()", "predict", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    lines = result.stderr.splitlines()
    assert result.returncode == 1 and len(lines) == 5 and all("limited to" in line for line in lines)
