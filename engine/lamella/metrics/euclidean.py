"""The straight-line baseline: an exact scan of the standardised features."""

from collections.abc import Sequence

import numpy as np

from lamella.arrays import Floats, Ints, Mask
from lamella.graph.csr import NO_EDGES, Graph
from lamella.index.nodes import plain
from lamella.index.records import Extension, Index, IndexParts, Model, Nodes
from lamella.index.residual import Residual, fit_index_scaling
from lamella.index.settings import PointSettings
from lamella.index.space import distinct_rows, project, rows_differ
from lamella.metrics.build import Job
from lamella.metrics.metric import Metric
from lamella.queries import NewItem, Query


class EuclideanMetric(Metric):
    """Between given points. Only those can be queries."""

    def __init__(self, name: str, points: Floats) -> None:
        self.name, self.item_count, self._points = name, len(points), points
        self._norms = np.einsum("ij,ij->i", points, points)
        self._largest_norm = self._norms.max(initial=0)

    def nearest(self, query: Query, k: int, allowed: Mask | None, within: float) -> tuple[Ints, Floats]:
        # The expanded square is fast but inexact, so it only draws up a shortlist.
        point = self._point(query)
        scores = self._norms - 2 * (self._points @ point)
        if allowed is not None:
            scores[~allowed] = np.inf
        if not isinstance(query, NewItem):
            scores[query] = np.inf
        slack = 1e-11 * (self._largest_norm + point @ point)
        limit = min(np.partition(scores, k - 1)[k - 1] + slack, np.finfo(float).max)
        shortlist = np.flatnonzero(scores <= limit)
        distances = self._apart(query, shortlist, _lengths(self._points[shortlist] - point))
        order = np.argsort(distances, kind="stable")[:k]
        order = order[distances[order] <= within]
        return shortlist[order], distances[order]

    def distances(self, queries: Sequence[Query], targets: Ints) -> Floats:
        points, matrix = self._points[targets], np.empty((len(queries), len(targets)))
        for row, query in enumerate(queries):
            matrix[row] = self._apart(query, targets, _lengths(points - self._point(query)))
        return matrix

    def distance(self, query: Query, target: Query) -> float:
        return float(_lengths(self._point(target)[None] - self._point(query))[0])

    def _point(self, query: Query) -> Floats:
        assert not isinstance(query, NewItem)
        return np.asarray(self._points[query])

    def _apart(self, query: Query, targets: Ints, lengths: Floats) -> Floats:
        """The distances, from the lengths between the points."""
        return lengths


class EuclideanIndex(EuclideanMetric):
    """Between rows of features, by their points and residuals. Rows that differ are never at 0."""

    def __init__(self, name: str, model: Model[PointSettings], parts: IndexParts) -> None:
        self._model, self._residual, self._load_features = model, Residual(model), parts.features
        points = parts.nodes().points[parts.node_of_item].astype(np.float64)
        if self._residual.exists:
            points = np.hstack([points, self._residual(parts.features())])
        super().__init__(name, points)

    def distance(self, query: Query, target: Query) -> float:
        length, least = super().distance(query, target), self._model.constants.least_distance
        if length >= least:
            return length
        return least if rows_differ(self._features(query), self._features(target))[0] else 0.0

    def _point(self, query: Query) -> Floats:
        if not isinstance(query, NewItem):
            return super()._point(query)
        features = self._features(query)
        return np.append(project(self._model, features), self._residual(features))

    def _apart(self, query: Query, targets: Ints, lengths: Floats) -> Floats:
        least = self._model.constants.least_distance
        close = lengths < least
        if not isinstance(query, NewItem):
            close &= targets != query
        if close.any():
            lengths[close] = least * rows_differ(self._load_features()[targets[close]], self._features(query))
        return lengths

    def _features(self, query: Query) -> Floats:
        return (self.features_of(query) if isinstance(query, NewItem) else self._load_features()[query])[None]


def fit_euclidean(job: Job) -> Index:
    settings = PointSettings(seed=job.seed, constants=job.constants)
    model = Model(job.kind, 1.0, settings, fit_index_scaling(job.features, job.groups))
    points = project(model, job.features)
    firsts, node_of_row = distinct_rows(points)
    return Index(model, plain(points[firsts]), Graph.from_edges(NO_EDGES, len(firsts)), node_of_row)


class EuclideanPlacer:
    def __init__(self, model: Model[PointSettings], nodes: Nodes, *_: object) -> None:
        self._model, self._stored = model, nodes.points

    def extend(self, features: Floats, room: Nodes | None = None) -> Extension:
        """Rows on one point share a node even if they differ, since `EuclideanIndex` tells them apart."""
        stored, points = self._stored, project(self._model, features)
        # Only a node that shares a new row's first coordinate can equal it, so few nodes need sorting.
        suspects = np.flatnonzero(np.isin(stored[:, 0], points[:, 0]))
        firsts, numbers = distinct_rows(np.concatenate([stored[suspects], points]))
        known, fresh = firsts[firsts < len(suspects)], firsts[firsts >= len(suspects)] - len(suspects)
        node_of_distinct = np.append(suspects[known], len(stored) + np.arange(len(fresh))).astype(np.int32)
        return Extension(plain(points[fresh]), NO_EDGES, node_of_distinct[numbers[len(suspects) :]])


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))
