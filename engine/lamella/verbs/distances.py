"""The distance between two items, or between each of some and each of others."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lamella.arrays import Floats
from lamella.metrics.loading import load_metric
from lamella.metrics.metric import Metric
from lamella.queries import NewItem, Origin
from lamella.reading.origins import resolve_all
from lamella.reading.snapshot import Snapshot
from lamella.verbs.limits import require_room

WHOLE_SEARCH_FROM = 16
"""From this many targets on, one search to every item beats one search a pair."""
_REMEMBERED_FROM = 256
"""SQL asks for one item's distances a chunk of targets at a time, so a search to so many is kept."""


def distance(snapshot: Snapshot, a: Any, b: Any, metric_name: str | None) -> float:
    return load_metric(snapshot, metric_name).distance(*resolve_all(snapshot, [a, b]))


def distances(
    snapshot: Snapshot, sources: list[Any] | None, targets: list[Any] | None, metric_name: str | None
) -> Floats:
    metric = load_metric(snapshot, metric_name)
    origins, ends = (
        list(range(snapshot.count)) if side is None else resolve_all(snapshot, side)
        for side in (sources, targets)
    )
    require_room(len(origins), len(ends), "sources", "targets")
    stored = [NewItem not in set(map(type, side)) for side in (origins, ends)]
    # One search a row, so the shorter side searches, or the one that has new items.
    if metric.symmetric and stored[0] and (len(ends) < len(origins) or not stored[1]):
        return _from_each(snapshot, metric, ends, origins).T
    if stored[1]:
        return _from_each(snapshot, metric, origins, ends)
    return np.reshape([metric.distance(a, b) for a in origins for b in ends], (len(origins), len(ends)))


def _from_each(snapshot: Snapshot, metric: Metric, origins: Sequence[Origin], targets: list[Any]) -> Floats:
    if max(len(origins), len(targets)) < WHOLE_SEARCH_FROM:
        return np.reshape(
            [metric.distance(a, b) for a in origins for b in targets], (len(origins), len(targets))
        )
    if len(origins) == 1 and len(targets) >= _REMEMBERED_FROM:
        return snapshot.distances_from(metric, origins[0])[None, np.array(targets)]
    return metric.distances(origins, np.array(targets, np.int64))
