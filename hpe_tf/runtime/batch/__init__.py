"""Predicting on files: what `hpe predict` adds to `Estimator` and `Tracker`."""
