"""The features of a curve. They depend on that curve alone, so a query needs nothing from the archive."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lamella_ingest.batch import FeatureGroup
from lamella_ingest.errors import IngestError

Floats = NDArray[np.float64]

SHAPE_POINTS = 513
"""512 steps, which suits the Fourier transform."""
SHAPE_GROUPS = (
    FeatureGroup("shape", SHAPE_POINTS, shared_scale=True, version="1"),
    # Without this, cooling in 10 s and the same cooling in 100 s would be one point.
    FeatureGroup("x_range", 2, shared_scale=True, version="1"),
)

_CHORD = np.linspace(0, 1, SHAPE_POINTS)
_CELL_EDGES = np.concatenate([[0], (_CHORD[1:] + _CHORD[:-1]) / 2, [1]])


def shape_features(x: ArrayLike, y: ArrayLike) -> Floats:
    """y at evenly spaced places over the curve's own x range, then the ends of that range."""
    return features_of_sorted(*sorted_points(x, y))


def sorted_points(x: ArrayLike, y: ArrayLike, name: str = "The curve") -> tuple[Floats, Floats]:
    """The points that have both values, by ascending x."""
    xs, ys = np.asarray(x, np.float64), np.asarray(y, np.float64)
    if xs.ndim != 1 or xs.shape != ys.shape:
        raise IngestError(f"{name} needs one y for each x, but x has shape {xs.shape} and y {ys.shape}.")
    complete = np.isfinite(xs) & np.isfinite(ys)
    xs, ys = xs[complete], ys[complete]
    if not (xs[1:] > xs[:-1]).all():
        if _retraces(xs):
            raise IngestError(
                f"{name} passes over the same x range more than once, as a loop or a repeated sweep does. "
                "Make each sweep a curve of its own, or use time as x."
            )
        order = np.lexsort((ys, xs))
        xs, ys = xs[order], ys[order]
    if len(xs) < 2 or xs[0] == xs[-1]:
        raise IngestError(f"{name} has values at fewer than two different x. Complete it or remove it.")
    return xs, ys


def _retraces(x: Floats) -> bool:
    """Long runs that overlap. Sorting would interleave them, whereas shuffled points have no long runs."""
    x = x[np.flatnonzero(np.diff(x, prepend=np.nan) != 0)]
    rising = x[1:] > x[:-1]
    turns = np.flatnonzero(rising[1:] != rising[:-1]) + 1
    runs = [run for run in np.split(x, turns + 1) if len(run) >= 5]
    if len(runs) < 2 or sum(map(len, runs)) < 0.9 * len(x):
        return False
    return bool(sum(abs(run[-1] - run[0]) for run in runs) > 1.25 * np.ptp(x))


def features_of_sorted(x: Floats, y: Floats) -> Floats:
    if (x[1:] == x[:-1]).any():
        x, starts, repeats = np.unique(x, return_index=True, return_counts=True)
        y = np.add.reduceat(y, starts) / repeats
    along = (x - x[0]) / (x[-1] - x[0])
    steps = len(x) - 1
    # The tolerance admits an even grid whose x values were rounded for printing.
    even = len(x) <= SHAPE_POINTS and np.abs(along * steps - np.arange(len(x))).max() < 0.1
    shape = _interpolate_even(y) if even else _cell_means(along, y)
    return np.concatenate([shape, x[[0, -1]]])


def _interpolate_even(y: Floats) -> Floats:
    """The chord plus a sine series through the points.

    By Parseval's identity this nearly keeps Euclidean distances between curves on one grid, where straight
    lines between the points would damp fine detail. It also follows a smooth curve closely on a coarse grid.
    """
    rise, steps = y[-1] - y[0], len(y) - 1
    rest = y - y[0] - rise * np.arange(len(y)) / steps
    spectrum = np.fft.rfft(np.concatenate([rest, -rest[-2:0:-1]]))
    fine = np.fft.irfft(spectrum, 2 * (SHAPE_POINTS - 1))[:SHAPE_POINTS] * (SHAPE_POINTS - 1) / steps
    return np.asarray(y[0] + rise * _CHORD + fine)


def _cell_means(along: Floats, y: Floats) -> Floats:
    """The exact mean of the polyline around each place, so that a narrow peak keeps its area."""
    knots = np.union1d(along, _CELL_EDGES)
    heights = np.interp(knots, along, y)
    areas = np.diff(knots) * (heights[1:] + heights[:-1]) / 2
    return np.asarray(np.add.reduceat(areas, np.searchsorted(knots, _CELL_EDGES[:-1])) / np.diff(_CELL_EDGES))
