"""Sends a question about a part of the range to `overlap`, the one metric that can leave the rest out."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from lamella.errors import InputError
from lamella.metric_kinds import OVERLAP
from lamella.metrics.loading import load_metric
from lamella.metrics.metric import Metric
from lamella.queries import NewItem, Query
from lamella.reading.snapshot import Snapshot

_UNSTORED = "\0overlap"


def metric_for(snapshot: Snapshot, name: str | None, queries: Iterable[Query], x_range: Any = None) -> Metric:
    """As `load_metric`, unless a range is given, or a query lacks part of what the default index reads."""
    if x_range is not None:
        cells = cells_of(snapshot, x_range)
        if not _is_default(snapshot, name) and not snapshot.entry(name).traits.compares_ranges:
            raise InputError(f"The metric {name!r} reads whole curves. For a range, name no metric.")
        return overlap_metric(snapshot, name).within(cells)
    # Only curves of one range get an index with nodes by default, so there a gap is the query's own.
    if (
        snapshot.collection.settings.get("compare") == "values"
        and _is_default(snapshot, name)
        and snapshot.entry(name).traits.has_nodes
        and any(map(_is_partial, queries))
    ):
        return overlap_metric(snapshot, name)
    return load_metric(snapshot, name)


def _is_partial(query: Query) -> bool:
    return isinstance(query, NewItem) and bool(np.isnan(query.features).any())


def _is_default(snapshot: Snapshot, name: str | None) -> bool:
    return snapshot.entry(name) == snapshot.entry(None)


def cells_of(snapshot: Snapshot, x_range: Any) -> slice:
    if not snapshot.kind.has_points:
        raise InputError("A range is a part of the x of curves, and these items are none.")
    from lamella_ingest.curves.scheme import Scheme

    try:
        low, high = sorted(map(float, x_range.split(",") if isinstance(x_range, str) else x_range))
    except (TypeError, ValueError):
        low = high = np.nan
    if not low < high:
        raise InputError(f"A range is two different values of x, such as 700,1800; not {x_range!r}.")
    if (scheme := Scheme.from_settings(snapshot.collection.settings)) is None:
        raise InputError(
            "These curves have the features of an earlier release. Run `index` to search a range."
        )
    if scheme.compare == "loop":
        raise InputError("Loops are compared along their path, so a range of x picks no part of them.")
    cells = scheme.sampling.within(low, high)
    if cells.stop - cells.start < (8 if scheme.compare == "peaks" else 2):
        raise InputError(
            f"The range {low:g} to {high:g} holds too little of the curves, which {scheme.extent}."
        )
    return cells


def overlap_metric(snapshot: Snapshot, name: str | None = None) -> Metric:
    """The stored one, or else one that is fitted for the occasion."""
    entries = [snapshot.entry(name), *snapshot.entries.values()] if snapshot.entries else []
    for each in entries:
        if each.traits.compares_ranges:
            return load_metric(snapshot, each.name)
    if _UNSTORED not in snapshot.metrics:
        from lamella.metrics.overlap.fit import fit_overlap
        from lamella.metrics.overlap.metric import OverlapMetric

        model = fit_overlap(snapshot.features, snapshot.collection.settings)
        metric = OverlapMetric(OVERLAP.name, model, snapshot)
        metric.notes = [
            f"Compared on a part of the range, so by `overlap` and not by {each.name!r}."
            for each in entries[:1]
        ]
        snapshot.metrics[_UNSTORED] = metric
    return snapshot.metrics[_UNSTORED]
