"""What this machine is, and how it is doing. What Linux alone tells is None elsewhere."""

import platform
import re
from contextlib import suppress
from pathlib import Path

from hpe_tf.cores import core_count

ROOT = Path("/")


def hardware() -> str:
    """Name the processor, or the board on a Raspberry Pi, with its core count and system."""
    names = re.findall(r"^(?:model name|Model)\s*: (.+)", _read(ROOT / "proc/cpuinfo"), re.MULTILINE)
    board = _read(ROOT / "proc/device-tree/model").strip("\0\n")
    processor = board or (names[-1] if names else platform.processor()) or "unknown processor"
    return f"{processor}, {core_count()} cores, {platform.system()} {platform.machine()}"


def memory_bytes(kind: str) -> int | None:
    """Return this process's "VmRSS", its resident memory, or "VmHWM", the peak of that."""
    found = re.search(rf"^{kind}:\s*(\d+) kB", _read(ROOT / "proc/self/status"), re.MULTILINE)
    return 1024 * int(found[1]) if found else None


def celsius() -> float | None:
    """Return the hottest sensor's temperature."""
    return _highest("sys/class/thermal/thermal_zone*/temp")


def megahertz() -> float | None:
    """Return the fastest core's present clock."""
    return _highest("sys/devices/system/cpu/cpufreq/policy*/scaling_cur_freq")


def _highest(pattern: str) -> float | None:
    """Both kinds of file count in thousandths."""
    readings = (_read(path).strip() for path in ROOT.glob(pattern))
    return max((int(text) / 1000 for text in readings if text.isdigit()), default=None)


def _read(path: Path) -> str:
    with suppress(OSError):  # a sensor that is switched off cannot be read
        return path.read_bytes().decode(errors="replace")
    return ""
