"""The range that int8 is to cover for each of a network's activations."""

from collections.abc import Iterable

import numpy as np

PERCENTILE = 95
"""Of the images' extreme activations. Clipping a few values in the other images buys finer steps for all."""


def activation_ranges(runs: Iterable[Iterable[np.ndarray]]) -> np.ndarray:
    """From T activations for each image to their (T, 2) float32 lows and highs."""
    extremes = [[(-values.min(), values.max()) for values in activations] for activations in runs]
    return (np.percentile(extremes, PERCENTILE, axis=0) * [-1, 1]).astype(np.float32)
