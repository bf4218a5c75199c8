"""The distance between two items, or between each of some and each of others."""

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from lamella.arrays import Floats
from lamella.metrics.metric import Metric
from lamella.metrics.overlap.choice import metric_for
from lamella.queries import NewItem, Query, XRange
from lamella.reading.resolution import resolve_all
from lamella.reading.snapshot import Snapshot
from lamella.verbs.limits import require_room
from lamella.verbs.named_values import require_read

if TYPE_CHECKING:
    import pyarrow as pa

Side: TypeAlias = "list[Any] | pa.StringArray | None"

WHOLE_SEARCH_FROM = 16
"""From this many targets on, one search to every item beats one search a pair."""
_REMEMBERED_FROM = 256
"""SQL asks for one item's distances a chunk of targets at a time, so a search to so many is kept."""


def distance(
    snapshot: Snapshot, a: Any, b: Any, metric_name: str | None, x_range: XRange | None = None
) -> float:
    pair = resolve_all(snapshot, [a, b])
    require_read(snapshot, metric_name, pair)
    return metric_for(snapshot, metric_name, pair, x_range).distance(*pair)


def distances(
    snapshot: Snapshot, sources: Side, targets: Side, metric_name: str | None, x_range: XRange | None = None
) -> Floats:
    queries, ends = (_resolved(snapshot, sources), _resolved(snapshot, targets))
    for side in (queries, ends):
        require_read(snapshot, metric_name, side)
    metric = metric_for(snapshot, metric_name, chain(queries, ends), x_range)
    require_room(len(queries), len(ends), "sources", "targets")
    stored = [isinstance(side, range) or NewItem not in set(map(type, side)) for side in (queries, ends)]
    # One search a row, so the shorter side searches, or the one that has new items.
    if metric.symmetric and stored[0] and (len(ends) < len(queries) or not stored[1]):
        return _from_each(snapshot, metric, ends, queries).T
    if stored[1]:
        return _from_each(snapshot, metric, queries, ends)
    return np.reshape([metric.distance(a, b) for a in queries for b in ends], (len(queries), len(ends)))


def _resolved(snapshot: Snapshot, side: Side) -> Sequence[Query]:
    if side is None:
        return range(snapshot.count)
    if isinstance(side, list):
        return resolve_all(snapshot, side)
    # A scan of `items` gives the ids in order, and a run is far quicker to compare than to look up.
    first = snapshot.positions.get(side[0].as_py(), -1) if len(side) else -1
    if first >= 0 and side.equals(snapshot.arrow_ids.slice(first, len(side))):
        return range(first, first + len(side))
    return resolve_all(snapshot, side.to_pylist())


def _from_each(
    snapshot: Snapshot, metric: Metric, queries: Sequence[Query], targets: Sequence[Any]
) -> Floats:
    if max(len(queries), len(targets)) < WHOLE_SEARCH_FROM:
        return np.reshape(
            [metric.distance(a, b) for a in queries for b in targets], (len(queries), len(targets))
        )
    ends = (
        np.arange(targets.start, targets.stop) if isinstance(targets, range) else np.array(targets, np.int64)
    )
    if len(queries) == 1 and len(targets) >= _REMEMBERED_FROM:
        return snapshot.distances_from(metric, queries[0])[None, ends]
    return metric.distances(queries, ends)
