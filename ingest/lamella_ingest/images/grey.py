"""Brings samples of any type to grey values from 0 to 1, so that copies at other bit depths agree."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lamella_ingest.errors import IngestError

_LUMA = (0.299, 0.587, 0.114)
# Files rarely say how many of their bits are in use, so the brightest value has to tell.
_FULL_SCALES = (1, 2**8 - 1, 2**12 - 1, 2**16 - 1, 2**32 - 1)
_DIMMEST_PEAK = 1 / 32


def to_grey(samples: NDArray[Any]) -> NDArray[Any]:
    """One finite value a pixel, in the file's own units."""
    if samples.dtype.kind not in "buif":
        raise IngestError("its samples are not real numbers; export the modulus as TIFF")
    if samples.ndim == 3 and samples.dtype == np.uint8:
        return np.asarray(Image.fromarray(np.ascontiguousarray(samples)).convert("L"))
    if samples.ndim == 3:
        # As offsets from green, so that a grey pixel keeps its value exactly.
        red, green, blue = np.moveaxis(samples.astype(np.float32), -1, 0)
        with np.errstate(invalid="ignore"):
            samples = green + _LUMA[0] * (red - green) + _LUMA[2] * (blue - green)
    if samples.dtype.kind == "f" and not (finite := np.isfinite(samples)).all():
        if not finite.any():
            raise IngestError("it holds no finite value; export it again")
        samples = np.where(finite, samples, np.median(samples[finite]))
    return samples


def value_range(grey: NDArray[Any]) -> tuple[float, float]:
    """Black and white: the smallest usual bit depth that fits, or else the values' own extremes."""
    if grey.dtype == np.uint8:
        return 0, 255
    low, high = float(grey.min()), float(grey.max())
    for full in _FULL_SCALES:
        if low >= 0 and full * _DIMMEST_PEAK <= high <= full:
            return 0, full
    return (low, high) if high > low else (low, low + max(1, abs(low)))


def rescale(grey: NDArray[Any], black: float, white: float) -> NDArray[np.float32]:
    exact_in_float32 = grey.itemsize <= 2
    scaled = np.subtract(grey, black, dtype=np.float32 if exact_in_float32 else np.float64)
    scaled /= white - black
    return np.asarray(np.clip(scaled, 0, 1, out=scaled), np.float32)
