import os
import tempfile

# Set before any test imports hpe_tf, and passed on to the commands that tests start.
_cache = tempfile.TemporaryDirectory(prefix="hpe-tests-")
os.environ["HPE_CACHE"] = _cache.name
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
