"""Drawing with OpenGL, a batch of views at a time.

Waiting for a GPU costs far more than drawing a head. So a batch is uploaded at once, drawn as the tiles of one atlas,
and read back in a single call, which also brings the landmarks' visibility in spare rows.
"""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

import moderngl
import numpy as np

from hpe_tf.errors import HpeError
from hpe_tf.synth.mesh import VERTEX_ATTRIBUTES, Mesh, Shader
from hpe_tf.synth.subject import Subject
from hpe_tf.synth.surfaces import unit
from hpe_tf.synth.textures import load_textures
from hpe_tf.synth.view import View

SHADERS = Path(__file__).parent / "shaders"
TILES = 8  # along each side of an atlas
BATCH = TILES**2
SUPERSAMPLING = 1.5
SHADOW_SIZE = 128
SHADOW_CENTRE, SHADOW_REACH = np.array([0, -0.3, -0.2]), np.array([2.1, 2.1, 6.0])
NEAR = 1.0  # the clipping plane, in decimetres; the far one is at infinity
INNER_LANDMARKS = slice(17, 68)
PROBES = INNER_LANDMARKS.stop - INNER_LANDMARKS.start
HIDDEN_BEHIND = 0.2  # decimetres; lips and lenses are closer than this to the landmarks under them
BLOCK_FLOATS = 128  # the stride of uniform blocks; 512 bytes meet every driver's alignment
BLOCKS = {"View": 0, "Material": 1}
SAMPLERS = {"image": 0, "noise": 1, "wrinkle_map": 2, "shadow_map": 3, "scene_colour": 4, "scene_depth": 5}

Shot = tuple[Subject, View]


@dataclass(frozen=True)
class Draw:
    """Where a mesh lies in the uploaded buffers. Ranges are a first index and a count."""

    mesh: Mesh
    material: int
    triangles: tuple[int, int]
    shadow: tuple[int, int]


def open_context() -> moderngl.Context:
    settings: dict[str, Any] = {"backend": "egl"}
    try:
        return moderngl.create_context(330, standalone=True, **settings)
    except Exception as error:  # glcontext raises nothing more specific
        raise HpeError(
            f"rendering needs OpenGL 3.3 through EGL ({str(error).strip().splitlines()[0]}); "
            "on Debian or Ubuntu: apt install libegl1 libgl1 libopengl0 libgl1-mesa-dri"
        ) from None


