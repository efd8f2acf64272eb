"""The pack's textures and some computed ones, as (H, W, 4) uint8 RGBA with the top row at v = 1."""

from pathlib import Path

import cv2
import numpy as np

from hpe_tf.synth.pack import ASSETS, pack
from hpe_tf.synth.surfaces import smoothstep

CHEEKS = np.s_[228:298, 412:452]  # in a skin texture
SKIN_MEAN = 160  # what the cheeks of every skin texture are scaled to; skin.frag divides by it
NOISE_SIZE = 256
WRINKLE_SIZE = 512

# Creases on one half of the face, as (x, y) curves seen from the front. Each group fills a channel of one texture.
CREASES = (
    [[(0.14, -0.22), (0.23, -0.31), (0.31, -0.44), (0.33, -0.56), (0.31, -0.66)]],  # from nose to mouth: smiling
    [  # under and beside the eyes
        [(0.16, 0.06), (0.23, -0.01), (0.33, -0.04), (0.43, -0.02)],
        [(0.2, 0.07), (0.3, 0.035), (0.42, 0.05)],
        [(0.46, 0.12), (0.52, 0.13), (0.58, 0.16)],
        [(0.46, 0.09), (0.52, 0.06), (0.57, 0.02)],
    ],
    [  # the forehead, and between the brows
        [(-0.1, 0.45), (0.1, 0.45), (0.28, 0.48), (0.44, 0.44)],
        [(-0.1, 0.54), (0.1, 0.53), (0.26, 0.56), (0.42, 0.53)],
        [(-0.1, 0.62), (0.12, 0.63), (0.34, 0.63)],
        [(0.05, 0.2), (0.05, 0.28), (0.07, 0.37)],
    ],
    [  # jowls, cheeks and chin
        [(0.26, -0.56), (0.29, -0.68), (0.28, -0.82)],
        [(0.42, -0.3), (0.43, -0.48), (0.38, -0.7)],
        [(0.22, -0.04), (0.32, -0.14), (0.43, -0.2)],
        [(-0.05, -0.72), (0.06, -0.72), (0.16, -0.76)],
    ],
)


def load_textures() -> dict[str, np.ndarray]:
    files = {path.stem: path for path in sorted((ASSETS / "tex").iterdir()) if not path.name.startswith("bg_")}
    images = {name: read_rgba(path) for name, path in files.items()}
    lips = cv2.GaussianBlur(images.pop("lips")[..., 0], (0, 0), 0.6)
    skins = {name: _skin(image, lips) for name, image in images.items() if name.startswith("skin_")}
    rng = np.random.default_rng(0)
    computed = {"noise": _noise(rng), "strand": _strand(rng), "wrinkles": _wrinkles(), **_fabrics(rng)}
    return {**images, **skins, **computed, "white": np.full((2, 2, 4), 255, np.uint8)}


def read_rgba(path: Path) -> np.ndarray:
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    assert image is not None, path
    if image.ndim == 2:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2RGBA)
    return cv2.cvtColor(image, cv2.COLOR_BGRA2RGBA if image.shape[2] == 4 else cv2.COLOR_BGR2RGBA)


def _bytes(values: np.ndarray) -> np.ndarray:
    return np.clip(values, 0, 255).round().astype(np.uint8)


def _skin(image: np.ndarray, lips: np.ndarray) -> np.ndarray:
    """Take out the skin's own tone, so that any tone can be given to it, and put the lips in alpha."""
    colour = image[..., :3].astype(np.float32)
    colour += 0.6 * (colour - cv2.blur(colour, (7, 7)))
    tone = colour[CHEEKS].mean((0, 1))
    colour *= SKIN_MEAN / tone
    # A small difference of hue in a dark texture would be garish in a light tone.
    grey, saturation = colour.mean(2, keepdims=True), min(tone.mean() / 200, 1)
    return np.dstack([_bytes(grey + saturation * (colour - grey)), lips])


