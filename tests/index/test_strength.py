"""The learned steps of `adaptive` act as far as the rows bear out, and alike for any seed and order."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from benchmarks import baselines, floor, retrieval
from benchmarks.datasets import prepared
from lamella.index.settings import ALL_STEPS
from lamella.metrics.build import build_index
from lamella.metrics.geodesic import coordinates
from lamella.metrics.geodesic.coherence import coherence
from lamella_ingest.batch import FeatureGroup

QUICK = ALL_STEPS._replace(flow=False)


def classes(rows, columns, count, apart):
    """Classes that differ along a few directions, in which their members vary widely too."""
    random, labels = np.random.default_rng(0), np.arange(rows) % count
    leading = apart * random.normal(size=(count, 6))[labels] + random.normal(size=(rows, 6))
    features = leading @ random.normal(size=(6, columns)) + 2 * random.normal(size=(rows, columns))
    return prepared("x", features, labels, [FeatureGroup("x", columns, shared_scale=True)])


def test_coherence_counts_the_shared_neighbours():
    points = np.random.default_rng(0).normal(size=(60, 3))
    near = [set(row) for row in cdist(points, points).argsort(axis=1)[:, 1:11]]
    shared = np.mean([len(own & near[other]) / 10 for own in near for other in own])
    assert coherence(points) == pytest.approx((shared - 1 / 6) / (1 - 1 / 6))


@pytest.mark.parametrize("rows", [60, 200])
def test_with_few_rows_and_many_columns_it_keeps_up_with_a_straight_line(rows):
    data = classes(rows, 600, count=3, apart=0.7)
    found = retrieval.score(data, baselines.geodesic("adaptive", QUICK))
    assert (np.subtract(found, retrieval.score(data, baselines.euclidean)) > -floor.MARGIN).all()


def test_paths_keep_to_dense_regions_only_where_there_are_groups():
    cloud, groups = (classes(300, 40, count=12, apart=apart) for apart in (0, 5))
    powers = [build_index(d.features, d.groups, "adaptive", steps=QUICK).model.power for d in (cloud, groups)]
    assert powers == [2, 4]


def test_the_first_hits_outlast_another_seed_and_another_order():
    data = classes(200, 20, count=5, apart=2)
    seed, order = floor.same_first_hits(data, build_index(data.features, data.groups, "adaptive"))
    assert seed >= 0.95
    assert order == 1


def test_the_sample_of_a_large_archive_depends_on_neither_order_nor_units(monkeypatch):
    monkeypatch.setattr(coordinates, "SAMPLE", 80)
    random = np.random.default_rng(0)
    features, order = random.lognormal(size=(300, 4)), random.permutation(300)
    features[::7, 1] = np.nan
    first, second = (
        build_index(rows, [FeatureGroup("x", 4)], "adaptive", steps=QUICK)
        for rows in (features, features[order] * [1, 1e3, 1e-3, 7])
    )
    np.testing.assert_allclose(
        baselines.index_distances(second, np.arange(20)),
        baselines.index_distances(first, order[:20])[:, order],
        rtol=1e-3,
    )