class Renderer:
    """Draws square images of `size` pixels."""

    def __init__(self, size: int) -> None:
        self.size, self.drawn_size = size, round(size * SUPERSAMPLING)
        gl = self.gl = open_context()
        gl.blend_func = gl.ONE, gl.ONE_MINUS_SRC_ALPHA
        gl.front_face = "cw"  # Images are drawn upside down, so that they read back with the top row first.
        self.vertices, self.indices, self.blocks, self.probes = (gl.buffer(reserve=16, dynamic=True) for _ in range(4))

        self.surfaces = {name: self._mesh_array("surface", name) for name in get_args(Shader)}
        self.hair_caster, self.caster = self._mesh_array("shadow", "shadow"), self._mesh_array("shadow", "solid")
        self.resolver = gl.vertex_array(self._program("resolve", "resolve"), [])
        self.prober = gl.vertex_array(self._program("probe", "probe"), [(self.probes, "3f 2f", "landmark", "pixel")])

        self.textures = {name: self._texture(image) for name, image in load_textures().items()}
        for name in ("noise", "wrinkles"):  # They are drawn at about their own size, where blending is wasted work.
            self.textures[name].filter = gl.NEAREST, gl.NEAREST
        scene_size, side = (self.drawn_size * TILES,) * 2, size * TILES
        colour, depth = gl.texture(scene_size, 4), gl.depth_texture(scene_size)
        shadow_map = gl.depth_texture((SHADOW_SIZE * TILES,) * 2)
        depth.compare_func, depth.filter = "", (gl.NEAREST, gl.NEAREST)
        self.scene, self.shadows = gl.framebuffer(colour, depth), gl.framebuffer(depth_attachment=shadow_map)
        self.output = gl.framebuffer(gl.renderbuffer((side, side + math.ceil(BATCH * PROBES / side))))
        self.pixels = np.empty((self.output.height, side, 4), np.uint8)
        bound = {"shadow_map": shadow_map, "scene_colour": colour, "scene_depth": depth}
        for name, texture in {
            **bound,
            "noise": self.textures["noise"],
            "wrinkle_map": self.textures["wrinkles"],
        }.items():
            texture.use(SAMPLERS[name])

    def draw(self, shots: Sequence[Shot]) -> None:
        """Start drawing up to `BATCH` shots."""
        draws = self._upload(shots)
        gl = self.gl
        for draw in self._tiles(self.shadows, SHADOW_SIZE, draws):
            if draw.mesh.shadow is not None:
                self._render(
                    self.hair_caster if draw.mesh.material.shader == "hair" else self.caster, draw, *draw.shadow
                )
        for draw in self._tiles(self.scene, self.drawn_size, draws):
            self._bind_block("Material", draw.material)
            self._render(self.surfaces[draw.mesh.material.shader], draw, *draw.triangles)

        gl.enable_only(gl.NOTHING)
        self.output.use()
        self.output.viewport = (0, 0, self.output.width, self.output.width)
        self.resolver.render(gl.TRIANGLES, vertices=3)
        self.output.viewport = (0, 0, *self.output.size)
        self.prober.render(gl.POINTS, vertices=len(shots) * PROBES)

    def read(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Wait for (count, size, size, 4) RGBA images with straight alpha, and the (count,) visible landmark shares."""
        self.output.read_into(self.pixels, components=4)
        side = self.output.width
        tiles = self.pixels[:side].reshape(TILES, self.size, TILES, self.size, 4).swapaxes(1, 2)
        seen = self.pixels[side:, :, 0].ravel()[: count * PROBES].reshape(count, PROBES) > 127
        return tiles.reshape(BATCH, self.size, self.size, 4)[:count], seen.mean(1)

    def _program(self, vertex: str, fragment: str) -> moderngl.Program:
        common = (SHADERS / "common.glsl").read_text()
        program = self.gl.program(
            vertex_shader=common + (SHADERS / f"{vertex}.vert.glsl").read_text(),
            fragment_shader=common + (SHADERS / f"{fragment}.frag.glsl").read_text(),
        )
        for name in program:  # only those that the driver has kept
            member = program[name]
            if isinstance(member, moderngl.UniformBlock):
                member.binding = BLOCKS[name]
            elif isinstance(member, moderngl.Uniform) and name in SAMPLERS:
                member.value = SAMPLERS[name]
        return program

    def _mesh_array(self, vertex: str, fragment: str) -> moderngl.VertexArray:
        program = self._program(vertex, fragment)
        used = [name for name in VERTEX_ATTRIBUTES if name in set(program)]
        layout = " ".join(f"{width}f" if name in used else f"{width}x4" for name, width in VERTEX_ATTRIBUTES.items())
        return self.gl.vertex_array(program, [(self.vertices, layout, *used)], self.indices)

    def _texture(self, image: np.ndarray) -> moderngl.Texture:
        return self.gl.texture((image.shape[1], image.shape[0]), 4, image[::-1].tobytes())

    def _upload(self, shots: Sequence[Shot]) -> list[list[Draw]]:
        """Fill the buffers, with each subject once. Return what to draw for each shot."""
        blocks = [_view_block(view, tile) for tile, (_, view) in enumerate(shots)]
        vertices, indices = [], []
        vertex_count = index_count = 0
        draws: dict[int, list[Draw]] = {}
        for key, subject in {id(subject): subject for subject, _ in shots}.items():
            for mesh in subject.meshes:
                ranges = []
                for triangles in (mesh.triangles, mesh.triangles[:0] if mesh.shadow is None else mesh.shadow):
                    indices.append(triangles.astype(np.int32).ravel() + vertex_count)
                    ranges.append((index_count, triangles.size))
                    index_count += triangles.size
                draws.setdefault(key, []).append(Draw(mesh, len(blocks), *ranges))
                blocks.append(mesh.material.block())
                vertices.append(mesh.vertices)
                vertex_count += len(mesh.vertices)
        table = np.zeros((len(blocks), BLOCK_FLOATS), np.float32)
        for row, block in zip(table, blocks, strict=True):
            row[: len(block)] = block
        _write(self.vertices, np.concatenate(vertices))
        _write(self.indices, np.concatenate(indices))
        _write(self.blocks, table)
        _write(self.probes, self._probes([view for _, view in shots]))
        return [draws[id(subject)] for subject, _ in shots]

    def _probes(self, views: list[View]) -> np.ndarray:
        """For each inner landmark: its place in the scene atlas, the least depth that leaves it seen, and its pixel."""
        places = np.concatenate(
            [(view.landmarks[INNER_LANDMARKS] + _corner(i)) / TILES for i, view in enumerate(views)]
        )
        depths = 1 - NEAR / (np.concatenate([view.depths[INNER_LANDMARKS] for view in views]) - HIDDEN_BEHIND)
        row, column = np.divmod(np.arange(len(places)), self.output.width)
        pixels = (np.column_stack([column, row + self.output.width]) + 0.5) / self.output.size
        return np.column_stack([places, depths, 2 * pixels - 1]).astype(np.float32)

    def _tiles(self, target: moderngl.Framebuffer, size: int, draws: list[list[Draw]]) -> Iterator[Draw]:
        """Clear an atlas, then yield each draw with its tile and its view selected."""
        target.use()
        target.clear()
        for tile, shot in enumerate(draws):
            column, row = _corner(tile)
            target.viewport = (column * size, row * size, size, size)
            self._bind_block("View", tile)
            yield from shot

    def _bind_block(self, name: str, row: int) -> None:
        self.blocks.bind_to_uniform_block(BLOCKS[name], offset=row * BLOCK_FLOATS * 4, size=BLOCK_FLOATS * 4)

    def _render(self, array: moderngl.VertexArray, draw: Draw, first: int, count: int) -> None:
        gl, mesh = self.gl, draw.mesh
        gl.enable_only(gl.DEPTH_TEST | gl.CULL_FACE * mesh.solid | gl.BLEND * mesh.material.see_through)
        self.textures[mesh.material.texture].use(SAMPLERS["image"])
        array.render(gl.TRIANGLES, vertices=count, first=first)


shared_renderer = lru_cache(maxsize=1)(Renderer)  # one, as only the newest OpenGL context is current


def render_shots(shots: Sequence[Shot], size: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Draw up to `BATCH` shots in this process. Return what `Renderer.read` does, and the seconds that it took."""
    renderer = shared_renderer(size)
    renderer.draw(shots)
    drawn = time.perf_counter()
    return *renderer.read(len(shots)), time.perf_counter() - drawn


def _corner(tile: int) -> tuple[int, int]:
    return tile % TILES, tile // TILES


def _write(buffer: moderngl.Buffer, data: np.ndarray) -> None:
    if data.nbytes > buffer.size:
        buffer.orphan(2 * data.nbytes)  # with room to spare, as allocation stalls a GPU
    buffer.write(data)


def _view_block(view: View, tile: int) -> np.ndarray:
    """Return the View uniform block of shaders/common.glsl."""
    light, zoom = view.light, 2 / view.span
    depth = np.array([0, 0, -1, view.distance])
    projection = np.array([[zoom, 0, 0, 0], [0, -zoom, 0, 0], [0, 0, 0, -2 * NEAR], [0, 0, 0, 0]])
    projection += np.outer([*(-zoom * view.centre), 1, 1], depth)
    x, _, z = light.direction
    sideways = unit(np.array([z, 0, -x]))
    axes = np.array([sideways, -np.cross(light.direction, sideways), -light.direction]) / SHADOW_REACH[:, None]
    to_light = np.eye(4)
    to_light[:3] = np.column_stack([axes, -axes @ SHADOW_CENTRE])
    matrices = np.array([view.head, view.shoulders, projection, to_light, *light.ambient])
    vectors = [
        [*light.direction, light.softness / (2 * SHADOW_REACH[0] * TILES)],
        [*light.colour, light.contrast],
        [*light.rim_direction, _corner(tile)[0]],
        [*light.rim_colour, _corner(tile)[1]],
    ]
    return np.concatenate([matrices.transpose(0, 2, 1).ravel(), np.ravel(vectors)])
