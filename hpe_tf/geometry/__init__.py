"""Rotations, angle conventions, boxes and crops.

The camera frame has x right, y down and z forward. A rotation maps head to camera, and the identity faces the camera,
upright. Pixel coordinates are continuous: the top left pixel covers [0, 1) × [0, 1).
"""
