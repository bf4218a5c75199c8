"""The transforms of a single value: standardising, rounding, and compressing the tails.

These take arrays in NumPy and single numbers in Numba, so that both compute the same.
"""

from typing import Any

import numpy as np


def scale(values: Any, centre: Any, gain: Any, farthest: float) -> Any:
    """(x - centre) gain, within `farthest`. A missing value is at the centre: `fmax` and `fmin` skip NaN."""
    scaled = (values - centre) * gain
    return np.minimum(np.fmax(scaled, 0.0), farthest) + np.maximum(np.fmin(scaled, 0.0), -farthest)


def snap(scaled: Any, grid: float) -> Any:
    """Round away the last digits, which depend on a column's unit and which training would amplify."""
    # Before NumPy 2.4 these casts turn an array of one number into a scalar. The sum restores its shape.
    return np.float64(np.float32(np.rint(scaled * grid) / grid)) + 0.0 * scaled


def bend(scaled: Any, median: Any, knee: Any, stretch: Any) -> Any:
    """Linear about the median and logarithmic in the tails."""
    return stretch * np.arcsinh((scaled - median) / knee)
