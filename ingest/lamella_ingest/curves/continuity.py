"""Whether rows of numbers go on from others, as the points of one curve do."""

from __future__ import annotations

import numpy as np

from lamella_ingest.curves.curve import Floats

_MOST_STRAYS = 3
_FAR = 10
"""Steps."""


def as_number(cell: str) -> float:
    """Roughly, for judging order alone. NaN for anything else."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan


def jump(before: Floats, after: Floats) -> int:
    """Between two stretches of x: 1 if it leaps on, -1 if it leaps back, 0 if it steps or nothing shows."""
    steps = np.abs(np.diff(max(before, after, key=len)))
    gap = after[0] - before[-1]
    if not steps.any() or not abs(gap) > _FAR * steps.max():
        return 0
    return 1 if gap * (before[-1] - before[0]) >= 0 else -1


def strays(x: Floats, y: Floats) -> tuple[int, int]:
    """How many first and last rows are a count, a range or an end mark, beside a scan with even steps."""
    core = slice(_MOST_STRAYS, -_MOST_STRAYS)
    steps = np.diff(x[core])
    if len(steps) < 16 or not (steps * steps[0] > 0).all() or np.abs(steps).max() > 3 * np.abs(steps).min():
        return 0, 0
    step, (low, high) = steps.mean(), np.quantile(y[core], [0, 1])

    def is_stray(at: int, inwards: int) -> bool:
        ahead = (x[at + inwards] - x[at]) * inwards / step
        is_outside = abs(x[at] - x[core].mean()) > np.ptp(x[core]) / 2 + _FAR * abs(step)
        is_wild = abs(2 * y[at] - low - high) > 7 * (high - low) > 0
        counts = inwards > 0 and len(x) - _MOST_STRAYS <= x[at] < len(x) and not 0 < ahead < _FAR
        return bool(counts or (ahead <= 0 and (is_outside or is_wild)))

    first = max((at + 1 for at in range(_MOST_STRAYS) if is_stray(at, 1)), default=0)
    return first, max((at for at in range(1, _MOST_STRAYS + 1) if is_stray(-at, -1)), default=0)