def _grain(blur: float, rng: np.random.Generator) -> np.ndarray:
    """Return blurred noise of unit variance that tiles."""
    frequency = np.fft.fftfreq(NOISE_SIZE) ** 2
    response = np.exp(-2 * (np.pi * blur) ** 2 * (frequency + frequency[:, None]))
    grain = np.fft.ifft2(np.fft.fft2(rng.normal(size=response.shape)) * response).real
    return grain / grain.std()


def _noise(rng: np.random.Generator) -> np.ndarray:
    """Blotches, finer blotches, white noise and sparse spots."""
    blotches = 128 + 30 * _grain(7, rng) + 24 * _grain(2.5, rng)
    finer = 128 + 28 * _grain(2, rng) + 34 * _grain(0.8, rng)
    spots = 255 * smoothstep(1.6, 3.4, _grain(1.1, rng) + 0.4 * _grain(12, rng))
    return _bytes(np.dstack([blotches, finer, rng.uniform(0, 255, spots.shape), spots]))


def _strand(rng: np.random.Generator) -> np.ndarray:
    """Hairs side by side, of varied brightness and length, with their roots at v = 0."""
    along = np.linspace(1, 0, 32)[:, None]
    alpha = 255 * smoothstep(0, 0.3, rng.uniform(0.7, 1.25, 128) - along) * smoothstep(-0.02, 0.12, along)
    grey = np.broadcast_to(rng.uniform(95, 160, 128), alpha.shape)
    return _bytes(np.dstack([grey, grey, grey, alpha]))


def _fabrics(rng: np.random.Generator) -> dict[str, np.ndarray]:
    stripes = np.sin(np.linspace(0, 24 * np.pi, NOISE_SIZE, endpoint=False)) + np.zeros((NOISE_SIZE, 1))
    patterns = {
        "felt": 225 + 7 * _grain(1, rng) + 5 * _grain(6, rng),
        "knit": 210 + 18 * np.tile(stripes[:, ::2], 2) + 14 * _grain(0.8, rng),
        "striped": 185 + 60 * np.sign(stripes.T),
        "printed": 175 + 70 * np.tanh(3 * _grain(4, rng)),
    }
    return {name: cv2.cvtColor(_bytes(grey), cv2.COLOR_GRAY2RGBA) for name, grey in patterns.items()}


def _face_to_uv(curve: np.ndarray) -> np.ndarray:
    """Map (K, 2) places on the face, seen from the front, to the skin texture by an affine fit around each."""
    body = pack().parts["body"]
    vertex = pack().skin[body.corners]
    outer = (pack().base[vertex, 2] > 0.25) & (pack().arrays["ao"][vertex] > 0.55) & (pack().base[vertex, 1] > -1)
    places, uv = pack().base[vertex[outer], :2], body.uv[outer]
    mapped = []
    for place in curve:
        near = np.linalg.norm(places - place, axis=1).argsort()[:12]
        mapped.append(np.linalg.lstsq(np.column_stack([places[near] - place, np.ones(12)]), uv[near])[0][2])
    return np.array(mapped)


def _wrinkles() -> np.ndarray:
    """Each channel is 128 on smooth skin, darker in a crease and lighter on the ridges beside it."""
    zoom, channels = 4, []
    for curves in CREASES:
        lines = np.zeros((WRINKLE_SIZE * zoom,) * 2, np.uint8)
        for curve in curves:
            for side in (-1, 1):
                u, v = _face_to_uv(np.array(curve) * [side, 1]).T
                cv2.polylines(lines, [(np.column_stack([u, 1 - v]) * len(lines)).astype(np.int32)], False, (255,), zoom)
        creases = cv2.resize(lines, (WRINKLE_SIZE,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)
        narrow, wide, ridge = (cv2.GaussianBlur(creases, (0, 0), sigma) for sigma in (0.6, 1.6, 4))
        channels.append(128 - 0.35 * narrow - 0.9 * wide + 0.8 * ridge)
    return _bytes(np.dstack(channels))
