"""Applies an index's `--despite` corrections to stored items and to queries."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lamella.arrays import Floats, Ints32
from lamella.index.despite.correction import Correction
from lamella.queries import NewItem
from lamella.reading.snapshot import Snapshot, lazy
from lamella.store import items
from lamella.store.collections import Collection
from lamella.store.schema import Connection


def values_of(connection: Connection, collection: Collection, column: str, numbers: Ints32) -> list[Any]:
    """Of these items. A column that has been dropped is empty."""
    if (found := collection.find(column)) is None:
        return [None] * len(numbers)
    present = items.keys(connection, collection, some_deleted=True)[0]
    slots = np.full(max(present.max(initial=0), numbers.max(initial=0)) + 1, -1)
    slots[present] = np.arange(len(present))
    values = [*items.columns(connection, collection, [found.name]).column(1).to_pylist(), None]
    return [values[slot] for slot in slots[numbers].tolist()]


def corrected(
    connection: Connection, collection: Collection, corrections: Sequence[Correction], numbers: Ints32
) -> Floats:
    """The features of these items, as an index sees them."""
    features = items.features(connection, numbers).reshape(len(numbers), collection.width)
    for correction in corrections:
        features = correction(features, values_of(connection, collection, correction.column, numbers))
    return features


class Despite:
    """One index's view of a snapshot."""

    def __init__(self, snapshot: Snapshot, corrections: Sequence[Correction]) -> None:
        self._snapshot, self._corrections = snapshot, corrections

    @lazy
    def features(self) -> Floats:
        if not self._corrections:
            return self._snapshot.features
        with self._snapshot.reading() as connection:
            return corrected(connection, self._snapshot.collection, self._corrections, self._snapshot.numbers)

    def of_query(self, item: NewItem) -> Floats:
        """A query with the features of a stored item takes that item's value, if it gives none itself."""
        features = item.features[None]
        for correction in self._corrections:
            value = item.values.get(correction.column)
            features = correction(
                features, [self._of_equal_item(item, correction.column) if value is None else value]
            )
        return np.asarray(features[0])

    def _of_equal_item(self, item: NewItem, column: str) -> Any:
        stored, first = self._snapshot.features, int(np.argmax(~np.isnan(item.features)))
        if found := self._snapshot.collection.find(column):
            for row in np.flatnonzero(stored[:, first] == item.features[first]).tolist():
                if np.array_equal(stored[row], item.features, equal_nan=True):
                    return self._snapshot.table[found.name][row].as_py()
        return None
