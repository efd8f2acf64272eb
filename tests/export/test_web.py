"""The page as a person uses it, in headless Chromium. Set HPE_SCREENSHOTS to a folder to see it."""

import base64
import io
import os
import re
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect, sync_playwright

from hpe_tf import Estimator
from hpe_tf.runtime.images import read_image
from hpe_tf.runtime.model_file import resolve_model

pytestmark = pytest.mark.xdist_group("web")
expect.set_options(timeout=60_000)

DROP = """([name, content]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    document.getElementById("status").textContent = "";
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
SHOWN = "[...document.querySelectorAll('#faces td')].map((cell) => parseFloat(cell.innerText))"


@pytest.fixture(scope="module")
def serve(export, require):
    require((export / "web/node_modules").is_dir(), "needs `npm ci` in export/web")
    return [sys.executable, export / "web/serve.py"]


@pytest.fixture(scope="module")
def address(serve, tmp_path_factory):
    environment = os.environ | {"TMPDIR": str(tmp_path_factory.mktemp("site"))}
    with subprocess.Popen([*serve, "--port", "0"], stdout=subprocess.PIPE, text=True, env=environment) as server:
        yield server.stdout.readline().strip()
        server.terminate()


@pytest.fixture(scope="module")
def browser(require, scene, tmp_path_factory):
    """Its camera shows the scene, then the scene's mirror image."""
    chromium = next(filter(None, map(shutil.which, ["chromium", "google-chrome", "chromium-browser"])), None)
    require(chromium, "needs Chromium")
    video = tmp_path_factory.mktemp("camera") / "scene.y4m"
    views = [cv2.copyMakeBorder(rgb, 40, 40, 20, 20, cv2.BORDER_REPLICATE) for rgb in (scene, scene[:, ::-1])]
    frames = [b"FRAME\n" + cv2.cvtColor(view, cv2.COLOR_RGB2YUV_I420).tobytes() for view in views]
    video.write_bytes(b"YUV4MPEG2 W640 H480 F10:1 Ip A1:1 C420jpeg\n" + 5 * frames[0] + 5 * frames[1])
    flags = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={video}", "--disable-gpu"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def page(browser, address, request):
    """A phone. Every test also checks that the page fits it, raises nothing, and only ever fetches its own files."""
    with browser.new_context(viewport={"width": 390, "height": 844}, is_mobile=True, has_touch=True) as context:
        page, requests, errors = context.new_page(), [], []
        page.on("request", lambda sent: requests.append((sent.method, sent.url.startswith(address))))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        expect(page.locator("#status")).not_to_contain_text("Loading")
        expect(page.locator("#status")).to_contain_text("3 faces", timeout=1)
        yield page
        if folder := os.environ.get("HPE_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{request.node.name}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert not errors and set(requests) == {("GET", True)}


def drop(page, name, content):
    page.evaluate(DROP, [name, base64.b64encode(content).decode()])
    expect(page.locator("#status")).not_to_be_empty()
    return page.inner_text("#status")


def shown(page):
    rows = np.reshape(page.evaluate(SHOWN), (-1, 5))
    return rows[:, 1:4], rows[:, 4]


def canvas(page, name):
    address = page.evaluate(f"document.getElementById('{name}').toDataURL()")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))))


def test_dropped_photos_give_pythons_poses(page, pictures, agrees):
    counts = []
    for rgb in pictures:
        drop(page, "photo.png", cv2.imencode(".png", rgb[..., ::-1])[1])
        counts.append(agrees(rgb, *shown(page)))
    assert sum(counts) > 20 and counts[-1] == 0


def test_a_phones_sideways_jpeg_is_upright_with_axes_on_the_nose(page, scene, agrees, tmp_path):
    exif, path = Image.Exif(), tmp_path / "IMG 1.JPG"
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(scene[:, :400])).save(path, "JPEG", exif=exif, quality=90)
    with page.expect_file_chooser() as chooser:
        page.click("#open")
    chooser.value.set_files(path)
    expect(page.locator("#status")).to_contain_text("1 face in 400 × 400")
    assert agrees(read_image(path), *shown(page)) == 1
    face, overlay = Estimator().predict(path), canvas(page, "overlay")
    length = 0.5 * (face.boxes[0, 2:] - face.boxes[0, :2]).max()
    for colour, axis in enumerate((face.rotation[0] * [1, 1, -1]).T):
        x, y = ((face.landmarks[0, 30] + length * axis[:2]) * len(overlay) / 400).astype(int)
        assert overlay[y, x, :3].argmax() == colour and overlay[y, x, 3] == 255


def test_the_camera_is_followed_and_timed(page, scene, agrees):
    page.context.grant_permissions(["camera"])
    page.click("#camera")
    expect(page.locator("#status")).to_contain_text("3 faces in 640 × 480")
    for yaw in (r"^-[34]\d\.", r"^[34]\d\."):
        expect(page.locator("#faces tr:first-child td:nth-child(2)")).to_have_text(re.compile(yaw))
    expect(page.locator("#timing")).to_contain_text("frames")
    stages = [float(page.inner_text(f"#{stage}").removesuffix(" ms")) for stage in ("detection", "network", "total")]
    assert min(stages) > 0
    page.get_by_text("Stop camera").click()
    expect(page.locator("#camera")).to_have_text("Start camera")
    # The browser converts the camera's colours its own way, so Python gets the frame that the page got.
    assert agrees(canvas(page, "picture")[..., :3], *shown(page), min_face=60) == 3


def test_users_models_and_mistakes(page, scene, own_models, agrees):
    for name, path in own_models.items():
        drop(page, path.name, path.read_bytes())
        assert agrees(scene, *shown(page), model=path) >= 3
        assert ("its own detector" in page.inner_text("#model")) == (name == "adapted")
    assert "not a picture" in drop(page, "notes.txt", b"hello")
    assert "not a .tflite file" in drop(page, "model.onnx", b"hello")
    assert "incomplete" in drop(page, "cut.tflite", path.read_bytes()[:9999])
    assert "face detector" in drop(page, "detector.tflite", resolve_model("detector").read_bytes())
    page.click("#camera")
    expect(page.locator("#status")).to_contain_text("camera could not be opened")
    page.click("#benchmark")
    expect(page.locator("#timing")).to_contain_text("runs")
    assert agrees(scene, *shown(page), model=own_models["adapted"]) == 3


def test_the_site_is_written_with_a_users_model_and_replaces_nothing(serve, own_models, tmp_path):
    def write(model):
        return subprocess.run([*serve, model, "--site", tmp_path], capture_output=True, text=True).stderr

    assert "not a pose model" in write("detector")
    assert not write(own_models["adapted"])
    assert "not empty" in write("default")
    assert (tmp_path / "model.tflite").read_bytes() == own_models["adapted"].read_bytes()
