"""The frame that features see: the image at a common scale, with its grey levels replaced by ranks."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Plane = NDArray[np.float32]

COMMON_AREA = 256 * 256
# A larger frame is cut to its centre, which bounds the time for one image.
LONGEST_SIDE = 2048
GREY_BINS = 1024


def common_area_zoom(shape: tuple[int, ...]) -> float:
    """The zoom that gives every image the same area, so that a resized copy gives the same frame."""
    return math.sqrt(COMMON_AREA / math.prod(shape))


def resample(pixels: Plane, zoom: float) -> Plane:
    rows, columns = pixels.shape
    height, width = (min(side, LONGEST_SIDE / zoom) for side in (rows, columns))
    box = ((columns - width) / 2, (rows - height) / 2, (columns + width) / 2, (rows + height) / 2)
    size = (max(2, round(width * zoom)), max(2, round(height * zoom)))
    return np.array(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC, box), dtype=np.float32)


def equalise(plane: Plane) -> Plane:
    """Each pixel's rank from 0 to 1, which brightness, contrast, gamma and bit depth leave unchanged."""
    low, high = plane.min(), plane.max()
    bins = ((plane - low) * ((GREY_BINS - 1) / max(high - low, 1e-6))).astype(np.intp)
    counts = np.bincount(bins.ravel())
    ranks: Plane = ((np.cumsum(counts) - counts / 2) / plane.size).astype(np.float32)[bins]
    return ranks
