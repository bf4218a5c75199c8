"""A curve's shape: y at evenly spaced places over its own range."""

from __future__ import annotations

import numpy as np

from lamella_ingest.batch import FeatureGroup
from lamella_ingest.curves.curve import Curve, Floats, ascending, progress_along
from lamella_ingest.curves.sampling import merge_repeats

SHAPE_POINTS = 513
"""512 steps, which suits the Fourier transform."""
SHAPE_GROUPS = (
    FeatureGroup("shape", SHAPE_POINTS, shared_scale=True, version="1"),
    # Without this, cooling in 10 s and the same cooling in 100 s would be one point.
    FeatureGroup("x_range", 2, shared_scale=True, version="1"),
)

_CHORD = np.linspace(0, 1, SHAPE_POINTS)
_CELL_EDGES = np.concatenate([[0], (_CHORD[1:] + _CHORD[:-1]) / 2, [1]])


def shape_features(curve: Curve) -> Floats:
    """The features of format 1, whose metrics still need them: the shape, then the ends of the range."""
    return np.concatenate([own_shape(curve), [curve.x.min(), curve.x.max()]])


def own_shape(curve: Curve, as_loop: bool = False) -> Floats:
    if as_loop:
        return even_shape(progress_along(curve.x), curve.y)
    curve = ascending(curve)
    return even_shape(curve.x, curve.y)


def even_shape(x: Floats, y: Floats) -> Floats:
    """x ascends."""
    x, y = merge_repeats(x, y)
    along = (x - x[0]) / (x[-1] - x[0])
    steps = len(x) - 1
    # The tolerance admits an even grid whose x values were rounded for printing.
    even = len(x) <= SHAPE_POINTS and np.abs(along * steps - np.arange(len(x))).max() < 0.1
    return _interpolate_even(y) if even else _cell_means(along, y)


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
