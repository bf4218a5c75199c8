"""Size, spacing and shape of the bright and the dark patches in a plane.

No single threshold suits every image, so the connected patches at several are pooled. Unlike a segmentation
into particles, this exists for every image and changes little when the image does.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lamella_ingest.images.features.filters import TINY, Plane, Values, kernel

THRESHOLDS = (0.25, 0.7, 1.15, 1.6)
"""In standard deviations from the local mean."""
SMALLEST_AREA = 3
CLASS_AREAS = 6.0 * 3.0 ** np.arange(6)
# A size class with hardly any patches takes the shape of a common patch, rather than that of one stray.
PRIOR_COVER, PRIOR_ELONGATION = 1e-3, 0.8


class Blobs(NamedTuple):
    """The first row is for bright patches, the second for dark. Columns are size classes, smallest first."""

    cover: Values
    """Root share of the area."""
    spacing: Values
    """Log of the side of the square that holds one patch on average; one value a row."""
    elongation: Values
    """Log of length over width."""


def measure_blobs(plane: Plane) -> Blobs:
    standard = plane / (plane.std() + TINY)
    return Blobs(*(np.array(part) for part in zip(_pool(standard), _pool(-standard), strict=True)))


def _pool(plane: Plane) -> tuple[Values, float, Values]:
    sums = np.concatenate([patch_sums(plane > threshold) for threshold in THRESHOLDS])
    area = sums[:, 0]
    x, y, xx, yy, xy = sums[:, 1:].T / area
    # A pixel is a square, whose own variance is 1/12.
    xx, yy, xy = xx - x * x + 1 / 12, yy - y * y + 1 / 12, xy - x * y
    along = (xx + yy) / 2 + np.hypot((xx - yy) / 2, xy)
    elongation = np.log(along / (xx + yy - along)) / 2

    seen = plane.size * len(THRESHOLDS)
    classes = np.arange(len(CLASS_AREAS))
    position = np.interp(np.log(area), np.log(CLASS_AREAS), classes)
    shares = np.maximum(1 - np.abs(position - classes[:, None]), 0) * (area / seen)
    cover = shares.sum(axis=1)
    return (
        np.sqrt(cover),
        math.log(seen / max(len(area), 1)) / 2,
        ((shares * elongation).sum(axis=1) + PRIOR_COVER * PRIOR_ELONGATION) / (cover + PRIOR_COVER),
    )


def patch_sums(mask: NDArray[np.bool_]) -> Values:
    """For each 4-connected patch of at least `SMALLEST_AREA` pixels: the sums of 1, x, y, xx, yy and xy."""
    # With a clear column at each side, the row-wise changes of the mask are the starts and ends of its runs.
    clear = np.zeros((len(mask), 1), bool)
    padded = np.hstack([clear, mask, clear]).ravel()
    changes = np.flatnonzero(padded[1:] != padded[:-1])
    runs = len(changes) // 2
    sums = np.zeros((runs, 6))
    _join_runs(changes.reshape(runs, 2), mask.shape[1] + 2, np.arange(runs), sums)
    large: Values = sums[sums[:, 0] >= SMALLEST_AREA]
    return large


@kernel
def _join_runs(runs: NDArray[np.intp], stride: int, parents: NDArray[np.intp], sums: Values) -> None:
    """Union-find over runs that touch from row to row. Each patch's sums land in the row of its root."""
    above = 0
    for run in range(len(runs)):
        start, end = runs[run, 0] - stride, runs[run, 1] - stride
        while runs[above, 1] <= start:
            above += 1
        other = above
        while runs[other, 0] < end:
            parents[_root(parents, run)] = _root(parents, other)
            other += 1
    for run in range(len(runs)):
        length = float(runs[run, 1] - runs[run, 0])
        y = runs[run, 0] // stride
        x = runs[run, 0] - y * stride + (length - 1) / 2
        means = (1.0, x, float(y), x * x + (length * length - 1) / 12, float(y * y), x * y)
        root = _root(parents, run)
        for index, mean in enumerate(means):
            sums[root, index] += length * mean


@kernel
def _root(parents: NDArray[np.intp], run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run
