"""Head pose estimation for edge devices."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hpe_tf.errors import HpeError

if TYPE_CHECKING:
    from hpe_tf.runtime.drawing import draw_poses
    from hpe_tf.runtime.estimator import Estimator
    from hpe_tf.runtime.poses import Poses
    from hpe_tf.runtime.tracker import Tracker
    from hpe_tf.runtime.video import Video

__all__ = ["Estimator", "HpeError", "Poses", "Tracker", "Video", "draw_poses"]

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime reports its use to its makers

# Imported on first use, so that `hpe --help` loads neither NumPy nor OpenCV.
_MODULES = {"Estimator": "estimator", "Poses": "poses", "Tracker": "tracker", "Video": "video", "draw_poses": "drawing"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"hpe_tf.runtime.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
