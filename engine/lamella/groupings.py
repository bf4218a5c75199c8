"""A grouping gives each item a number. These functions make groupings and compare them."""

import numpy as np
from numpy.typing import ArrayLike

from lamella.arrays import Floats, Ints


def encode(labels: ArrayLike) -> Ints:
    """Number the distinct labels from 0."""
    return np.unique(np.asarray(labels), return_inverse=True)[1]


def contingency(truth: ArrayLike, predicted: ArrayLike) -> Floats:
    """How many items each true group (row) shares with each predicted one (column)."""
    rows, columns = encode(truth), encode(predicted)
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(table, (rows, columns), 1)
    return table


def agreement(given: Ints, guessed: Ints) -> float:
    """The share of items whose `guessed` is the commonest for their `given`."""
    rows, _, counts = _cells(given, guessed)
    return float(np.maximum.reduceat(counts, np.unique(rows, return_index=True)[1]).sum() / len(given))


def restates(first: Ints, second: Ints) -> bool:
    """Whether two groupings match one to one, but for a slip. Here and below, -1 is no group."""
    known = (first >= 0) & (second >= 0)
    first, second = first[known], second[known]
    if not 1 < len(np.unique(first)) < len(first):
        return False
    return min(agreement(first, second), agreement(second, first)) >= 0.98


def association(first: Ints, second: Ints) -> float:
    """Cramér's V squared, less its value by chance: 0 if unrelated, 1 if one grouping divides the other."""
    known = (first >= 0) & (second >= 0)
    if known.sum() < 2:
        return 0.0
    rows, columns, counts = _cells(first[known], second[known])
    found = np.sum(counts**2 / np.bincount(rows, counts)[rows] / np.bincount(columns, counts)[columns]) - 1
    by_chance = rows.max() * columns.max() / (known.sum() - 1)
    room = min(rows.max(), columns.max()) - by_chance
    return float((found - by_chance) / room) if room > 1e-9 else 0.0


def _cells(first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
    """The rows, columns and counts of the filled cells of `contingency`, which may be too large to hold."""
    cells, counts = np.unique(encode(first) * len(first) + encode(second), return_counts=True)
    return cells // len(first), cells % len(first), counts
