"""How many cores to use."""

import cv2


def core_count() -> int:
    """Count the cores that this process may use. On Linux, OpenCV respects CPU affinity and a container's quota."""
    return cv2.getNumberOfCPUs()
