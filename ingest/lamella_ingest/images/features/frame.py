"""The frame that features see: the image at a common scale, and the same with its contrast evened out."""

from __future__ import annotations

import numpy as np

from lamella_ingest.images.features.filters import Plane, blur
from lamella_ingest.images.tones import Colours, resized

# The coarsest octave needs a few pixels. A narrower frame is continued by mirror images.
SHORTEST_SIDE = 32
# A larger frame is cut to its centre, which bounds the time for one image.
LONGEST_SIDE = 2048

SHADING_SIGMA = 12
CONTRAST_SIGMA = 6
# Smooth areas are amplified only so far, or their noise would count as much as real structure.
CONTRAST_FLOOR = 0.1
# Variation below this share of the grey range is rounding error: 1/15 of a step of a 16-bit file.
FAINTEST = 1e-6


def resample(pixels: Colours, zoom: float) -> Plane:
    """A grey or colour picture magnified by `zoom`, with anti-aliasing."""
    rows, columns = pixels.shape[:2]
    height, width = (min(side, LONGEST_SIDE / zoom) for side in (rows, columns))
    box = ((columns - width) / 2, (rows - height) / 2, (columns + width) / 2, (rows + height) / 2)
    size = (max(1, round(width * zoom)), max(1, round(height * zoom)))
    frame = resized(pixels, size, box)
    padding = [(0, max(0, SHORTEST_SIDE - side)) for side in frame.shape[:2]]
    return np.pad(frame, padding + [(0, 0)] * (frame.ndim - 2), "symmetric")


def even_contrast(frame: Plane) -> Plane:
    """Local detail over local contrast. Shading, brightness, gain and most of gamma drop out."""
    centred = frame - np.float32(frame.mean(dtype=np.float64))
    detail = centred - blur(centred, SHADING_SIGMA)
    variance = blur(detail * detail, CONTRAST_SIGMA)
    if variance.mean() < FAINTEST**2:
        return np.zeros_like(frame)
    evened: Plane = detail / np.sqrt(variance + CONTRAST_FLOOR * variance.mean())
    return evened
