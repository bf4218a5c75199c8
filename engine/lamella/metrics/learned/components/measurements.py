"""The component that compares two samples by their items of one collection."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from lamella.arrays import Floats, Ints
from lamella.errors import NotFoundError
from lamella.metrics.learned.components.base import Component, Rows
from lamella.metrics.learned.components.features import Geodesic
from lamella.metrics.learned.components.inputs import Items
from lamella.queries import NewItem, Query
from lamella.reading.snapshot import Snapshot
from lamella.store.samples import COLUMN

_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True, eq=False)
class Measurements(Component):
    """The Chamfer distance: from each item of either sample to the nearest of the other's, averaged.

    A single measurement as the query has only its own way, to the nearest of a sample's.
    """

    collection: str
    index: str | None = None
    build: int = 0
    mean: float = 0.0
    required: bool = False
    """Whether two samples must share some measurement before their attributes can make them close."""
    geodesic: Geodesic = field(default=None, metadata={"stored": False})  # type: ignore[assignment]
    members: list[Ints] = field(default_factory=list, metadata={"stored": False})
    """For each sample, the positions of its items."""

    costly = True

    def attached(self, snapshot: Snapshot) -> Self:
        theirs = snapshot.state.snapshots.get(self.collection)
        if (
            theirs is None
            or not theirs.collection.find(COLUMN)
            or not (index := index_of(theirs, self.index))
        ):
            raise NotFoundError(
                f"The samples' metric needs an index of {self.collection!r}. Run `index` again."
            )
        geodesic = Geodesic(self.name, index, self.build, self.mean).attached(theirs)
        owners = snapshot.samples_of(theirs)
        if theirs.kind.has_columns:  # A row with no value is no measurement.
            owners[np.isnan(theirs.features).all(axis=1)] = -1
        order = np.argsort(owners, kind="stable")
        members = np.split(order, np.searchsorted(owners[order], np.arange(snapshot.count)))[1:]
        return replace(
            self, index=index, build=geodesic.build, mean=geodesic.mean, geodesic=geodesic, members=members
        )

    def describe(self, items: Items) -> Rows:
        return np.array(items.origins, object)[:, None]

    def between(self, sources: Rows, targets: Rows) -> Floats:
        ours, theirs = ([self._items_of(sample) for sample in side[:, 0]] for side in (sources, targets))
        matrix = np.full((len(ours), len(theirs)), np.nan)
        if any(isinstance(sample, NewItem) for sample in targets[:, 0]):
            if any(isinstance(sample, NewItem) for sample in sources[:, 0]):
                return matrix
            return self.between(targets, sources).T
        if not (columns := [at for at, own in enumerate(theirs) if own]):
            return matrix
        sizes, ends = (
            np.array([len(theirs[at]) for at in columns]),
            np.concatenate([theirs[at] for at in columns]),
        )
        starts = np.cumsum(sizes) - sizes
        rows = [at for at, own in enumerate(ours) if own]
        step = max(1, _BLOCK_CELLS // (len(ends) * max((len(ours[at]) for at in rows), default=1)))
        for block in (rows[first : first + step] for first in range(0, len(rows), step)):
            distances = self.geodesic.metric.distances([item for at in block for item in ours[at]], ends)
            for at, own in zip(
                block, np.split(distances, np.cumsum([len(ours[at]) for at in block])[:-1]), strict=True
            ):
                there = np.minimum.reduceat(own, starts, axis=1).mean(axis=0)
                back = np.add.reduceat(own.min(axis=0), starts) / sizes
                matrix[at, columns] = there if isinstance(sources[at, 0], NewItem) else (there + back) / 2
        return np.asarray(matrix * self.geodesic.factor)

    @property
    def triangular(self) -> bool:
        return False

    def _items_of(self, sample: Query) -> list[Query]:
        if isinstance(sample, NewItem):
            return list(sample.measurements.get(self.collection, ()))
        return list(self.members[sample].tolist())


def index_of(snapshot: Snapshot, wanted: str | None = None) -> str | None:
    """That index, else the default, else the newest. A learned metric may have seen the samples' labels."""
    indexes = snapshot.indexes
    return next(
        (name for name in [wanted, snapshot.collection.default_metric, *indexes[::-1]] if name in indexes),
        None,
    )


def measured_collections(snapshot: Snapshot) -> list[str]:
    """For samples: the collections of their items that have an index. Else none."""
    tied = (
        snapshot.state.snapshots.get(name) for name in snapshot.state.ties.by if snapshot.kind.has_members
    )
    return [each.collection.name for each in tied if each and each.count and index_of(each)]
