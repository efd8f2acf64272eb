import cv2
import numpy as np
import onnx
import pytest
from scipy.io import savemat

from hpe_tf.runtime.info import METADATA_KEY, ModelInfo


@pytest.fixture(scope="session")
def colour_model(tmp_path_factory):
    """A pose model whose yaw, pitch and roll are the crop's mean red, green and blue, less 128."""
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        colours (uint8[N, 8, 8, 3] image) => (float[N, 3] output) <float middle = {128}> {
            pixels = Cast<to = 1>(image)
            mean = ReduceMean<axes = [1, 2], keepdims = 0>(pixels)
            output = Sub(mean, middle)
        }""")
    onnx.helper.set_model_props(
        model, {METADATA_KEY: ModelInfo(input_size=8, crop_margin=1, output="angles").to_json()}
    )
    path = tmp_path_factory.mktemp("model") / "colours.onnx"
    onnx.save(model, path)
    return path


@pytest.fixture
def aflw2000(tmp_path):
    """Five faces in the AFLW2000 layout, painted so that the colour model makes known errors."""
    labels_and_errors = {
        2: ((10, 5, -5), (3, 0, 0)),
        4: ((-45, 0, 20), (-1, 6, 0)),
        6: ((0, 120, 0), (0, 0, 0)),  # beyond ±99°
        7: ((70, -10, 0), (0, 0, -12)),
        9: ((20, 0, 0), (4, 0, 0)),
    }
    corners = np.linspace([20, 24, 0], [44, 48, 0], 68).T
    for number, ((yaw, pitch, roll), error) in labels_and_errors.items():
        image = np.zeros((64, 64, 3), np.uint8)
        image[20:52, 16:48] = np.add((yaw, pitch, roll), error)[::-1] + 128
        # Lossless, whatever the name says.
        (tmp_path / f"image{number:05}.jpg").write_bytes(cv2.imencode(".png", image)[1].tobytes())
        pose = np.radians([[pitch, yaw, roll, 0, 0, 0, 0]])
        savemat(tmp_path / f"image{number:05}.mat", {"Pose_Para": pose, "pt3d_68": corners})
    return tmp_path
