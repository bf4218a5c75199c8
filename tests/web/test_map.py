import numpy as np
import pytest
from scipy.spatial import KDTree

from lamella.metrics.build import build_index
from lamella.metrics.euclidean import EuclideanMetric
from lamella.metrics.loading import metric_of
from lamella.verbs.map import map_points
from lamella_ingest.batch import FeatureGroup


def test_the_map_keeps_neighbours_that_a_projection_loses():
    def share_kept(points):
        closest = KDTree(points).query(points, 2)[1][:, 1]
        return np.mean(np.abs(closest - np.arange(len(points))) <= 5)

    tangle = np.sin(np.outer(np.linspace(0, 20, 400), np.sqrt(np.arange(1, 13))))
    metric = EuclideanMetric("tangle", tangle)
    points, principal_axes = map_points(metric), np.linalg.svd(tangle - tangle.mean(axis=0))[2][:2]
    assert share_kept(points) > 0.9 > share_kept(tangle @ principal_axes.T)
    assert np.array_equal(points, map_points(metric))


@pytest.mark.parametrize("count", [1, 2, 3, 40])
@pytest.mark.parametrize("spread", [0, 1])
def test_tiny_and_flat_archives_have_maps(count, spread):
    points = map_points(EuclideanMetric("line", spread * np.arange(count, dtype=float)[:, None]))
    assert points.shape == (count, 2)
    assert np.all(np.abs(points - 0.5) < 0.5 + 1e-9)


def test_a_graph_metric_is_laid_out_along_its_graph():
    turns = np.linspace(3, 12, 300)
    spiral = np.c_[turns * np.cos(turns), turns * np.sin(turns)]
    points = map_points(metric_of(build_index(spiral, [FeatureGroup("xy", 2)], "adaptive"), spiral))
    # The items are numbered along the spiral. On a random map the median gap would be near 90.
    assert np.median(np.abs(KDTree(points).query(points, 2)[1][:, 1] - np.arange(300))) <= 3
