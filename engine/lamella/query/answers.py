"""The queries, from ids and options to results. Python, SQL and the command line all come through here."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from lamella.arrays import Floats, Mask
from lamella.errors import InputError
from lamella.query.loading import load_metric
from lamella.query.metric import NewItem, Origin
from lamella.query.on_demand import nearest_on_demand
from lamella.query.origins import Region, resolve
from lamella.query.snapshot import Snapshot
from lamella.results import Hits, ManyHits, Route

DEFAULT_K = 10
WHOLE_SEARCH_FROM = 16
"""From this many targets on, one search to every item beats one search a pair."""
MAX_RESULT_CELLS = 500_000_000
"""Of queries x k, or sources x targets: 4 GB of distances."""


def nearest(
    snapshot: Snapshot,
    query: Any,
    k: int | None,
    where: str | Mask | None,
    within: float | None,
    metric_name: str | None,
    explain: bool = False,
    region: Region | None = None,
    attributes: Mapping[str, Any] | None = None,
) -> Hits:
    by_id = type(query) is str and region is None and attributes is None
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
        origin, count, None if where is None else _allowed(snapshot, where), radius
    )
    return Hits(snapshot.ids[items].tolist(), distances, metric.explain(origin, items) if explain else None)


def nearest_many(
    snapshot: Snapshot,
    queries: list[Any],
    k: int | None,
    where: str | Mask | None,
    within: float | None,
    metric_name: str | None,
) -> ManyHits:
    count, radius = _limits(snapshot, k, within)
    metric, origins = load_metric(snapshot, metric_name), resolve_all(snapshot, queries)
    allowed = None if where is None else _allowed(snapshot, where)
    # With a radius and no k, rows start narrow and widen until none is full.
    width = min(count, 64) if k is None else count
    while True:
        _require_room(len(origins), width, "queries", "neighbours")
        items, distances, counts = metric.nearest_many(origins if width else [], width, allowed, radius)
        if width == count or counts.max(initial=0) < width:
            break
        width = min(4 * width, count)
    names = [
        query if type(query) is str else name_of(snapshot, origin)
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
    if NewItem in set(map(type, ends)) or max(len(origins), len(ends)) < WHOLE_SEARCH_FROM:
        pairs = [metric.distance(origin, end) for origin in origins for end in ends]
        return np.reshape(pairs, (len(origins), len(ends)))
    if metric.symmetric and len(ends) < len(origins) and NewItem not in set(map(type, origins)):
        return metric.distances(
            ends, np.array(origins, np.int64)
        ).T  # One search a row, so take the shorter side.
    return metric.distances(origins, np.array(ends, np.int64))


def path(snapshot: Snapshot, a: Any, b: Any, metric_name: str | None) -> Route:
    stops, reached = load_metric(snapshot, metric_name).path(*resolve_all(snapshot, [a, b]))
    return Route([name_of(snapshot, stop) for stop in stops], reached)


def resolve_all(snapshot: Snapshot, queries: Iterable[Any]) -> list[Origin]:
    positions = snapshot.positions
    return [positions[q] if type(q) is str and q in positions else resolve(snapshot, q) for q in queries]


def name_of(snapshot: Snapshot, origin: Origin) -> str:
    return origin.name if isinstance(origin, NewItem) else str(snapshot.ids[origin])


def _allowed(snapshot: Snapshot, where: str | Mask) -> Mask | None:
    if isinstance(where, np.ndarray) and where.dtype == bool and where.shape == (snapshot.count,):
        return where
    return None if isinstance(where, str) and not where.strip() else snapshot.matching(where)  # type: ignore[arg-type]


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
