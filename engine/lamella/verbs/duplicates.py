"""Groups of items that are copies of one another."""

import numpy as np

from lamella.arrays import Floats, Ints
from lamella.index.space import standardise
from lamella.metrics.euclidean import EuclideanMetric
from lamella.metrics.learned.components.inputs import stored_items
from lamella.metrics.loading import load_metric
from lamella.metrics.metric import Metric
from lamella.progress import Progress
from lamella.queries import Filter
from lamella.reading.snapshot import Snapshot
from lamella.results import Duplicates
from lamella.validation.copies.links import NO_LINKS, Surroundings, equal_rows, joined
from lamella.validation.copies.rows import Cells
from lamella.verbs.limits import count_and_radius
from lamella.verbs.outliers import chosen_items

_NEIGHBOURS, _COMPARED = 16, 3
_GAP = 0.2, (0.003, 0.003), 0.1
"""Far stricter than for honest scores, since a false find here may cost somebody an item."""


def duplicates(
    snapshot: Snapshot, within: float | None, where: Filter, metric_name: str | None, progress: Progress
) -> Duplicates:
    radius, members = count_and_radius(snapshot, 1, within)[1], chosen_items(snapshot, where)
    metric: Metric
    if snapshot.entries or metric_name is not None or not snapshot.count or snapshot.is_samples:
        metric = load_metric(snapshot, metric_name)
    else:  # An archive is best cleaned before it is indexed.
        metric = EuclideanMetric("euclidean", _points(snapshot, np.arange(snapshot.count)))
    progress("Finding copies", 0, 1)
    links: list[Ints] = []
    notes: list[str] = []
    if len(members) > 1 and (within is not None or snapshot.is_samples):
        links = _within(metric, members, 0.0 if within is None else radius)
    elif len(members) > 1:
        links, notes = _evident(snapshot, members)
    progress("Finding copies", 1, 1)

    sets = joined(len(members), links)
    rows = np.flatnonzero(np.bincount(sets)[sets] > 1)
    rows = rows[np.lexsort((-_sizes(snapshot)[members[rows]], sets[rows]))]
    _, starts, numbers = np.unique(sets[rows], return_index=True, return_inverse=True)
    items, firsts = members[rows], members[rows[starts]][numbers]
    distances = [metric.distance(a, b) for a, b in zip(firsts.tolist(), items.tolist(), strict=True)]
    columns = {
        "group": numbers + 1,
        "id": snapshot.ids[items].tolist(),
        "distance": np.array(distances, np.float64),
        "original": snapshot.ids[firsts].tolist(),
    }
    found = (
        f"Copies: {len(items) - len(starts):,}, of {len(starts):,} originals among {len(members):,} items."
    )
    return Duplicates(columns, [found, *notes])


def _evident(snapshot: Snapshot, members: Ints) -> tuple[list[Ints], list[str]]:
    """From the items themselves: a metric may rightly join unlike items, and part resized copies."""
    layout = snapshot.layout
    if layout.kind == "image":
        from lamella.validation.copies.pictures import twins

        found = twins(snapshot, members)
        note = f"{found.unseen:,} images have neither a preview nor their file. Only their exact copies show."
        return [found.copies, equal_rows(snapshot.features[members])], [note] * bool(found.unseen)
    points = _points(snapshot, members)
    if layout.kind != "table":
        tight = Surroundings(points, _NEIGHBOURS).before_a_gap(*_GAP)
        return [equal_rows(snapshot.features[members]), tight], []
    cells = Cells(stored_items(snapshot, [column.name for column in layout.columns], members))
    around = Surroundings(points[:, cells.measured], _NEIGHBOURS)
    return cells.copies(around.links(_COMPARED), around.before_a_gap(*_GAP)), []


def _points(snapshot: Snapshot, members: Ints) -> Floats:
    features = snapshot.features[members]
    return standardise(features, snapshot.layout.groups) if features.size else features


def _within(metric: Metric, members: Ints, radius: float) -> list[Ints]:
    """Links that join whatever a chain of steps within the radius joins."""
    found, distances = metric.nearest_among(members.tolist(), members, min(_NEIGHBOURS, len(members)))
    rows, ranks = np.nonzero(distances <= radius)
    links = [NO_LINKS, np.array([rows, np.searchsorted(members, found[rows, ranks])])]
    # An item whose list is full may reach more. Only those outside its set can add anything.
    sets, outside = joined(len(members), links), metric.mask_of(members)
    for row in np.flatnonzero(distances[:, -1] <= radius).tolist():
        outside[members] = apart = sets != sets[row]
        if apart.any() and len(
            more := metric.nearest(int(members[row]), int(apart.sum()), outside, radius)[0]
        ):
            more = np.searchsorted(members, more)
            links.append(np.array([np.full(len(more), row), more]))
            sets[np.isin(sets, sets[more])] = sets[row]
    return links


def _sizes(snapshot: Snapshot) -> Floats:
    """Of copies, the widest image or the fullest row is the one to keep; then the oldest."""
    if snapshot.layout.kind == "image" and snapshot.layout.find("width_px"):
        return np.nan_to_num(stored_items(snapshot, ["width_px"]).numbers("width_px"))
    return np.asarray(np.sum(~np.isnan(snapshot.features), axis=1), np.float64)
