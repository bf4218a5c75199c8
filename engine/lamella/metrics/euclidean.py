"""The straight-line baseline: an exact scan of the standardised features."""

from collections.abc import Callable, Sequence

import numpy as np

from lamella.arrays import Floats, Ints, Mask
from lamella.index.records import Model
from lamella.index.residual import Residual
from lamella.index.space import project, rows_differ
from lamella.metrics.metric import Metric
from lamella.queries import NewItem, Origin


class EuclideanMetric(Metric):
    """Between given points. Only those can be queries."""

    def __init__(self, name: str, points: Floats) -> None:
        self.name, self.item_count, self._points = name, len(points), points
        self._norms = np.einsum("ij,ij->i", points, points)
        self._largest_norm = self._norms.max(initial=0)

    def nearest(self, origin: Origin, k: int, allowed: Mask | None, within: float) -> tuple[Ints, Floats]:
        # The expanded square is fast but inexact, so it only draws up a shortlist.
        point = self._point(origin)
        scores = self._norms - 2 * (self._points @ point)
        if allowed is not None:
            scores[~allowed] = np.inf
        if not isinstance(origin, NewItem):
            scores[origin] = np.inf
        slack = 1e-11 * (self._largest_norm + point @ point)
        limit = min(np.partition(scores, k - 1)[k - 1] + slack, np.finfo(float).max)
        shortlist = np.flatnonzero(scores <= limit)
        distances = self._apart(origin, shortlist, _lengths(self._points[shortlist] - point))
        order = np.argsort(distances, kind="stable")[:k]
        order = order[distances[order] <= within]
        return shortlist[order], distances[order]

    def distances(self, origins: Sequence[Origin], targets: Ints) -> Floats:
        points, matrix = self._points[targets], np.empty((len(origins), len(targets)))
        for row, origin in enumerate(origins):
            matrix[row] = self._apart(origin, targets, _lengths(points - self._point(origin)))
        return matrix

    def distance(self, origin: Origin, target: Origin) -> float:
        return float(_lengths(self._point(target)[None] - self._point(origin))[0])

    def _point(self, origin: Origin) -> Floats:
        assert not isinstance(origin, NewItem)
        return np.asarray(self._points[origin])

    def _apart(self, origin: Origin, targets: Ints, lengths: Floats) -> Floats:
        """The distances, from the lengths between the points."""
        return lengths


class EuclideanIndex(EuclideanMetric):
    """Between rows of features: their points, their residuals, and never 0 if they differ."""

    def __init__(self, name: str, points: Floats, model: Model, load_features: Callable[[], Floats]) -> None:
        self._model, self._residual, self._load_features = model, Residual(model), load_features
        if self._residual.exists:
            points = np.hstack([points, self._residual(load_features())])
        super().__init__(name, points)

    def distance(self, origin: Origin, target: Origin) -> float:
        length, least = super().distance(origin, target), self._model.constants.least_distance
        if length >= least:
            return length
        return least if rows_differ(self._features(origin), self._features(target))[0] else 0.0

    def _point(self, origin: Origin) -> Floats:
        if not isinstance(origin, NewItem):
            return super()._point(origin)
        features = self._features(origin)
        return np.append(project(self._model, features), self._residual(features))

    def _apart(self, origin: Origin, targets: Ints, lengths: Floats) -> Floats:
        least = self._model.constants.least_distance
        close = lengths < least
        if not isinstance(origin, NewItem):
            close &= targets != origin
        if close.any():
            lengths[close] = least * rows_differ(
                self._load_features()[targets[close]], self._features(origin)
            )
        return lengths

    def _features(self, origin: Origin) -> Floats:
        return (self.features_of(origin) if isinstance(origin, NewItem) else self._load_features()[origin])[
            None
        ]


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))
