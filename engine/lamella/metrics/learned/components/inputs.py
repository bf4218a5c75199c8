"""Stored items and new queries, in the one form that components read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from lamella.arrays import Floats, Ints
from lamella.errors import InputError, some_of
from lamella.queries import NewItem, Query
from lamella.reading.snapshot import Snapshot
from lamella.store.collections import Collection
from lamella_ingest.batch import Column

_TRUTH = {
    **dict.fromkeys(("true", "yes", "y", "t", "1"), True),
    **dict.fromkeys(("false", "no", "n", "f", "0"), False),
}


@dataclass(frozen=True, eq=False)
class Items:
    collection: Collection
    origins: Sequence[Query]
    features: Floats
    table: Mapping[str, pa.Array]
    """The columns that were asked for, by their names in the layout."""
    points: pa.Table | None
    """Of curves: the list columns `x` and `y`."""

    def __len__(self) -> int:
        return len(self.origins)

    def take(self, rows: Ints) -> Items:
        table = {name: column.take(rows) for name, column in self.table.items()}
        queries = [self.origins[row] for row in rows.tolist()]
        return Items(
            self.collection, queries, self.features[rows], table, self.points and self.points.take(rows)
        )

    def group(self, name: str) -> Floats:
        return self.features[:, self._slices[name]]

    @cached_property
    def _slices(self) -> dict[str, slice]:
        return self.collection.group_slices

    def numbers(self, name: str) -> Floats:
        """A numeric, yes/no or time column, with NaN for what is missing."""
        column = self.collection.column(name)
        if column.is_numeric_feature:
            return self.group(column.name)[:, 0]
        values = self.table[column.name]
        if pa.types.is_temporal(values.type):
            values = values.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
        try:
            numbers = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        except pa.ArrowException:
            raise InputError(f"The column {name!r} no longer holds numbers. Run `learn` again.") from None
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def levels(self, name: str) -> tuple[Ints, list[str]]:
        """Each item's index into the column's distinct values, -1 if missing, and those values as text."""
        column = self.collection.column(name)
        values = pa.array(self.numbers(name)) if column.is_numeric_feature else self.table[column.name]
        try:
            encoded = values.dictionary_encode()
        except pa.ArrowException:
            raise InputError(f"The column {name!r} holds lists, which cannot be compared.") from None
        texts = [level_text(value) for value in encoded.dictionary.to_pylist()]
        renumbered = np.array([*(index if text else -1 for index, text in enumerate(texts)), -1])
        return renumbered[encoded.indices.cast(pa.int64()).fill_null(-1).to_numpy()], texts

    def codes(self, name: str) -> Ints:
        """Equal for equal values, and -1 for a missing one."""
        if self.collection.column(name).scale != "numeric":
            return self.levels(name)[0]
        numbers = self.numbers(name)
        return np.where(np.isnan(numbers), -1, np.unique(numbers, return_inverse=True)[1])

    def looked_up(self, name: str, numbers: Mapping[str, float]) -> Floats:
        """The number of each item's level; NaN if it is missing or has none."""
        codes, texts = self.levels(name)
        return np.array([*(numbers.get(text, np.nan) for text in texts), np.nan])[codes]

    @cached_property
    def curves(self) -> list[tuple[Floats, Floats]]:
        if self.points is None:
            raise InputError("This metric compares curves. Give a stored id, a curve file or its points.")
        lists = [self.points[axis].combine_chunks() for axis in ("x", "y")]
        ends = np.cumsum(lists[0].value_lengths().to_numpy())
        xs, ys = (np.split(axis.flatten().to_numpy(), ends)[:-1] for axis in lists)
        return list(zip(xs, ys, strict=True))

    @cached_property
    def levelled(self) -> list[tuple[Floats, Floats]]:
        """The curves, but a spectrum from 0 to 1, since its gain says nothing."""
        if self.collection.settings.get("compare") != "peaks":
            return self.curves
        return [(x, (y - y.min()) / (np.ptp(y) or 1)) for x, y in self.curves]

    @cached_property
    def shapes(self) -> Floats:
        """Each curve's y at even steps over its own range, or along its path."""
        from lamella_ingest.curves.curve import Curve
        from lamella_ingest.curves.shape import SHAPE_POINTS, own_shape

        as_loops = self.collection.settings.get("compare") == "loop"
        return np.reshape([own_shape(Curve(*curve), as_loops) for curve in self.levelled], (-1, SHAPE_POINTS))


def is_comparable(collection: Collection, column: Column) -> bool:
    """Lists and structures are not."""
    return column.scale != "categorical" or not collection.types[column.name].endswith(("]", ")"))


def level_text(value: Any) -> str:
    """One spelling for a level, whatever its type: 2 and 2.0 are "2". What is missing is empty."""
    if value is None or value != value:
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating | Decimal):
        return repr(float(value)).removesuffix(".0")
    return str(value).strip()


def stored_items(snapshot: Snapshot, columns: Sequence[str], positions: Ints | None = None) -> Items:
    """All items, or those at some positions. Everything is read here, so later use needs no lock."""
    collection = snapshot.collection
    names = list(dict.fromkeys(c.name for c in map(collection.column, columns) if not c.is_numeric_feature))
    with snapshot.reading():
        table, features = snapshot.columns(names) if names else pa.table({}), snapshot.features
        points = snapshot.curves if collection.traits.has_points else None
    items = Items(
        collection, range(snapshot.count), features, {n: table[n].combine_chunks() for n in names}, points
    )
    return items if positions is None else items.take(positions)


def new_items(collection: Collection, columns: Sequence[str], item: NewItem) -> Items:
    table = {c.name: pa.array([_typed(c, item.values.get(c.name))]) for c in map(collection.column, columns)}
    points = None if item.curve is None else pa.table({"x": [item.curve[0]], "y": [item.curve[1]]})
    return Items(collection, [item], item.features[None], table, points)


def _typed(column: Column, value: Any) -> Any:
    """A query's attribute, which may have come as text, as the column would hold it."""
    try:
        if not (text := level_text(value)):
            return None
        if column.scale == "numeric":
            return float(value)
        if column.scale == "boolean":
            return _TRUTH[text.casefold()]
        if column.scale == "time":
            return value if isinstance(value, date) else datetime.fromisoformat(text)
        if column.scale == "ordinal":
            return {level.casefold(): level for level in column.levels}[text.casefold()]
    except (KeyError, TypeError, ValueError):
        expected = {"numeric": "a number", "boolean": "yes or no", "time": "a date such as 2024-03-31"}
        wanted = expected.get(column.scale, f"one of {some_of(column.levels, 10)}")
        raise InputError(f"The query's {column.name} must be {wanted}, not {value!r}.") from None
    return text
