"""How a column's cells become entries of the feature vector. Its group's `version` records that."""

from __future__ import annotations

import json
from dataclasses import dataclass, fields
from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lamella_ingest.batch import Column, FeatureGroup, Scale, category_group
from lamella_ingest.tables.cells import as_text

MOST_CATEGORIES = 32
"""So many categories, the commonest in the first source, each get their own entry in the vector."""
SPARE_ENTRIES = 4
"""Rarer categories share these entries. Each is a unit vector that is made from a hash of its name.

So a new category changes no stored vector.
"""
_MICROSECONDS_A_DAY = 86_400e6


@dataclass(frozen=True)
class Coding:
    scale: Scale = "numeric"
    levels: tuple[str, ...] = ()
    """An ordinal's levels. For categories, hashes of the names, so removed items leave no name behind."""
    unit: str = ""
    sentinel: float | None = None
    """A number that stands for a gap."""

    @classmethod
    def of(cls, group: FeatureGroup) -> Coding:
        given = json.loads(group.version.removeprefix("category") or "{}")
        return cls(**given | {"levels": tuple(given.get("levels", ()))})

    @classmethod
    def for_levels(cls, column: Column, values: pa.Array) -> Coding:
        """The coding of a column of categories, levels, flags or dates."""
        if column.scale != "categorical":
            return cls(column.scale, column.levels)
        tally = as_text(values).drop_null().value_counts()
        commonest = pc.select_k_unstable(
            pa.Table.from_struct_array(tally),
            MOST_CATEGORIES,
            [("counts", "descending"), ("values", "ascending")],
        )
        return cls(
            column.scale, tuple(sorted(map(digest, tally.field("values").take(commonest).to_pylist())))
        )

    def group(self, name: str) -> FeatureGroup:
        given = {
            each.name: value for each in fields(self) if (value := getattr(self, each.name)) != each.default
        }
        version = json.dumps(given) if given else ""
        if self.scale == "categorical":
            return category_group(name, len(self.levels) + SPARE_ENTRIES, version=version)
        return FeatureGroup(name, version=version)

    def are_sentinels(self, numbers: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Which numbers are the sentinel, also after rounding to single precision."""
        return np.isclose(numbers, np.nan if self.sentinel is None else self.sentinel, rtol=1e-7, atol=0)

    def encode(self, values: pa.Array) -> NDArray[np.float64]:
        """One row for each value, all NaN for a null. Times are counted in days."""
        if self.scale == "time":
            return as_floats(values.cast(pa.timestamp("us")).cast(pa.int64()))[:, None] / _MICROSECONDS_A_DAY
        if self.scale in ("numeric", "boolean"):
            return as_floats(values)[:, None]
        if self.scale == "ordinal":
            return as_floats(pc.index_in(as_text(values), pa.array(self.levels)))[:, None]
        encoded = as_text(values).dictionary_encode()
        vectors = np.zeros((len(encoded.dictionary) + 1, len(self.levels) + SPARE_ENTRIES))
        for vector, key in zip(vectors, map(digest, encoded.dictionary.to_pylist()), strict=False):
            if key in self.levels:
                vector[self.levels.index(key)] = 1
            else:
                drawn = np.frombuffer(bytes.fromhex(key), "<i2") + 0.5
                vector[-SPARE_ENTRIES:] = drawn / np.sqrt(drawn @ drawn)
        vectors[-1] = np.nan
        return np.asarray(vectors[encoded.indices.fill_null(-1).to_numpy()])


def digest(category: str) -> str:
    return blake2b(category.encode(), digest_size=2 * SPARE_ENTRIES).hexdigest()


def as_floats(values: pa.Array) -> NDArray[np.float64]:
    """With NaN for null."""
    return np.asarray(values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
