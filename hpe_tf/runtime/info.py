"""What a model file says about itself. It is stored as JSON under the name `METADATA_KEY` in every format."""

from typing import Literal

import msgspec

from hpe_tf.errors import HpeError, refuse_newer
from hpe_tf.geometry.euler import Convention
from hpe_tf.geometry.landmarks import LANDMARK_COUNT

FORMAT_VERSION = 1
METADATA_KEY = "hpe_tf.json"
DETECTOR_KEY = "hpe_tf.detector"
"""A pose model's own face detector: a whole file of the same format, in the metadata. In ONNX it is in base64."""

Output = Literal["angles", "rotation", "face", "detections"]
POSE_OUTPUTS: dict[int, Output] = {3: "angles", 6: "rotation", 7 + 2 * LANDMARK_COUNT: "face"}
"""The meaning of a pose network's one (N, width) output, by width."""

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

    input_size: int
    crop_margin: float
    output: Output
    convention: Convention = "aflw2000"
    colour: Literal["RGB"] = "RGB"
    trained_on: tuple[str, ...] = ()
    format_version: int = FORMAT_VERSION

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)

    @classmethod
    def from_json(cls, text: bytes | str) -> "ModelInfo":
        try:
            refuse_newer("the model", msgspec.json.decode(text, type=_Version).format_version, FORMAT_VERSION)
            return msgspec.json.decode(text, type=cls)
        except msgspec.DecodeError as error:
            raise HpeError(f"the model's description is damaged: {error}") from None


class _Version(msgspec.Struct):
    format_version: int
