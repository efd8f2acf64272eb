"""Rendered heads with exact labels.

Meshes live in the model frame: decimetres, x to image right, y up and z towards the viewer, with the origin just behind
the bridge of the nose. Colours are linear RGB. Only `view` converts to the camera frame of `hpe_tf.geometry`.

To read the numbers that place things: the eyes are at x = ±0.3, y = 0.12; the nose tip at y = -0.22, z = 0.9; the
mouth at y = -0.53; the chin at y = -0.95; the ears at x = ±0.75, z = -0.25; the crown at y = 1.2; the back of the skull
at z = -1.1.
"""
