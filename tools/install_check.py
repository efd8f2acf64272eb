"""Install the last commit as a stranger would, from a wheel, an sdist and a git URL, and use it. Needs uv and git."""

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

from markdown_table import markdown_table

PROJECT = Path(__file__).resolve().parents[1]
MAX_WHEEL_MB = 50
NEED_TRAIN = ("train smoke -o run", "adapt footage -o adapted", "export default -o x.tflite", "render -n 1 -o heads")
FOOTAGE = """
import shutil
from hpe_tf.data.renders import bundled_renders
renders = bundled_renders()
for index, name in enumerate(renders.files[:400]):
    shutil.copy(renders.root / name, f"footage/{index:03}{(renders.root / name).suffix}")
"""


class Failure(Exception):
    pass


def check(holds: object, fault: str) -> None:
    if not holds:
        raise Failure(fault)


def run(*command: str | Path, fails: bool = False) -> str:
    """Return the command's stdout, or its stderr if it is meant to fail."""
    done = subprocess.run(command, capture_output=True, text=True)
    check(bool(done.returncode) == fails, f"{' '.join(map(str, command))}: exit {done.returncode}\n{done.stderr}")
    return done.stderr if fails else done.stdout


def hpe(arguments: str, fails: bool = False) -> str:
    return run("venv/bin/hpe", *arguments.split(), fails=fails)


def build() -> dict[str, str]:
    """Return a URL for each way to install."""
    run("git", "clone", PROJECT, "clone")
    run("uv", "build", "clone", "--out-dir", "dist")
    (wheel,), (sdist,) = (Path.cwd().glob(f"dist/*{suffix}") for suffix in (".whl", ".tar.gz"))
    megabytes = wheel.stat().st_size / 1e6
    print(f"The wheel is {megabytes:.1f} MB.\n", flush=True)
    check(megabytes < MAX_WHEEL_MB, f"the wheel must be under {MAX_WHEEL_MB} MB")
    check("hpe_tf/py.typed" in zipfile.ZipFile(wheel).namelist(), "the wheel has no py.typed")
    tracked = set(run("git", "-C", "clone", "ls-files", "hpe_tf").splitlines())
    check(not (missing := tracked - set(zipfile.ZipFile(wheel).namelist())), f"the wheel lacks {sorted(missing)}")
    return {"wheel": wheel.as_uri(), "sdist": sdist.as_uri(), "git URL": f"git+{Path('clone').resolve().as_uri()}"}


def check_base() -> None:
    installed = {package["name"] for package in json.loads(run("uv", "pip", "list", "-p", "venv", "--format", "json"))}
    check(not installed & {"tensorflow", "keras", "jax"}, "the base install brings a training framework")
    shutil.copy(PROJECT / "export/vectors/scene.png", ".")
    expected = [
        face["angles"][0] for face in json.loads((PROJECT / "export/vectors/vectors.json").read_text())["faces"]
    ]
    yaws = [float(row["yaw"]) for row in csv.DictReader(hpe("predict scene.png --draw drawn.jpg").splitlines())]
    close = len(yaws) == len(expected) and all(min(abs(yaw - other) for yaw in yaws) < 5 for other in expected)
    check(close and Path("drawn.jpg").exists(), f"hpe predict gives yaws of {yaws}, not about {expected}")
    check("p50_ms" in hpe("bench default large --seconds 0.1 --json"), "hpe bench gives no times")
    Path("footage").mkdir()
    run("venv/bin/python", "-c", FOOTAGE)
    for arguments in NEED_TRAIN:
        message = hpe(arguments, fails=True)
        check("[train]" in message and "Traceback" not in message, f"hpe {arguments} names no extra:\n{message}")


def check_train() -> None:
    hpe("train smoke -o run")
    hpe("adapt footage -o adapted --steps 20")
    check(Path("adapted/report.html").exists(), "hpe adapt wrote no report")
    for name in ("smoke.tflite", "smoke.onnx"):
        hpe(f"export run -o {name}")
    for model in ("smoke.tflite", "smoke.onnx", "adapted/model.tflite"):
        check(
            len(hpe(f"predict scene.png --model {model} --box 116 125 279 274").splitlines()) == 2, f"{model}: no pose"
        )


def installs(pythons: list[str], train: list[str]) -> Iterator[tuple[str, str, str]]:
    urls = build()
    for python in pythons:
        for source, url in urls.items():
            print(f"Python {python}, from the {source}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=Path.cwd()) as folder, chdir(folder):
                os.environ["HPE_CACHE"] = f"{folder}/cache"
                run("uv", "venv", "--python", python, "venv")
                run("uv", "pip", "install", "-p", "venv", f"hpe_tf @ {url}")
                check_base()
                if source in train:
                    run("uv", "pip", "install", "-p", "venv", f"hpe_tf[train] @ {url}")
                    check_train()
                yield run("venv/bin/python", "-V").strip(), source, "base, [train]" if source in train else "base"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="*", default=["3.11", "3.13"], help="versions, or absolute paths")
    sources = ["wheel", "sdist", "git URL"]
    parser.add_argument("--train", nargs="*", default=sources, choices=sources, help="where to try [train] too")
    options = parser.parse_args()
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        try:
            print(markdown_table(("Python", "From", "Passed"), installs(options.pythons, options.train)))
        except Failure as failure:
            sys.exit(f"install_check: {failure}")


if __name__ == "__main__":
    main()
