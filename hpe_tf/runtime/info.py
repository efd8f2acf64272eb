"""What a model file says about itself. It is stored as JSON under the name `METADATA_KEY` in every format."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec

from hpe_tf.errors import HpeError
from hpe_tf.geometry.euler import Convention
from hpe_tf.geometry.landmarks import LANDMARK_COUNT
from hpe_tf.versions import decode_versioned

FORMAT_VERSION = 1
MAX_INPUT_SIZE, MAX_CROP_MARGIN = 4096, 100
METADATA_KEY = "hpe_tf.json"
DETECTOR_KEY = "hpe_tf.detector"
"""A pose model's own face detector: a whole file of the same format, in the metadata. In ONNX it is in base64."""

Output = Literal["angles", "rotation", "face", "detections"]
POSE_OUTPUTS: dict[int, Output] = {3: "angles", 6: "rotation", 7 + 2 * LANDMARK_COUNT: "face"}
"""The meaning of a pose network's one (N, width) output, by width."""
OUTPUT_WIDTHS = {output: width for width, output in POSE_OUTPUTS.items()}

SIX_D = slice(0, 6)
LANDMARKS = slice(6, 6 + 2 * LANDMARK_COUNT)
SCORE = LANDMARKS.stop


class ModelInfo(msgspec.Struct, frozen=True, kw_only=True):
    """A model's contract. Its input is (N, height, width, 3) raw pixels from 0 to 255.

    `output` is one of:
    - "angles": yaw, pitch and roll in degrees, in `convention`.
    - "rotation": the first two columns of the rotation, not yet orthonormal.
    - "face": those six values, then x and y of 68 landmarks in crop coordinates, then the logit of the face score.
    - "detections": a face detector's maps. `crop_margin` and `convention` do not apply.
    """

    input_size: Annotated[int, msgspec.Meta(ge=1, le=MAX_INPUT_SIZE)]
    crop_margin: Annotated[float, msgspec.Meta(gt=0, le=MAX_CROP_MARGIN)]
    output: Output
    convention: Convention = "aflw2000"
    colour: Literal["RGB"] = "RGB"
    trained_on: tuple[str, ...] = ()
    format_version: int = FORMAT_VERSION

    def check_shapes(self, source: Sequence[object], result: Sequence[object]) -> None:
        """Raise unless a pose network's input and output have the shapes described. A free size is not an int."""
        if self.output == "detections":
            return
        width = OUTPUT_WIDTHS[self.output]
        for shape, described in (source, (self.input_size, self.input_size, 3)), (result, (width,)):
            sizes = zip(shape[1:], described, strict=False)
            if len(shape) != 1 + len(described) or any(isinstance(size, int) and size != due for size, due in sizes):
                raise HpeError(f"the network has a shape of {tuple(shape[1:])} where its description says {described}")

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def from_json(cls, text: bytes | str) -> "ModelInfo":
        try:
            return decode_versioned("the model", text, cls, FORMAT_VERSION)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise HpeError(f"the model's description is damaged: {error}") from None
