"""Where the cells lie. Lengths are in pixels of the zoomed picture, and cell i is centred on pixel 16 i."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

STRIDE = 16
CORE = 0.7


def zoomed(side: int, zoom: float) -> int:
    return max(1, int(side * zoom))


def cell_count(side: int, zoom: float) -> int:
    return -(-zoomed(side, zoom) // STRIDE)


def core(side: float) -> float:
    """The part of a box's side that is pooled. The cells at its rim see mostly what is around it."""
    return max(CORE * side, STRIDE / 2)


def shares(count: int, centres: ArrayLike, side: float) -> NDArray[np.float32]:
    """For a box at each centre, a row: each cell's share in the mean of the linearly interpolated cells."""
    offsets = np.asarray(centres)[..., None] / STRIDE - np.arange(count)
    low, high = (np.clip(offsets + sign * core(side) / (2 * STRIDE), -1, 1) for sign in (-1, 1))
    areas = high * (1 - np.abs(high) / 2) - low * (1 - np.abs(low) / 2)
    return np.asarray(areas / areas.sum(axis=-1, keepdims=True), np.float32)


def box_shares(
    box: tuple[int, int, int, int], shape: Sequence[int], zoom: float
) -> list[NDArray[np.float32]]:
    """The `shares` of a box down the picture, and across it.

    The box (x, y, width, height) and the picture's shape (rows, columns) are in the file's pixels.
    """
    x, y, width, height = box
    axes = ((y, height, shape[0]), (x, width, shape[1]))
    return [
        shares(cell_count(whole, zoom), (start + side / 2) * zoom, side * zoom) for start, side, whole in axes
    ]


def support(weights: NDArray[np.float32]) -> slice:
    first, last = np.flatnonzero(weights)[[0, -1]].tolist()
    return slice(first, last + 1)
