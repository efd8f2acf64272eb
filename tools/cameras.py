"""Simulated cameras that the shipped models never trained on. Each maps (H, W, 3) RGB from 0 to 1 to the same."""

import zlib
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

Camera = Callable[[np.ndarray, Generator], np.ndarray]
SENSOR_SEED = 7  # a sensor's flaws are the same in every frame


def infrared(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """A cheap near-infrared camera: no colour, washed-out skin, a lamp that lights the middle, and a striped sensor."""
    x, y = _coordinates(rgb)
    lamp = 0.3 + np.exp(-((x - random.normal(0, 0.2)) ** 2 + (y - random.normal(0, 0.2)) ** 2) / 0.5)
    seen = cv2.GaussianBlur((rgb @ np.array([0.8, 0.2, 0], np.float32)) ** 0.7, (0, 0), 2) * lamp * 0.55
    rows = _grain(np.random.default_rng(SENSOR_SEED), (len(rgb), 1), 2.0)
    return np.repeat((seen + 0.07 * rows + 0.04 * _grain(random, seen.shape, 1.5))[..., None], 3, axis=2)


def night(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """A small sensor in the dark: coarse colour noise, and columns of uneven gain."""
    columns = _grain(np.random.default_rng(SENSOR_SEED), (1, rgb.shape[1]), 2.0)[..., None]
    return 0.04 + 0.22 * rgb**1.4 + 0.05 * _grain(random, rgb.shape, 1.5) + 0.035 * columns


def compressed(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """A dull stream on a thin link: a third of the size, as a JPEG of quality 4, and enlarged again."""
    small = cv2.resize(0.2 + 0.6 * rgb, None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
    _, data = cv2.imencode(".jpg", _to_bytes(small), [cv2.IMWRITE_JPEG_QUALITY, 4])
    decoded = np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR))
    return cv2.resize(decoded, rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST) / np.float32(255)


def glare(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """A green-tinted windscreen against the sun: haze, rays from a moving sun, and flare spots."""
    x, y = _coordinates(rgb)
    sun_x, sun_y = random.uniform(-1, 1), random.uniform(-1.3, -0.7)
    rays = np.sin(55 * np.arctan2(x - sun_x, y - sun_y) + random.uniform(0, 7))
    light = np.exp(-np.hypot(x - sun_x, y - sun_y)) * (0.45 + 0.45 * rays)
    picture = (
        np.array([0.15, 0.4, 0.3], np.float32) + np.array([0.1, 0.25, 0.18], np.float32) * rgb + light[..., None] * 0.8
    )
    for _ in range(5):
        spot = np.hypot(x - random.uniform(-0.8, 0.8), y - random.uniform(-0.8, 0.8)) < random.uniform(0.06, 0.25)
        picture += spot[..., None] * random.uniform(0, 0.15, 3)
    return picture + 0.01 * _grain(random, rgb.shape, 0.5)


def interference(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """An analogue link beside a motor: rolling diagonal bands in false colours, and torn lines."""
    x, y = _coordinates(rgb)
    columns, rows = (x + 1) * rgb.shape[1] / 2 + 3 * _grain(random, (len(rgb), 1), 1.0), (y + 1) * len(rgb) / 2
    torn = cv2.remap(rgb, columns, rows, cv2.INTER_LINEAR)
    bands = np.sin((35 * x + 50 * y)[..., None] + random.uniform(0, 7) + np.array([0, 0.7, 1.4], np.float32))
    return 0.3 + 0.4 * torn + 0.2 * bands


def false_colour(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """A black-hot display: a soft, grainy negative through a colour map. It is not a thermal image."""
    grey = cv2.GaussianBlur(1 - rgb.mean(axis=2), (0, 0), 2) + 0.03 * _grain(random, rgb.shape[:2], 1.0)
    return cv2.applyColorMap(_to_bytes(grey), cv2.COLORMAP_INFERNO)[..., ::-1] / np.float32(255)


def underwater(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """A shallow, silty harbour: red is absorbed, a moving net of sunlight lies on everything, and specks drift by."""
    size = rgb.shape[1::-1]
    waves = cv2.resize(_grain(random, (48, 48), 1.3), size, interpolation=cv2.INTER_CUBIC)
    lit = cv2.GaussianBlur(rgb, (0, 0), 1.5) * (0.55 + 0.9 * np.exp(-((waves / 0.35) ** 2)))[..., None]
    specks = cv2.resize((_grain(random, (150, 150), 0.9) - 2).clip(0, 0.5), size)
    water = cv2.transform(lit, np.array([[0.12, 0, 0, 0.03], [0, 0.5, 0, 0.22], [0, 0, 0.42, 0.28]], np.float32))
    return (water + 0.6 * specks[..., None]).clip(0, 1)


def caged(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """A factory camera behind a greasy wire guard: a fixed, rusty mesh, soft with nearness, that shakes a little."""
    x, y = _coordinates(rgb)
    x, y = x + np.float32(random.normal(0, 0.01)), y + np.float32(random.normal(0, 0.01))
    gap = np.minimum(np.abs(np.sin(15 * x + 2 * y)), np.abs(np.sin(15 * y - 2 * x)))
    dirt = cv2.resize(_grain(np.random.default_rng(SENSOR_SEED), (64, 64), 1.0), rgb.shape[1::-1])
    wire = ((0.36 + 0.1 * dirt - gap) / 0.25 + 0.5).clip(0, 1)
    rust = cv2.merge([(0.22 + 0.06 * dirt) * share for share in (1.0, 0.6, 0.35)])
    return cv2.blendLinear(0.1 + 0.85 * cv2.GaussianBlur(rgb, (0, 0), 1.2), rust, 1 - wire, wire).clip(0, 1)


def overflow(rgb: np.ndarray, random: Generator) -> np.ndarray:
    """A kiosk's cheap image processor: it smears, meters the middle too brightly, and full channels wrap to dark."""
    soft = cv2.GaussianBlur(rgb, (0, 0), 2.5) + 0.2
    middle = soft[len(rgb) // 3 :, rgb.shape[1] // 3 :][: len(rgb) // 3 + 1, : rgb.shape[1] // 3 + 1]
    mottle = cv2.resize(_grain(random, (150, 150), 1.0), rgb.shape[1::-1])[..., None]
    levels = (soft * np.float32(random.uniform(1.0, 1.15) / middle.mean()) + 0.07 * mottle).clip(0, 1.95)
    return levels - np.floor(levels)


def clean(rgb: np.ndarray, random: Generator) -> np.ndarray:
    return rgb


CAMERAS: dict[str, Camera] = {
    camera.__name__: camera
    for camera in (infrared, night, compressed, glare, interference, false_colour, underwater, caged, overflow, clean)
}


def shoot(camera: str, rgb: np.ndarray) -> np.ndarray:
    """Return uint8 RGB as `camera` sees it. The pixels seed whatever changes from frame to frame."""
    random = np.random.default_rng(zlib.crc32(rgb.tobytes()))
    return _to_bytes(CAMERAS[camera](rgb / np.float32(255), random))


def _to_bytes(picture: np.ndarray) -> np.ndarray:
    return np.rint(picture.clip(0, 1) * 255).astype(np.uint8)


def _coordinates(rgb: np.ndarray) -> list[np.ndarray]:
    return list(np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in rgb.shape[1::-1])))


def _grain(random: Generator, shape: tuple[int, ...], size: float) -> np.ndarray:
    """Noise of unit variance, blurred by `size` pixels."""
    noise = cv2.GaussianBlur(random.standard_normal(shape, np.float32), (0, 0), size)
    return noise / noise.std()
