"""Show the peak memory of `hpe train` on a small and a ten times larger data set.

    python tools/train_memory.py

The sets repeat the bundled renders, shrunk so that the larger one's crop cache takes 3 GB.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from markdown_table import markdown_table

from hpe_tf.data.renders import LABELS, SETTINGS, bundled_renders
from hpe_tf.runtime.images import read_image, write_image

SHRINK = 4
CHANGES = "network.size=32", "context=1", "training.steps=1000", "training.report_every=500", "target="


def write_set(folder: Path, count: int) -> None:
    faces = bundled_renders()
    labels = np.load(faces.root / LABELS)[:256]
    for index, row in enumerate(labels):
        row["files"] = f"{index}.png"
        image = read_image(faces.path(index), alpha=True)
        write_image(folder / row["files"], cv2.resize(image, None, fx=1 / SHRINK, fy=1 / SHRINK))
    labels["boxes"] /= SHRINK
    labels["landmarks"] /= SHRINK
    rows = np.lib.format.open_memmap(folder / LABELS, "w+", labels.dtype, (count,))
    for start in range(0, count, len(labels)):
        rows[start : start + len(labels)] = labels[: count - start]
    shutil.copy(faces.root / SETTINGS, folder)


def measure(count: int) -> tuple[str, ...]:
    with tempfile.TemporaryDirectory() as scratch:
        source, cache, run = (Path(scratch, name) for name in ("source", "cache", "run"))
        write_set(source, count)
        command = [sys.executable, "-m", "hpe_tf", "train", "smoke", "--source", str(source), "-o", str(run)]
        began, peak = time.monotonic(), 0
        with subprocess.Popen(
            [*command, *(f"--set={change}" for change in CHANGES)],
            env=os.environ | {"HPE_CACHE": str(cache)},
            stdout=subprocess.DEVNULL,
        ) as process:
            # The kernel's own high-water mark. getrusage would also count what this process held when it forked.
            while process.poll() is None:
                lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
                peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))])
                time.sleep(0.2)
        if process.returncode:
            sys.exit(process.returncode)
        stored = sum(file.stat().st_size for file in cache.rglob("*"))
        return f"{count:,}", f"{stored / 1e9:.2f}", f"{peak * 1024 / 1e6:.0f}", f"{time.monotonic() - began:.0f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("counts", nargs="*", type=int, default=[65_000, 650_000])
    rows = [measure(count) for count in parser.parse_args().counts]
    print(markdown_table(("Images", "Crop cache GB", "Peak memory MB", "Seconds"), rows))
