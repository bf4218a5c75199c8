import numpy as np
import pytest
from scipy.spatial import KDTree

import lamella
from lamella.analysis import map as map_module
from lamella.analysis.map import map_points
from lamella.query.euclidean import EuclideanMetric
from lamella.query.loading import load_metric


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


def test_a_graph_metric_is_laid_out_from_a_sample(image_path, monkeypatch):
    monkeypatch.setattr(map_module, "SAMPLE", 18)
    with lamella.connect(image_path) as archive:
        points = map_points(archive.read(load_metric, "adaptive"))
    # The images are numbered by their blur.
    assert np.median(np.abs(KDTree(points).query(points, 2)[1][:, 1] - np.arange(24))) <= 3
