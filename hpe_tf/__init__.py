"""Head pose estimation for edge devices."""
