"""Fitting the detector and a pose model to one camera, from its unlabelled footage."""

import hpe_tf.training  # noqa: F401 (it quietens TensorFlow, which must not have been imported yet)
