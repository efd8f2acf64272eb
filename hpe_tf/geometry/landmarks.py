"""The usual 68 facial landmarks (Multi-PIE, 300W), at their true 3D places even when hidden, as in AFLW2000."""

import numpy as np

LANDMARK_COUNT = 68

# fmt: off
MIRRORED = np.array([
    *range(16, -1, -1),                              # jaw
    *range(26, 16, -1),                              # brows
    27, 28, 29, 30, 35, 34, 33, 32, 31,              # nose
    45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40,  # eyes
    *range(54, 47, -1), *range(59, 54, -1),          # outer lips
    *range(64, 59, -1), 67, 66, 65,                  # inner lips
])
"""For each landmark, the one that takes its place when the image is flipped left to right."""
# fmt: on
