"""Components that read one column."""

from dataclasses import dataclass
from hashlib import blake2b

import numpy as np

from lamella.arrays import Floats
from lamella.metrics.learned.components.base import Component, Rows
from lamella.metrics.learned.components.inputs import Items


@dataclass(frozen=True, eq=False)
class OneColumn(Component):
    column: str

    @property
    def columns(self) -> list[str]:
        return [self.column]


class Number(OneColumn):
    """The absolute difference of numbers, times or yes/no values."""

    def describe(self, items: Items) -> Rows:
        return items.numbers(self.column)[:, None]


@dataclass(frozen=True, eq=False)
class Ordinal(OneColumn):
    """How many steps lie between two levels."""

    levels: list[str]

    def describe(self, items: Items) -> Rows:
        current = items.collection.column(self.column).levels
        fitted = self.levels
        if set(fitted) <= set(current):
            fitted = [level for level in current if level in fitted]  # The order may have been corrected.
        return items.looked_up(self.column, steps(fitted, current))[:, None]


def steps(fitted: list[str], current: tuple[str, ...]) -> dict[str, float]:
    """Each level's place. Those of the fit keep theirs, and later ones fall between or beyond them."""
    places = {level: float(place) for place, level in enumerate(fitted)}
    known = [(rank, places[level]) for rank, level in enumerate(current) if level in places]
    if not known:
        return places | {level: float(rank) for rank, level in enumerate(current)}
    ranks, at = np.array(known).T
    every = np.arange(len(current))
    beyond = every - every.clip(ranks[0], ranks[-1])
    return places | dict(zip(current, (np.interp(every, ranks, at) + beyond).tolist(), strict=True))


class Category(OneColumn):
    """0 for the same value and 1 for another, whether or not the fit saw it."""

    def describe(self, items: Items) -> Rows:
        # A digest needs no list of values, and 48 bits fit a double exactly.
        digests = {
            text: float(int.from_bytes(blake2b(text.encode(), digest_size=6).digest()))
            for text in items.levels(self.column)[1]
        }
        return items.looked_up(self.column, digests)[:, None]

    def between(self, sources: Rows, targets: Rows) -> Floats:
        return np.minimum(super().between(sources, targets), 1.0)


@dataclass(frozen=True, eq=False)
class Dissimilarity(OneColumn):
    """A user's table: `table[i, j]` is the way from level i to level j. Other levels count as missing."""

    levels: list[str]
    table: Floats

    def describe(self, items: Items) -> Rows:
        rows = items.looked_up(self.column, {level: row for row, level in enumerate(self.levels)})
        return np.nan_to_num(rows, nan=-1).astype(np.int64)[:, None]

    def between(self, sources: Rows, targets: Rows) -> Floats:
        return np.asarray(np.pad(self.table, (0, 1), constant_values=np.nan)[sources, targets.T])

    @property
    def symmetric(self) -> bool:
        return bool((self.table == self.table.T).all())

    @property
    def triangular(self) -> bool:
        table = self.table
        return all((table <= (table[:, [via]] + table[via]) * (1 + 1e-12)).all() for via in range(len(table)))
