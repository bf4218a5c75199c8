"""The items that are least like the rest, or whose labels are least like their neighbours'."""

import numpy as np

from lamella.arrays import Floats, Ints
from lamella.errors import InputError
from lamella.metrics.loading import load_metric
from lamella.progress import Progress
from lamella.queries import Filter
from lamella.reading.snapshot import Snapshot
from lamella.results import Outliers
from lamella.verbs.limits import count_and_radius

_NEIGHBOURS = 24
"""Odd items come in small sets too, so the score looks past the first few neighbours."""
_MOST_RECHECKED = 500


def outliers(
    snapshot: Snapshot, k: int, where: Filter, metric_name: str | None, progress: Progress
) -> Outliers:
    """The score is an item's mean distance to its neighbours, over that of the median item."""
    count, metric = count_and_radius(snapshot, k, None)[0], load_metric(snapshot, metric_name)
    if snapshot.count < 3:
        raise InputError(f"An item can be odd only among at least three, and there are {snapshot.count}.")
    chosen, everyone = chosen_items(snapshot, where), np.arange(snapshot.count)
    width = int(np.clip(snapshot.count // 5, 2, _NEIGHBOURS))
    progress("Finding neighbours", 0, 1)
    spans = metric.nearest_among(range(snapshot.count), everyone, width + 1)[1][:, 1:].mean(axis=1)
    # A neighbour that was missed makes an item seem odder, so the first places are searched again, exactly.
    first = chosen[highest(spans[chosen], min(2 * count + 20, _MOST_RECHECKED))]
    spans[first] = metric.nearest_many(first.tolist(), width, None, np.inf)[1].mean(axis=1)
    progress("Finding neighbours", 1, 1)
    scores = spans / (np.median(spans[spans > 0]) if spans.any() else 1)
    items = chosen[highest(scores[chosen], count)]
    columns = {
        "rank": np.arange(1, len(items) + 1),
        "id": snapshot.ids[items].tolist(),
        "score": scores[items],
    }
    return Outliers(columns, metric.notes)


def wrong_labels(
    snapshot: Snapshot,
    k: int,
    where: Filter,
    metric_name: str | None,
    progress: Progress,
    labels: str,
    group: str | None,
    scale: str | None,
) -> Outliers:
    from lamella.verbs.predictors.label_errors import label_errors
    from lamella.verbs.predictors.training_set import read_training_set

    count = count_and_radius(snapshot, k, None)[0]
    training = read_training_set(
        snapshot, labels, group, load_metric(snapshot, metric_name), metric_name is None, scale, progress
    )
    scores, suggested = label_errors(training)
    members, notes = training.labels.members, [*training.notes]
    rows = np.flatnonzero(np.isin(members, chosen_items(snapshot, where)) & training.testable)
    rows = rows[highest(scores[rows], count)]
    if untested := np.count_nonzero(~training.testable):
        notes.append(
            f"{untested:,} items are not judged, since nothing held apart from them has their label."
        )
    columns = {
        "rank": np.arange(1, len(rows) + 1),
        "id": snapshot.ids[members[rows]].tolist(),
        "score": scores[rows],
        "label": [training.labels.values[code] for code in training.labels.codes[rows]],
        "prediction": [suggested[row] for row in rows],
    }
    found = Outliers(columns, notes)
    found.scale = training.labels.scale
    return found


def chosen_items(snapshot: Snapshot, where: Filter) -> Ints:
    allowed = snapshot.allowed(where)
    return np.arange(snapshot.count) if allowed is None else np.flatnonzero(allowed)


def highest(scores: Floats, count: int) -> Ints:
    return np.argsort(-scores, kind="stable")[:count]
