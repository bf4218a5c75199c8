"""Candidates for the components of a mixture, from the stored features alone."""

from collections.abc import Iterator

import numpy as np

from lamella.arrays import Ints, Mask
from lamella.metrics.metric import Metric
from lamella.queries import NewItem, Query
from lamella.reading.snapshot import Snapshot


def pursue(
    snapshot: Snapshot, metric: Metric, origin: Query, allowed: Mask | None, count: int
) -> Iterator[tuple[Ints, float]]:
    """The items nearest to the query, then those nearest to what their first leaves of it, and so on.

    Each time comes the share of the query that the first explains. It is rough, as features do not add up.
    """
    others = np.ones(snapshot.count, np.bool_) if allowed is None else allowed.copy()
    if isinstance(origin, NewItem):
        rest = origin.features
    else:
        rest, others[origin] = snapshot.features_of(np.array([origin]))[0], False
    left, cells, step = 1.0, np.arange(len(rest)), snapshot.collection.settings["sampling"]["step"]
    while others.any():
        near, distances = metric.nearest(query := NewItem(rest), min(count, snapshot.count), others, np.inf)
        gain = left * (1 - distances[0] ** 2) ** 2
        yield near, float(gain)
        offsets = metric.offsets(query, near[:1])
        moved = 0.0 if offsets is None else offsets[0] / step
        first = np.nan_to_num(snapshot.features_of(near[:1])[0])
        first = np.interp(cells - moved, cells, first) * ~np.isnan(rest)
        rest = rest - first * (np.nan_to_num(rest) @ first) / (first @ first + 1e-30)
        left, others[near[0]] = left - gain, False
