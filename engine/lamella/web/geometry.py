"""What follows from the features and an index alone. It is slow to get, so it outlasts saving a group."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import numpy as np

from lamella.arrays import Floats
from lamella.index.space import apply_scaling
from lamella.metrics.loading import load_metric
from lamella.queries import NewItem, Origin
from lamella.reading.snapshot import Snapshot
from lamella.store import checksums

Value = TypeVar("Value")


class Geometry:
    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[Hashable, Any]] = {}
        self._mapping = threading.Lock()

    def map(self, snapshot: Snapshot, metric_name: str | None) -> Floats:
        from lamella.verbs.map import map_points

        entry = snapshot.entry(metric_name)
        metric = load_metric(snapshot, entry.name)
        # A learned metric may read any column.
        version = snapshot.stamp if entry.kind == "learned" else self._version(snapshot, entry.name)
        with self._mapping:
            return self._keep(("map", entry.name), version, lambda: map_points(metric))

    def feature_shares(
        self, snapshot: Snapshot, index: str, origin: Origin, targets: Sequence[int]
    ) -> dict[str, Floats]:
        """Each feature group's share of the squared straight-line difference, as the index scales it."""
        features = self._keep("features", self._version(snapshot), lambda: snapshot.features)
        scaling = self._keep(("scaling", index), snapshot.stamp, lambda: snapshot.model(index).parameters)
        start = origin.features if isinstance(origin, NewItem) else features[origin]
        scaled = apply_scaling(scaling, np.vstack([start, features[list(targets)]]))
        squares = (scaled[1:] - scaled[0]) ** 2
        totals = np.maximum(squares.sum(axis=1), np.finfo(float).tiny)
        slices = snapshot.layout.group_slices
        return {name: squares[:, part].sum(axis=1) / totals for name, part in slices.items()}

    def _keep(self, name: Hashable, version: Hashable, make: Callable[[], Value]) -> Value:
        kept: tuple[Hashable, Value] | None = self._kept.get(name)
        if kept is None or kept[0] != version:
            kept = self._kept[name] = version, make()
        return kept[1]

    def _version(self, snapshot: Snapshot, index: str = "") -> Hashable:
        """Changes with the items, their features and the index's model."""

        def read() -> Hashable:
            with snapshot.reading() as connection:
                model = checksums.stored(
                    connection, "metric_parameters", snapshot.entries[index].key if index else ""
                )
                return snapshot.numbers.tobytes(), checksums.stored(connection, "features"), model

        return self._keep(("version", index), snapshot.stamp, read)
