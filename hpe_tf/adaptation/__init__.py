"""Fitting the detector and a pose model to one camera, from its unlabelled footage."""
