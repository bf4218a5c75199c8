"""Finds a picture's darkest and brightest values, leaving out hot and dead pixels.

Such pixels are few, form specks or lines but no patches, and have values apart from the picture's.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LARGEST_SHARE = 0.02
_SAMPLED_PIXELS = 20_000
# Gaps in the histogram that set values apart, as shares of the range below them: anywhere, and at the end of
# a bit depth. Past that end, a handful of pixels need no gap, nor do pixels that all have one value.
_WIDE_GAP, _NARROW_GAP = 0.5, 0.02
_HANDFUL, _HANDFUL_SHARE = 16, 1e-3
# Squares of 3 x 3 pixels. A speck of 4 x 4 holds this many.
_MOST_SQUARES = 4
# Among fewer whole numbers, as in a map of X-ray counts, every step looks like a gap.
_FEWEST_LEVELS = 16


def extremes(grey: NDArray[Any], full_scales: Sequence[int]) -> tuple[float, float]:
    """`full_scales` are the values at which the usual bit depths end. They all start at 0."""
    places = np.random.default_rng(0).integers(grey.size, size=_SAMPLED_PIXELS)
    sample = np.sort(grey.take(places) if grey.size > _SAMPLED_PIXELS else grey, axis=None)
    margin = int(_LARGEST_SHARE * len(sample))
    low, high = sample[margin], sample[-1 - margin]
    span = float(high) - float(low)
    if span == 0 or (grey.dtype.kind != "f" and span < _FEWEST_LEVELS):
        return float(grey.min()), float(grey.max())
    return _extreme(grey, low, span, -1, [0]), _extreme(grey, high, span, 1, full_scales)


def _extreme(grey: NDArray[Any], start: Any, span: float, sign: int, ends: Sequence[int]) -> float:
    """The picture's last value from `start` outwards: upwards if `sign` is 1, downwards if it is -1."""
    is_beyond = np.greater if sign > 0 else np.less
    tail = np.sort(np.append(grey[is_beyond(grey, start)], start))[::sign]
    outwards = sign * tail.astype(np.float64)
    gaps = np.diff(outwards) / (span + outwards[:-1] - outwards[0])
    passes_an_end = np.diff(np.searchsorted(ends, outwards)) > 0
    is_handful = np.arange(len(gaps), 0, -1) <= max(_HANDFUL, _HANDFUL_SHARE * grey.size)
    is_no_tail = is_handful | (tail[1:] == tail[-1]) | (gaps > _NARROW_GAP)
    for last in tail[:-1][(gaps > _WIDE_GAP) | (passes_an_end & is_no_tail)]:
        if _count_squares(is_beyond(grey, last)) <= _MOST_SQUARES:
            return float(last)
    return float(tail[-1])


def _count_squares(mask: NDArray[np.bool_]) -> int:
    bars = mask[:-2] & mask[1:-1] & mask[2:]
    return int(np.count_nonzero(bars[:, :-2] & bars[:, 1:-1] & bars[:, 2:]))
