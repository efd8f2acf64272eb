"""Build the web page into a folder of static files, and serve it on this machine."""

import argparse
import contextlib
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from hpe_tf import Estimator
from hpe_tf.errors import HpeError
from hpe_tf.runtime.model_file import resolve_model

HERE = Path(__file__).resolve().parent
PACKAGES = HERE / "node_modules" / "@litertjs"
RUNTIMES = ("litert_wasm_internal", "litert_wasm_compat_internal")  # for browsers with and without relaxed SIMD


class Handler(SimpleHTTPRequestHandler):
    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")  # the next build may put another model at the same address
        super().end_headers()

    def log_message(self, *_: object) -> None:
        pass


def build(model: str, site: Path) -> None:
    pose = resolve_model(model)
    if pose.suffix.lower() != ".tflite":
        raise HpeError(f"{pose}: the page runs .tflite files; write one with hpe export")
    Estimator(pose)  # refuses a damaged file, or a detector
    if not PACKAGES.is_dir():
        subprocess.run(["npm", "ci", "--ignore-scripts"], cwd=HERE, stdout=sys.stderr, check=True)
    shutil.copytree(HERE / "site", site, dirs_exist_ok=True)
    (site / "litert").mkdir(exist_ok=True)
    files = {
        "model.tflite": pose,
        "detector.tflite": resolve_model("detector"),
        "sample.png": HERE.parent / "vectors" / "scene.png",
        "litert/wasm-utils.js": PACKAGES / "wasm-utils/dist/index.js",
        **{f"litert/{name}{end}": PACKAGES / f"core/wasm/{name}{end}" for name in RUNTIMES for end in (".js", ".wasm")},
    }
    for name, source in files.items():
        shutil.copyfile(source, site / name)
    # A browser cannot resolve a package's name. This is the only such import, so no bundler is needed.
    core = (PACKAGES / "core/dist/index.js").read_bytes()
    (site / "litert/core.js").write_bytes(core.replace(b'"@litertjs/wasm-utils"', b'"./wasm-utils.js"'))


def serve(site: Path, port: int) -> None:
    with ThreadingHTTPServer(("127.0.0.1", port), partial(Handler, directory=site)) as server:
        print(f"http://localhost:{server.server_port}/", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve_forever()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="default", help="default, large, a run folder or a .tflite file")
    parser.add_argument("--port", type=int, default=8000, help="0 takes any free one")
    parser.add_argument("--site", type=Path, help="write the page to this new folder, for any web host, and stop")
    options = parser.parse_args()
    try:
        if options.site:
            if options.site.exists() and any(options.site.iterdir()):
                raise HpeError(f"{options.site}: this folder is not empty")
            return build(options.model, options.site)
        with tempfile.TemporaryDirectory() as site:
            build(options.model, Path(site))
            serve(Path(site), options.port)
    except (HpeError, OSError, OverflowError, subprocess.CalledProcessError) as error:
        sys.exit(f"serve.py: {error}")


if __name__ == "__main__":
    main()
