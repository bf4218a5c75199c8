"""Turns an index, stored or not, into a metric that answers queries."""

from collections.abc import Callable

import numpy as np

from lamella.arrays import Floats
from lamella.graph.search import GraphSearch
from lamella.index.despite.correction import corrections_of
from lamella.index.records import OVERLAP, Index, Model
from lamella.metrics.despite import Despite
from lamella.metrics.euclidean import EuclideanIndex
from lamella.metrics.geodesic.metric import GeodesicMetric
from lamella.metrics.metric import Metric
from lamella.reading.snapshot import Snapshot


def load_index(snapshot: Snapshot, name: str) -> Metric:
    if name not in snapshot.metrics:
        with snapshot.reading():
            model = snapshot.model(name)
            despite = Despite(snapshot, corrections := corrections_of(model))
            metric = _read(snapshot, name, model, lambda: despite.features)
        metric.correct = despite.of_query if corrections else None
        snapshot.metrics[name] = metric
    return snapshot.metrics[name]


def metric_of(index: Index, features: Floats) -> Metric:
    """For an index that is stored nowhere, and the rows that it was built on."""
    model, nodes = index.model, index.nodes
    if model.kind == "euclidean":
        points = nodes.points[index.node_of_row].astype(np.float64)
        return EuclideanIndex(model.kind, points, model, lambda: features)
    search = GraphSearch(index.graph, index.node_of_row, lambda: index.landmarks)
    return GeodesicMetric(model.kind, model, search, lambda: nodes, lambda: features)


def _read(snapshot: Snapshot, name: str, model: Model, load_features: Callable[[], Floats]) -> Metric:
    if model.kind == OVERLAP:
        from lamella.metrics.overlap.metric import OverlapMetric

        return OverlapMetric(name, model, snapshot)
    node_of_item = snapshot.node_of_item(name)
    if model.kind == "euclidean":
        points = snapshot.nodes(name).points[node_of_item].astype(np.float64)
        return EuclideanIndex(name, points, model, load_features)
    search = GraphSearch(snapshot.graph(name), node_of_item, lambda: snapshot.landmarks(name))
    return GeodesicMetric(name, model, search, lambda: snapshot.nodes(name), load_features)
