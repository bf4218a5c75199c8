"""Lists of peaks, such as a mass spectrum or a powder card, as opposed to measured points."""

from __future__ import annotations

import numpy as np

from lamella_ingest.curves.curve import Curve, Floats
from lamella_ingest.curves.labels import Label
from lamella_ingest.curves.sampling import Sampling

_WIDTH = 1.1
"""The standard deviation of a drawn peak, in steps of the sampling: that of a narrow measured one."""
_REACH = 12
"""Half steps to either side."""
_SHORTEST_SCAN = 24


def listed(label: Label) -> Label:
    """The y of a file that says it lists peaks. The name keeps that fact with the stored curve."""
    return label._replace(name=f"peak {label.name or 'height'}")


def is_peak_list(curve: Curve) -> bool:
    """A scan has even steps and a y that goes on from point to point. A list has neither. x ascends."""
    steps = np.diff(curve.x)
    steps = steps[steps > 0]
    if curve.y_label.says(r"^peak (?!sum|fit|\d)") or curve.x_label.says(r"^peak|centroid"):
        return True
    if curve.y.min() < 0 or not len(steps):
        return False
    if curve.x_label.says(r"m/z|\bmz\b") and np.median(steps) > 0.9:
        return True
    if len(steps) + 1 < _SHORTEST_SCAN:
        return bool(len(steps) < 2 or steps.max() > 1.5 * steps.min())
    if np.mean((steps[1:] > 2.4 * steps[:-1]) | (steps[:-1] > 2.4 * steps[1:])) < 0.2:
        return False
    roots = np.sqrt(curve.y)
    return bool(np.abs(np.diff(roots)).mean() > 0.6 * np.abs(roots - roots.mean()).mean())


def drawn(curve: Curve, sampling: Sampling, *, ends_with_list: bool) -> tuple[Floats, Floats]:
    """The spectrum that has these peaks and no others, at half steps of the sampling."""
    half = sampling.step / 2
    places = (curve.x - sampling.start) / half
    count = 2 * sampling.cells - 1
    inside = (places > -_REACH) & (places < count + _REACH)
    if not inside.any():
        return curve.x[[0, -1]], np.zeros(2)
    near = np.rint(places[inside]).astype(int)[:, None] + np.arange(-_REACH, _REACH + 1)
    heights = curve.y[inside, None] * np.exp(-0.5 * ((near - places[inside, None]) / (2 * _WIDTH)) ** 2)
    shown = (near >= 0) & (near < count)
    y = np.bincount(near[shown], heights[shown], count).astype(np.float64)
    stop = max(near.max() + _REACH, 2) if ends_with_list else count
    return (sampling.start + half * np.arange(count))[:stop], y[:stop]


def as_sticks(curve: Curve) -> tuple[Floats, Floats]:
    """A line that runs along zero, and up and down at each peak."""
    return np.repeat(curve.x, 3), (curve.y[:, None] * [0, 1, 0]).ravel()
