"""The straight-line baseline: an exact scan of the standardised features."""

from collections.abc import Sequence

import numpy as np

from lamella.arrays import Floats, Ints, Mask
from lamella.index.records import Model
from lamella.query.metric import Metric, NewItem, Origin


class EuclideanMetric(Metric):
    def __init__(self, name: str, points: Floats, model: Model | None = None) -> None:
        """Without the model that made the points, only stored items can be queries."""
        self.name, self.item_count = name, len(points)
        self._model, self._points = model, points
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
        distances = _lengths(self._points[shortlist] - point)
        order = np.argsort(distances, kind="stable")[:k]
        order = order[distances[order] <= within]
        return shortlist[order], distances[order]

    def distances(self, origins: Sequence[Origin], targets: Ints) -> Floats:
        points, matrix = self._points[targets], np.empty((len(origins), len(targets)))
        for row, origin in enumerate(origins):
            matrix[row] = _lengths(points - self._point(origin))
        return matrix

    def distance(self, origin: Origin, target: Origin) -> float:
        return float(_lengths(self._point(target)[None] - self._point(origin))[0])

    def path(self, origin: Origin, target: Origin) -> tuple[list[Origin], Floats]:
        if origin == target:
            return [origin], np.zeros(1)
        return [origin, target], np.array([0.0, self.distance(origin, target)])

    def _point(self, origin: Origin) -> Floats:
        if isinstance(origin, NewItem):
            from lamella.index.space import project

            assert self._model is not None
            return np.asarray(project(self._model, origin.features[None])[0], np.float64)
        return np.asarray(self._points[origin])


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))
