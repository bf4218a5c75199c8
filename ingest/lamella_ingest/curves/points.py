"""What the layouts of curves share: their result, and the choice of x and y."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lamella_ingest.batch import Attributes
from lamella_ingest.curves.shape import Floats, sorted_points
from lamella_ingest.tables.grid import Grid
from lamella_ingest.tables.items import as_floats
from lamella_ingest.tables.values import ValueReader
from lamella_ingest.tables.wording import count, quote

Curve = tuple[Floats, Floats]

_AXIS_NAME = re.compile(
    r"(x|(?-i:t)|time|zeit|seconds|wave ?length|wave ?number|lambda|raman ?shift|freq|frequency"
    r"|(2|two)?[- ]?(theta|θ)|angle|strain|channel)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class CurveSet:
    attributes: Attributes
    curves: list[Curve]
    numbered: bool = False


def is_axis_name(name: str) -> bool:
    return _AXIS_NAME.match(name.replace("_", " ")) is not None


def read_numbers(values: ValueReader, index: int) -> Floats:
    return as_floats(values.read_as(index, "numeric", "as a point of a curve must be"))


def is_monotone(values: Floats) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool((steps > 0).all() or (steps < 0).all())


def named_axes(grid: Grid, columns: Sequence[int]) -> tuple[int, int] | None:
    """The columns that are called x and y."""
    x, y = grid.lookup("x"), grid.lookup("y")
    return (x, y) if x is not None and y is not None and x in columns and y in columns else None


def order_axes(
    grid: Grid, pair: dict[int, Floats], sample: NDArray[np.intp] | slice = slice(None)
) -> tuple[int, int]:
    """Of two columns x is the first, unless their names or the rows in `sample`, one curve, say otherwise."""
    first, second = pair
    if named := named_axes(grid, (first, second)):
        return named
    by_name = [is_axis_name(grid.names[index]) for index in pair]
    by_order = [is_monotone(values[sample]) for values in pair.values()]
    if (by_name if any(by_name) else by_order) == [False, True] and grid.has_header:
        grid.note(f"x is the column {quote(grid.names[second])}, and y is {quote(grid.names[first])}.")
        return second, first
    return first, second


def checked_curves(grid: Grid, ids: Sequence[str], raw: Sequence[Curve]) -> list[Curve]:
    """Sorts each curve, and reports gaps. Cells that are empty after a curve's end are no gaps."""
    curves, gaps = [], {}
    for name, (x, y) in zip(ids, raw, strict=True):
        curves.append(sorted_points(x, y, f"{grid.source}: the curve {quote(name)}"))
        if len(curves[-1][0]) < len(y):
            length = np.flatnonzero(~np.isnan(y))[-1] + 1
            gaps[name] = int(length) - len(curves[-1][0])
    if total := sum(gaps.values()):
        example = next(name for name, number in gaps.items() if number)
        grid.note(f"{count(total, 'point')} left out for a missing value, first in {quote(example)}.")
    return curves
