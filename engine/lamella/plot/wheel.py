"""The LAMINAR paper's colour wheel for 2 x 2 metric tensors."""

from typing import Any

import numpy as np
from matplotlib.colors import hsv_to_rgb
from numpy.typing import NDArray

from lamella.arrays import Floats


def wheel_colours(angle: Floats, saturation: Floats) -> Floats:
    """RGB for an axis at `angle` radians: red when horizontal, blue when vertical, white at no saturation."""
    hue = np.interp(np.mod(angle, np.pi), [0, np.pi / 2, np.pi], [0, 2 / 3, 1])
    return np.asarray(hsv_to_rgb(np.stack([hue, saturation, np.ones_like(hue)], axis=-1)))


def tensor_colours(tensors: NDArray[Any]) -> Floats:
    """Hue from the direction of each tensor's major axis, saturation from 1 - minor / major."""
    values, vectors = np.linalg.eigh(np.asarray(tensors, np.float64))
    angle = np.arctan2(vectors[:, 1, 1], vectors[:, 0, 1])
    return wheel_colours(angle, 1 - np.sqrt(np.clip(values[:, 0] / values[:, 1], 0, 1)))
