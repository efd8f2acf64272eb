import os
import subprocess
import sys
import tempfile

import pytest

# Set before any test imports hpe_tf, and passed on to the commands that tests start.
_cache = tempfile.TemporaryDirectory(prefix="hpe-tests-")
os.environ["HPE_CACHE"] = _cache.name
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def opengl():
    """Skip a test that renders on a machine that cannot. In CI it fails instead."""
    probe = [sys.executable, "-c", "import moderngl; moderngl.create_standalone_context(backend='egl')"]
    if "CI" not in os.environ and subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("no OpenGL through EGL")
