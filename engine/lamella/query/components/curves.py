"""Components that compare curves: as a whole, by a statistic, or by a critical point."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lamella.arrays import Floats
from lamella.query.components.base import Component, Rows
from lamella.query.components.items import Items

SHAPE = "shape"
"""The feature group that holds y at even steps over the curve's own x range."""
_MODE_BINS = 32
_COARSE_POINTS = 128
_WARP_SHARE = 0.15


def coarse(items: Items) -> Floats:
    """The shape as the means of 128 equal stretches."""
    shape = items.group(SHAPE)
    cells = (shape[:, 1:] + shape[:, :-1]) / 2
    return np.asarray(
        cells.reshape(len(cells), _COARSE_POINTS, cells.shape[1] // _COARSE_POINTS).mean(axis=2)
    )


class Euclidean(Component):
    norm = 2

    def describe(self, items: Items) -> Rows:
        return np.ascontiguousarray(items.group(SHAPE))


class Manhattan(Euclidean):
    norm = 1


class Slope(Component):
    """The Euclidean distance between the curves' slopes."""

    norm = 2

    def describe(self, items: Items) -> Rows:
        points = coarse(items)
        return np.asarray(points[:, 2:] - points[:, :-2])


class Warping(Component):
    """Dynamic time warping: the root of the least summed squares, with shifts up to 15% of the length."""

    costly = True

    def describe(self, items: Items) -> Rows:
        return coarse(items)

    def between(self, sources: Rows, targets: Rows) -> Floats:
        from lamella.query.components.warping import warped_distances

        return warped_distances(sources, targets, int(_WARP_SHARE * sources.shape[1]))

    @property
    def triangular(self) -> bool:
        return False


class SlopeWarping(Warping):
    describe = Slope.describe


def _even(x: Floats, y: Floats) -> Floats:
    """y at even steps, so that a densely sampled stretch counts for no more than its length."""
    return np.asarray(np.interp(np.linspace(x[0], x[-1], len(x)), x, y))


def _mode(x: Floats, y: Floats) -> float:
    """The mean of the values in the fullest of 32 bins."""
    values = _even(x, y)
    bins = (
        ((values - values.min()) / (np.ptp(values) or 1.0) * _MODE_BINS).astype(int).clip(0, _MODE_BINS - 1)
    )
    return float(values[bins == np.bincount(bins).argmax()].mean())


def _leidenfrost(x: Floats, y: Floats) -> int | None:
    """Where film boiling ends: the slowest cooling between the start's own maximum and the fastest cooling.

    A curve that mostly falls from its start is temperature against time. Any other is a cooling rate or a
    heat transfer coefficient against temperature, whose hot end comes first in time.
    """
    span = np.ptp(y)
    over_time = y[0] >= y.max() - 0.05 * span and y[-1] <= y.min() + 0.05 * span
    reach = max(1, len(x) // 100)  # Differences over a stretch, which noise cannot turn into a dip.
    ahead, behind = (np.clip(np.arange(len(x)) + step, 0, len(x) - 1) for step in (reach, -reach))
    widths = x[ahead] - x[behind]
    rate = (y[behind] - y[ahead]) / np.where(widths > 0, widths, np.inf) if over_time else y[::-1]
    before_peak = rate[: rate.argmax() + 1]
    # Cooling takes a moment to set in, so the first low values are not the dip.
    falling = np.flatnonzero(np.maximum.accumulate(before_peak) - before_peak > 0.01 * np.ptp(rate))
    if not len(falling):
        return None
    dip = int(falling[0] + before_peak[falling[0] :].argmin())
    return dip if over_time else len(x) - 1 - dip


def _point(x: Floats, y: Floats, index: int | np.intp | None) -> tuple[float, float]:
    return (np.nan, np.nan) if index is None else (x[index], y[index])


STATISTICS: dict[str, Callable[[Floats, Floats], tuple[float, ...]]] = {
    "mean": lambda x, y: (_even(x, y).mean(),),
    "median": lambda x, y: (float(np.median(_even(x, y))),),
    "mode": lambda x, y: (_mode(x, y),),
    "minimum": lambda x, y: (y.min(),),
    "maximum": lambda x, y: (y.max(),),
}
POINTS: dict[str, Callable[[Floats, Floats], tuple[float, ...]]] = {
    "peak": lambda x, y: _point(x, y, y.argmax()),
    "trough": lambda x, y: _point(x, y, y.argmin()),
    "leidenfrost": lambda x, y: _point(x, y, _leidenfrost(x, y)),
}
SUMMARIES = STATISTICS | POINTS


@dataclass(frozen=True, eq=False)
class Summary(Component):
    """The distance between the curves' statistics, or between their critical points in the (x, y) plane."""

    summary: str
    gain: Floats
    """Takes the units out of x and y."""

    norm = 2

    def describe(self, items: Items) -> Rows:
        values = [SUMMARIES[self.summary](x, y) for x, y in items.curves]
        return np.asarray(np.reshape(values, (-1, len(self.gain))) * self.gain)


WHOLE_CURVE = {
    "euclidean": Euclidean,
    "manhattan": Manhattan,
    "slope": Slope,
    "dtw": Warping,
    "slope_dtw": SlopeWarping,
}
