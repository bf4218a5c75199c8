"""A 2-D map of the archive, on which near items under a metric lie near each other.

Pivot MDS (Brandes and Pich) gives the coarse arrangement from a few searches. From that start, a few
rounds of t-SNE on the metric's own neighbours are enough.
"""

import threading
from collections.abc import Hashable
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
from openTSNE import TSNE, affinity, initialization
from openTSNE.nearest_neighbors import PrecomputedNeighbors

from lamella.arrays import Floats
from lamella.graph.neighbours import nearest_neighbours
from lamella.metrics.loading import load_metric
from lamella.metrics.metric import Metric
from lamella.reading.snapshot import Snapshot
from lamella.results import SqlResult
from lamella.store import checksums
from lamella.store.file import ArchiveFile

PIVOTS = 16
NEIGHBOURS = 10
MOST_SCANS = 2000
"""A metric without a graph scans every item for each search. Past this size, the MDS tells the neighbours."""

_MDS_AXES = 6
_LEAST_ASPECT = 1.5  # t-SNE makes discs, and screens are wide.
_DRAWN: WeakKeyDictionary[ArchiveFile, dict[str, tuple[Hashable, Floats]]] = WeakKeyDictionary()
_DRAWING = threading.Lock()


def item_map(snapshot: Snapshot, metric_name: str | None) -> SqlResult:
    """A map is slow to get, so that of an index outlasts edits to columns. A learned metric may read any."""
    entry = snapshot.entry(metric_name)
    with snapshot.reading() as connection:
        stored = [
            checksums.stored(connection, *of) for of in (["features"], ["metric_parameters", entry.key])
        ]
    version = (entry, snapshot.numbers.tobytes(), *stored) if entry.traits.is_index else snapshot.stamp
    drawn = _DRAWN.setdefault(snapshot.file, {})
    if (kept := drawn.get(entry.key)) is None or kept[0] != version:
        metric = load_metric(snapshot, entry.name)
        with _DRAWING:  # A second request for it waits for the first.
            if (kept := drawn.get(entry.key)) is None or kept[0] != version:
                kept = drawn[entry.key] = version, map_points(metric)
    return SqlResult(
        pa.table({"id": pa.array(snapshot.ids, pa.string()), "x": kept[1][:, 0], "y": kept[1][:, 1]})
    )


def map_points(metric: Metric) -> Floats:
    """A row of (x, y) for each item, within the unit square. The same metric gives the same map."""
    if metric.item_count < 2:
        return np.full((metric.item_count, 2), 0.5)
    coarse = _pivot_mds(metric)
    points = coarse[:, :2]
    if metric.item_count > 2 * NEIGHBOURS and points.any():
        points = _lay_out(metric, coarse)
        points = points @ np.linalg.eigh(np.cov(points.T))[1][:, ::-1]  # The long axis lies across.
        points[:, 0] *= max(1, _LEAST_ASPECT * np.ptp(points[:, 1]) / np.ptp(points[:, 0]))
    centred = points - (points.min(axis=0) + points.max(axis=0)) / 2
    return np.asarray(0.5 + centred / (np.ptp(centred, axis=0).max() or 1))


def _lay_out(metric: Metric, coarse: Floats) -> Floats:
    count = metric.item_count
    if not metric.scans or count <= MOST_SCANS:
        neighbours = metric.nearest_many(list(range(count)), NEIGHBOURS, None, np.inf)[0]
    else:
        neighbours = nearest_neighbours(coarse.astype(np.float32), NEIGHBOURS).indices.astype(np.int64)
    # Ranks stand in for distances, whose scale differs from one kind of metric to the next.
    known = PrecomputedNeighbors(neighbours, np.tile(np.sqrt(np.arange(NEIGHBOURS) + 1.0), (count, 1)))
    # Equal items could never push each other apart.
    start = initialization.jitter(initialization.rescale(coarse[:, :2].copy()), random_state=0)
    rounds = int(np.clip(200_000 / count, 25, 150))
    # A firm pull gathers the clusters of a large map. A loose one leaves a small map room for its pictures.
    pull = max(0.7, (count / 2000) ** 0.25)
    tsne = TSNE(early_exaggeration_iter=rounds, n_iter=rounds, exaggeration=pull, random_state=0)
    links = affinity.PerplexityBasedNN(knn_index=known, perplexity=min(8.5 * pull, NEIGHBOURS - 0.1))
    return np.array(tsne.fit(affinities=links, initialization=start))


def _pivot_mds(metric: Metric) -> Floats:
    everyone = np.arange(metric.item_count)
    squares = (
        metric.distances(np.random.default_rng(0).permutation(everyone)[:PIVOTS].tolist(), everyone) ** 2
    )
    squares -= squares.mean(axis=0)
    _, values, axes = np.linalg.svd(squares - squares.mean(axis=1, keepdims=True), full_matrices=False)
    return np.asarray((axes.T * np.sqrt(values))[:, :_MDS_AXES])
