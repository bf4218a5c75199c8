"""The items that are nearest to a query, or to each of many."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from lamella.arrays import Floats, Ints, Mask
from lamella.metrics.geodesic.on_demand import nearest_on_demand
from lamella.metrics.loading import load_metric
from lamella.metrics.metric import Metric
from lamella.metrics.overlap.choice import cells_of, metric_for
from lamella.queries import Filter, Id, NewItem, Query, Region, XRange
from lamella.reading.resolution import name_of, resolve, resolve_all
from lamella.reading.snapshot import Snapshot, State
from lamella.results import Fit, Hits, ManyHits
from lamella.verbs.limits import count_and_radius, require_room
from lamella.verbs.match import Match, match_of_each
from lamella.verbs.named_values import require_read
from lamella.verbs.spectrum_notes import SpectrumFit, holds_spectra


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
    x_range: XRange | None = None,
) -> Hits:
    by_id = isinstance(query, str) and region is None and attributes is None and x_range is None
    if type(k) is int and within is None and 0 < k <= snapshot.count:
        count, radius = k, math.inf
    else:
        count, radius = count_and_radius(snapshot, k, within)
    metric = snapshot.metrics.get(metric_name)
    if metric is None:
        plain = by_id and within is None and not explain and snapshot.on_demand_left
        if plain and (where is None or (isinstance(where, str) and where.strip())):
            snapshot.on_demand_left -= 1
            if found := nearest_on_demand(snapshot, query, count, where, metric_name):
                return Hits(*found, fit=partial(Match, snapshot, metric_name, (Id(query),)))
        metric = load_metric(snapshot, metric_name)
    origin: Query | None = snapshot.positions.get(query) if by_id else None
    if origin is None:
        origin = resolve(snapshot, query, region, attributes)
        if isinstance(origin, NewItem) and origin.asked:
            require_read(snapshot, metric_name, [origin])
        if x_range is not None or snapshot.kind.has_points:
            metric = metric_for(snapshot, metric_name, [origin], x_range)
    if not count:
        return Hits([], np.zeros(0))
    allowed = None if where is None else snapshot.allowed(where)
    items, distances = metric.nearest(origin, count, allowed, radius)
    return Hits(
        snapshot.ids[items].tolist(),
        distances,
        _explained(snapshot, metric, origin, items, x_range) if explain else None,
        (*metric.notes, *origin.notes) if isinstance(origin, NewItem) else metric.notes,
        partial(
            _fit,
            snapshot,
            partial(Match, snapshot, metric_name, (origin,), x_range),
            metric,
            origin,
            items,
            allowed,
            x_range,
        ),
        _differences(snapshot, origin, items) if explain else None,
    )


def _fit(
    snapshot: Snapshot,
    match: Callable[[], Fit],
    metric: Metric,
    query: Query,
    items: Ints,
    allowed: Mask | None,
    x_range: XRange | None,
) -> Fit:
    if holds_spectra(snapshot):
        return SpectrumFit(match(), snapshot, metric, query, items, allowed, x_range)
    return match()


def _explained(
    snapshot: Snapshot, metric: Metric, query: Query, items: Ints, x_range: XRange | None
) -> dict[str, Floats]:
    from lamella.verbs.explain import explain

    return explain(
        snapshot, metric, query, items, slice(None) if x_range is None else cells_of(snapshot, x_range)
    )


def _differences(snapshot: Snapshot, query: Query, items: Ints) -> list[str] | None:
    """The parts of a row or a curve are already the user's columns and ranges."""
    from lamella.verbs.differences import differences_from

    needed = snapshot.kind.has_members or snapshot.kind.has_pixels
    return differences_from(snapshot, query, items) if needed else None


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
    x_range: XRange | None = None,
) -> ManyHits:
    count, radius = count_and_radius(snapshot, k, within)
    origins = resolve_all(snapshot, queries)
    require_read(snapshot, metric_name, origins)
    metric = metric_for(snapshot, metric_name, origins, x_range)
    allowed = snapshot.allowed(where)
    # With a radius and no k, rows start narrow and widen until none is full.
    width = min(count, 64) if k is None else count
    while True:
        require_room(len(origins), width, "queries", "neighbours")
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
    matches = match_of_each(snapshot, metric_name, origins, x_range)
    return ManyHits(
        names,
        snapshot.ids[items],
        distances,
        counts,
        lambda row: _fit(
            snapshot, partial(matches, row), metric, origins[row], items[row, : counts[row]], allowed, x_range
        ),
    )
