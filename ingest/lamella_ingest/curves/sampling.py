"""The places along x at which a collection's curves are compared."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from lamella_ingest.curves.curve import Floats

_SLACK = 0.05
"""Of a step. It admits the end points of a curve whose x was rounded for printing."""


@dataclass(frozen=True)
class Sampling:
    """`cells` places, `step` apart. If `logarithmic`, all of it is in log10(x)."""

    start: float
    step: float
    cells: int
    logarithmic: bool = False

    @property
    def places(self) -> Floats:
        return self.start + self.step * np.arange(self.cells)

    def scaled(self, x: Floats) -> Floats:
        return np.log10(np.maximum(x, np.finfo(float).tiny)) if self.logarithmic else x

    def reach(self, low: float, high: float) -> tuple[int, int]:
        """The first cell from `low` on and the one after the last up to `high`, counting on past the ends."""
        first, last = np.clip((self.scaled(np.array([low, high])) - self.start) / self.step, -1e15, 1e15)
        return math.ceil(first - _SLACK), math.floor(last + _SLACK) + 1

    def within(self, low: float, high: float) -> slice:
        first, stop = (min(max(cell, 0), self.cells) for cell in self.reach(low, high))
        return slice(first, max(first, stop))


def merge_repeats(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The mean y for each of the ascending x."""
    if (x[1:] > x[:-1]).all():
        return x, y
    x, starts, repeats = np.unique(x, return_index=True, return_counts=True)
    return x, np.add.reduceat(y, starts) / repeats


def resample(x: Floats, y: Floats, places: Floats, step: float) -> Floats:
    """Interpolates a coarser curve. Averages a finer one around each place, so that a peak keeps its area."""
    x, y = merge_repeats(x, y)
    values = np.interp(places, x, y)
    if len(places) == 0:
        return values
    edges = np.clip(np.append(places - step / 2, places[-1] + step / 2), x[0], x[-1])
    before = np.clip(np.searchsorted(x, edges, "right") - 1, 0, len(x) - 2)
    # Without its level, the running area keeps its precision.
    rest = y - y[0]
    areas = np.concatenate([[0], np.cumsum(np.diff(x) * (rest[1:] + rest[:-1]) / 2)])
    running = areas[before] + (edges - x[before]) * (rest[before] + np.interp(edges, x, rest)) / 2
    widths = np.diff(edges)
    finer = (np.diff(x)[before[:-1]] < 0.9 * step) & (widths > 0.99 * step)
    values[finer] = y[0] + np.diff(running)[finer] / widths[finer]
    return values
