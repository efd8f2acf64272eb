"""What the renderer draws: meshes with materials. The layouts here match shaders/common.glsl and surface.vert."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from hpe_tf.synth.surfaces import Surface, vertex_normals

Shader = Literal["skin", "beard", "hair", "plain"]
VERTEX_ATTRIBUTES = {"position": 3, "normal": 3, "uv": 2, "colour": 3, "follow": 1, "openness": 1, "masks": 2}
VERTEX_FLOATS = sum(VERTEX_ATTRIBUTES.values())
OPAQUE = 9.0


@dataclass(frozen=True)
class Material:
    shader: Shader = "plain"
    texture: str = "white"
    specular: float = 0.01
    shininess: float = 5.0
    opacity: float = OPAQUE
    """Multiplies the texture's alpha. The default makes all but empty texels solid."""
    greyness: float = 0.0
    """1 keeps only the texture's brightness, so that the vertex colours dye it."""
    noise_offset: ArrayLike = (0, 0)
    contrast: float = 1.0
    """Skin: scales the texture's departure from its mean."""
    mottling: float = 0.0
    hair_colour: ArrayLike = (1, 1, 1)
    """Skin: the colour of beard and scalp. Hair: a factor on its lighter streaks."""
    scalp: float = 0.0
    """Skin: how far hair colour covers the scalp."""
    lip_tint: ArrayLike = (1, 1, 1)
    freckles: float = 0.0
    wrinkles: ArrayLike = (0, 0, 0, 0)
    """Skin: the weights of the four channels of the wrinkle texture."""

    @property
    def see_through(self) -> bool:
        return self.shader in ("hair", "beard") or self.opacity < OPAQUE

    def block(self) -> np.ndarray:
        """Return the Material uniform block."""
        return np.hstack(
            [
                *(self.specular, self.shininess, self.opacity, self.greyness),
                *(self.noise_offset, self.contrast, self.mottling),
                *(self.hair_colour, self.scalp, self.lip_tint, self.freckles, self.wrinkles),
            ]
        )


@dataclass(frozen=True)
class Mesh:
    vertices: np.ndarray
    """(V, VERTEX_FLOATS) float32."""
    triangles: np.ndarray
    material: Material
    solid: bool = False
    """Its back faces can never be seen."""
    shadow: np.ndarray | None = None
    """The triangles that cast its shadow."""


def vertices(
    position: np.ndarray,
    normal: np.ndarray,
    colour: ArrayLike,
    uv: ArrayLike = 0.5,
    follow: ArrayLike = 1.0,
    openness: ArrayLike = 1.0,
    masks: tuple[ArrayLike, ArrayLike] = (1.0, 0.0),
) -> np.ndarray:
    """Interleave vertex attributes, each given once or for every vertex.

    `follow` is 1 where a vertex turns with the head and 0 where it stays with the shoulders. `openness` is the share of
    ambient light that reaches it. Each fragment shader says what `masks` mean to it.
    """
    table = np.empty((len(position), VERTEX_FLOATS), np.float32)
    table[:, 0:3], table[:, 3:6], table[:, 6:8], table[:, 8:11] = position, normal, uv, colour
    table[:, 11], table[:, 12], table[:, 13], table[:, 14] = follow, openness, *masks
    return table


def prop(
    surface: Surface, colour: ArrayLike, material: Material, follow: ArrayLike = 1.0, openness: ArrayLike = 0.85
) -> Mesh:
    """Make a smooth mesh that casts a shadow. Its texture, if any, is projected from the front and side."""
    points, triangles = surface
    uv = 0.3 * np.column_stack([points[:, 0] + points[:, 2], points[:, 1]])
    table = vertices(points, vertex_normals(points, triangles), colour, uv, follow, openness)
    return Mesh(table, triangles, material, shadow=triangles)
