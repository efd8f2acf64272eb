"""Ambient occlusion, from depth maps taken in random directions."""

import numpy as np

from hpe_tf.synth.renderer import open_context

DIRECTIONS = 200
SIZE = 512
CENTRE, RADIUS = (0, 6.6, 0.5), 3.6  # of the bust
LIFT, BIAS = 0.01, 0.003  # so that a vertex does not hide itself
VERTEX_SHADER = """#version 330 core
in vec3 point;
void main() { gl_Position = vec4(point.xy, -point.z, 1.0); }"""
FRAGMENT_SHADER = """#version 330 core
out float height;
void main() { height = 1.0 - 2.0 * gl_FragCoord.z; }"""


def bake_openness(points: np.ndarray, normals: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Return the (N,) cosine-weighted share of directions from which each point can be seen."""
    gl = open_context()
    gl.enable(gl.DEPTH_TEST)
    target = gl.framebuffer(gl.texture((SIZE, SIZE), 1, dtype="f4"), gl.depth_renderbuffer((SIZE, SIZE)))
    target.use()
    buffer = gl.buffer(reserve=points.size * 4)
    program = gl.program(vertex_shader=VERTEX_SHADER, fragment_shader=FRAGMENT_SHADER)
    mesh = gl.vertex_array(program, [(buffer, "3f", "point")], gl.buffer(triangles.astype(np.int32).tobytes()))

    rng, points = np.random.default_rng(0), points - CENTRE
    seen, facing = np.zeros(len(points)), np.full(len(points), 1e-6)
    for _ in range(DIRECTIONS):
        axes = np.linalg.qr(rng.normal(size=(3, 3)))[0] * rng.choice([-1, 1])
        buffer.write((points @ axes / RADIUS).astype(np.float32).tobytes())
        target.clear(red=-9)
        mesh.render()
        heights = np.frombuffer(target.read(components=1, dtype="f4"), np.float32).reshape(SIZE, SIZE)
        lifted, cosine = (points + LIFT * normals) @ axes / RADIUS, np.maximum(normals @ axes[:, 2], 0)
        columns, rows = ((lifted[:, :2] + 1) * SIZE / 2).astype(int).clip(0, SIZE - 1).T
        seen += cosine * (lifted[:, 2] > heights[rows, columns] - BIAS)
        facing += cosine
    return seen / facing
