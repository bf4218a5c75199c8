"""What a query or a filter can be, besides text, a file or numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lamella.arrays import Floats, Ints, Mask

Region = tuple[int, int, int, int]
"""x, y, width and height, in pixels of the file."""
XRange = tuple[float, float]
"""From and to, in the curves' unit of x."""


class Id(str):
    """Text from somebody else. It is a stored id or a vector, and never the name of a file."""

    __slots__ = ()


@dataclass(eq=False)  # Frozen, it would take three times as long to make.
class NewItem:
    """A query that is not in the archive."""

    features: Floats
    values: Mapping[str, Any] = field(default_factory=dict)
    """Its attributes and measurements, as far as they are known."""
    curve: tuple[Floats, Floats] | None = None
    name: str = "(query)"
    collection: str | None = None
    measurements: Mapping[str, Sequence["Query"]] = field(default_factory=dict)
    """Of a sample: its items, by collection."""
    asked: tuple[str, ...] = ()
    """Those of `values` that were named on purpose, and did not just come along in a table's row."""
    notes: tuple[str, ...] = ()
    """What had to be assumed to compare it."""


Query = int | NewItem
"""A stored item's position, or a new item."""


class RejectedRows:
    """A filter that passes every item but those with these `rowid`s in `items`."""

    def __init__(self, rows: Ints) -> None:
        self._size = int(rows.max(initial=0)) + 2
        passed = np.ones(self._size, np.bool_)
        passed[rows] = False
        self._bits = np.packbits(passed)

    def passes(self, rows: Ints) -> Mask:
        return np.unpackbits(self._bits, count=self._size).view(np.bool_).take(rows, mode="clip")


Filter = str | Mask | RejectedRows | None
"""A SQL condition on `items`, or a yes or no for each of a collection's ids."""
