"""The queries, from ids and options to results. Python, SQL and the command line all come through here."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from lamella.arrays import Floats
from lamella.errors import InputError
from lamella.queries import Filter, Id, Region
from lamella.query.loading import load_metric
from lamella.query.metric import Metric, NewItem, Origin
from lamella.query.on_demand import nearest_on_demand
from lamella.query.origins import name_of, resolve, resolve_all
from lamella.query.snapshot import Snapshot
from lamella.query.state import State
from lamella.results import Hits, ManyHits, Route

DEFAULT_K = 10
WHOLE_SEARCH_FROM = 16
"""From this many targets on, one search to every item beats one search a pair."""
_REMEMBERED_FROM = 256
"""SQL asks for one item's distances a chunk of targets at a time, so a search to so many is kept."""
MAX_RESULT_CELLS = 500_000_000
"""Of queries x k, or sources x targets: 4 GB of distances."""


def nearest(
    snapshot: Snapshot,
    query: Any,
    k: int | None,
    where: Filter,
    within: float | None,
    metric_name: str | None,
    explain: bool = False,
    region: Region | None = None,
    attributes: Mapping[str, Any] | None = None,
) -> Hits:
    by_id = isinstance(query, str) and region is None and attributes is None
    if type(k) is int and within is None and 0 < k <= snapshot.count:
        count, radius = k, math.inf
    else:
        count, radius = _limits(snapshot, k, within)
    metric = snapshot.metrics.get(metric_name)
    if metric is None:
        plain = by_id and within is None and not explain and snapshot.on_demand_left
        if plain and (where is None or (isinstance(where, str) and where.strip())):
            snapshot.on_demand_left -= 1
            if hits := nearest_on_demand(snapshot, query, count, where, metric_name):
                return hits
        metric = load_metric(snapshot, metric_name)
    origin: Origin | None = snapshot.positions.get(query) if by_id else None
    if origin is None:
        origin = resolve(snapshot, query, region, attributes)
    if not count:
        return Hits([], np.zeros(0))
    items, distances = metric.nearest(
        origin, count, None if where is None else snapshot.allowed(where), radius
    )
    hits = Hits(snapshot.ids[items].tolist(), distances, metric.explain(origin, items) if explain else None)
    hits.notes = metric.notes
    return hits


def nearest_many(state: State, collection: str | None, queries: list[Any], *options: Any) -> ManyHits:
    """Each query within its own collection."""
    if collection is not None or state.only:
        return _nearest_many(state.choose(collection), queries, *options)
    rows: dict[Snapshot, list[int]] = {}
    for row, query in enumerate(queries):
        rows.setdefault(state.choose(None, [query]), []).append(row)
    parts = [_nearest_many(home, [queries[row] for row in own], *options) for home, own in rows.items()]
    return ManyHits.merged(parts, np.argsort([row for own in rows.values() for row in own]))


def _nearest_many(
    snapshot: Snapshot,
    queries: list[Any],
    k: int | None,
    where: Filter,
    within: float | None,
    metric_name: str | None,
) -> ManyHits:
    count, radius = _limits(snapshot, k, within)
    metric, origins = load_metric(snapshot, metric_name), resolve_all(snapshot, queries)
    allowed = snapshot.allowed(where)
    # With a radius and no k, rows start narrow and widen until none is full.
    width = min(count, 64) if k is None else count
    while True:
        _require_room(len(origins), width, "queries", "neighbours")
        items, distances, counts = metric.nearest_many(origins if width else [], width, allowed, radius)
        if width == count or counts.max(initial=0) < width:
            break
        width = min(4 * width, count)
    names = [
        str(query) if isinstance(query, str) else name_of(snapshot, origin)
        for query, origin in zip(queries, origins, strict=True)
    ]
    if not width:
        return ManyHits(
            names, np.zeros((len(names), 0), object), np.zeros((len(names), 0)), np.zeros(len(names), int)
        )
    return ManyHits(names, snapshot.ids[items], distances, counts)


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
    _require_room(len(origins), len(ends), "sources", "targets")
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


def path(snapshot: Snapshot, a: Any, b: Any, metric_name: str | None) -> Route:
    stops, reached = load_metric(snapshot, metric_name).path(*resolve_all(snapshot, [a, b]))
    return Route([name_of(snapshot, stop) for stop in stops], reached)


def _limits(snapshot: Snapshot, k: object, within: object) -> tuple[int, float]:
    """How many items, and how far. A radius alone asks for all within it."""
    if within is not None and (not isinstance(within, Real) or not float(within) >= 0):
        raise InputError(f"`within` is a distance of 0 or more, not {within!r}.")
    if k is None:
        k = DEFAULT_K if within is None else max(snapshot.count, 1)
    if not isinstance(k, Integral) or isinstance(k, bool) or k < 1:
        raise InputError(f"k is a whole number of 1 or more, not {k!r}.")
    return min(int(k), snapshot.count), math.inf if within is None else float(within)


def _require_room(rows: int, columns: int, row_name: str, column_name: str) -> None:
    if rows * columns > MAX_RESULT_CELLS:
        raise InputError(
            f"{rows:,} {row_name} x {columns:,} {column_name} is past the limit of {MAX_RESULT_CELLS:,} "
            "distances a call. Ask for fewer at a time."
        )


def prepare(
    snapshot: Snapshot, query: Any, region: Region | None, attributes: Mapping[str, Any] | None
) -> Id | NewItem:
    origin = resolve(snapshot, query, region, attributes)
    return (
        replace(origin, collection=snapshot.layout.name)
        if isinstance(origin, NewItem)
        else Id(snapshot.ids[origin])
    )
