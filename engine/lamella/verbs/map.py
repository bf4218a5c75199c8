"""A 2-D map of the archive, on which near items under a metric lie near each other.

Landmark MDS (de Silva and Tenenbaum) gives the coarse arrangement from a few searches. Then neighbours
attract and random pairs repel, by stochastic descent in the manner of UMAP, with the kernel 1 / (1 + d^2).
"""

import numpy as np
from numba import njit
from scipy.spatial import KDTree

from lamella.arrays import Floats, Ints
from lamella.graph.neighbours import nearest_neighbours
from lamella.metrics.geodesic.metric import GeodesicMetric
from lamella.metrics.metric import Metric

LANDMARKS = 24
NEIGHBOURS = 8
SAMPLE = 2000
"""A larger archive is laid out from a sample of this size, since few rounds cannot untangle many points."""

_MDS_AXES = 6
_ROUNDS, _REFINING_ROUNDS = 400, 30
_REPELLED_PER_PULL = 3
# A firm pull gathers clusters. A small map ends on a loose one, which leaves room for its pictures.
_FIRM_PULL, _LOOSE_PULL = 0.6, 0.11
# Keeps separate clusters close together, in a shape that suits a wide screen.
_GRAVITY_X, _GRAVITY_Y = 0.005, 0.0125


def map_points(metric: Metric) -> Floats:
    """A row of (x, y) for each item, within the unit square. The same metric gives the same map."""
    if metric.item_count < 2:
        return np.full((metric.item_count, 2), 0.5)
    coarse = _landmark_mds(metric)
    points = coarse[:, :2]
    if metric.item_count > 2 * NEIGHBOURS and points.any():
        points = _lay_out(metric, coarse)
        points = points @ np.linalg.eigh(np.cov(points.T))[1][:, ::-1]  # The long axis lies across.
    centred = points - (points.min(axis=0) + points.max(axis=0)) / 2
    return np.asarray(0.5 + centred / (np.ptp(centred, axis=0).max() or 1))


def _lay_out(metric: Metric, coarse: Floats) -> Floats:
    count, random = metric.item_count, np.random.default_rng(0)
    jitter = random.normal(0, 0.01, (count, 2))  # Equal items could never push each other apart.
    points: Floats = np.ascontiguousarray(2 * coarse[:, :2] / coarse[:, :2].std() + jitter)
    if count <= SAMPLE:
        _settle(points, _searched_neighbours(metric), _ROUNDS, _LOOSE_PULL)
        return points
    sample = random.permutation(count)[:SAMPLE]
    sketch = points[sample]
    _settle(sketch, _coarse_neighbours(coarse[sample]), _ROUNDS, _FIRM_PULL / 2)
    closest: Ints = KDTree(coarse[sample]).query(coarse)[1]
    points = sketch[closest] + jitter
    # A metric without a graph scans every item for each search.
    has_graph = isinstance(metric, GeodesicMetric)
    neighbours = _searched_neighbours(metric) if has_graph else _coarse_neighbours(coarse)
    _settle(points, neighbours, _REFINING_ROUNDS, _FIRM_PULL / 2)
    return points


def _landmark_mds(metric: Metric) -> Floats:
    everyone = np.arange(metric.item_count)
    landmarks = np.random.default_rng(0).permutation(everyone)[:LANDMARKS]
    squares = metric.distances(landmarks.tolist(), everyone) ** 2
    among = (squares[:, landmarks] + squares[:, landmarks].T) / 2
    means = among.mean(axis=0)
    values, vectors = np.linalg.eigh(-(among - means - means[:, None] + means.mean()) / 2)
    values, vectors = values[::-1][:_MDS_AXES], vectors[:, ::-1][:, :_MDS_AXES]
    real = values > 1e-9 * max(values[0], 0)
    inverse = vectors * real / np.sqrt(np.where(real, values, 1))
    return np.asarray((means - squares.T) @ inverse / 2)


def _searched_neighbours(metric: Metric) -> Ints:
    found = metric.nearest_many(list(range(metric.item_count)), NEIGHBOURS, None, np.inf)[0]
    return np.ascontiguousarray(found, np.int64)


def _coarse_neighbours(coarse: Floats) -> Ints:
    return np.ascontiguousarray(nearest_neighbours(coarse.astype(np.float32), NEIGHBOURS).indices, np.int64)


@njit(cache=True, nogil=True, fastmath=True)
def _settle(points: Floats, neighbours: Ints, rounds: int, last_pull: float) -> None:
    count, state = len(points), 1
    for done in range(rounds):
        rate = 1 - done / rounds
        strength = rate * (last_pull + (_FIRM_PULL - last_pull) * rate * rate)
        for item in range(count):
            x, y = points[item, 0] * (1 - rate * _GRAVITY_X), points[item, 1] * (1 - rate * _GRAVITY_Y)
            for other in neighbours[item]:
                dx, dy = x - points[other, 0], y - points[other, 1]
                pull = strength / (1 + dx * dx + dy * dy)
                x, y = x - pull * dx, y - pull * dy
                points[other, 0] += pull * dx
                points[other, 1] += pull * dy
                for _ in range(_REPELLED_PER_PULL):
                    # Park and Miller's generator: quick, and it leaves no shared state behind.
                    state = state * 48271 % 2147483647
                    stranger = state * count >> 31
                    dx, dy = x - points[stranger, 0], y - points[stranger, 1]
                    square = dx * dx + dy * dy
                    push = rate * (stranger != item) / ((0.05 + square) * (1 + square))
                    x, y = x + push * dx, y + push * dy
            points[item, 0], points[item, 1] = x, y
