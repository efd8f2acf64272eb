"""Draw the six-pose sign chart from the renderer's true poses: python tools/sign_chart.py docs/signs.jpg"""

from pathlib import Path

import numpy as np
import typer

from hpe_tf.runtime.drawing import NOSE_TIP, SHADE, draw_axes, write_text
from hpe_tf.runtime.images import write_image
from hpe_tf.synth.renderer import Renderer
from hpe_tf.synth.subject import random_subject
from hpe_tf.synth.view import random_view

SIZE, CAPTION, TEXT_SIZE, PAPER = 300, 36, 17, 240
POSES = {
    "yaw +40°: nose to image left": (40, 0, 0),
    "pitch +25°: looks up": (0, 25, 0),
    "roll +25°: clockwise": (0, 0, 25),
    "yaw −40°: nose to image right": (-40, 0, 0),
    "pitch −25°: looks down": (0, -25, 0),
    "roll −25°: anticlockwise": (0, 0, -25),
}


def main(output: Path, seed: int = 28) -> None:
    subject, renderer = random_subject(np.random.default_rng(seed)), Renderer(SIZE)
    views = [random_view(subject, np.random.default_rng(seed), np.array(angles, float)) for angles in POSES.values()]
    renderer.draw([(subject, view) for view in views])
    tiles = []
    for caption, view, rgba in zip(POSES, views, renderer.read(len(views))[0], strict=True):
        tile, alpha = np.full((SIZE + CAPTION, SIZE, 3), PAPER, np.uint8), rgba[..., 3:] / 255
        tile[:SIZE] = rgba[..., :3] * alpha + PAPER * (1 - alpha)
        draw_axes(tile, view.rotation, view.landmarks[NOSE_TIP] * SIZE, 0.36 * SIZE, 3)
        write_text(tile, caption, SIZE / 2, SIZE + CAPTION / 2, TEXT_SIZE, SHADE)
        tiles.append(tile)
    write_image(output, np.vstack([np.hstack(tiles[:3]), np.hstack(tiles[3:])]))


if __name__ == "__main__":
    typer.run(main)
