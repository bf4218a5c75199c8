"""Columns that mean nothing, one-hot categories, wild cells and very many columns."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import chi2_contingency
from sklearn.metrics import adjusted_rand_score

from benchmarks import baselines, clustering, datasets, dirt, retrieval
from lamella.graph.neighbours import nearest_neighbours
from lamella.metrics.geodesic import adaptive, dependence
from lamella.metrics.geodesic.placement.adaptive import AdaptivePlacer
from lamella.metrics.loading import metric_of
from lamella.queries import NewItem
from lamella.verbs import cluster
from tests.index.test_gaps import QUICK, build, related

RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=(600, 4))
FACTORS = np.indices((5, 5, 4, 3, 2)).reshape(5, -1).T.astype(float)


def weights(values):
    units = [slice(column, column + 1) for column in range(values.shape[1])]
    return dependence.column_weights(values, units, np.random.default_rng(0))


@pytest.mark.parametrize("kind", list(dirt.DIRT)[2:])
def test_dirt_costs_little(kind):
    data, adaptive = (
        datasets.prepared("groups", *related(500, 8, noise=1)),
        baselines.geodesic("adaptive", QUICK),
    )
    dirty = dirt.dirtied(data, kind)
    assert retrieval.score(dirty, adaptive)[1] > retrieval.score(data, adaptive)[1] - 0.04
    assert clustering.adjusted_rand(dirty, adaptive)[0] > clustering.adjusted_rand(data, adaptive)[0] - 0.08


def test_the_dependence_of_two_categories_is_pearsons_chi_squared():
    first, second = RANDOM.integers(3, size=200), RANDOM.integers(4, size=200)
    ours, theirs = (dependence._functions(np.eye(4)[each]) for each in (first, second))
    expected = chi2_contingency(np.eye(3)[first].T @ np.eye(4)[second]).statistic
    assert 200 * np.square(ours.T @ theirs).sum() == pytest.approx(expected)


@pytest.mark.parametrize("relation", [np.exp, np.square, lambda x: np.cos(3 * x)])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_an_independent_column_loses_weight_but_never_all(relation, gaps):
    values = np.c_[relation(NOISE[:, 0]), NOISE]
    values[np.random.default_rng(1).random(values.shape) < gaps] = np.nan
    found = weights(values)
    assert found[:2].min() > 0.9
    assert np.all((found[2:] >= dependence.LEAST_WEIGHT) & (found[2:] < 0.3))


@pytest.mark.parametrize("lost", [0, 0.1])
def test_a_designed_experiment_keeps_its_factors_whether_or_not_they_have_an_effect(lost):
    response = FACTORS[:, 0] + 0.1 * NOISE[:, 0]
    runs = np.c_[FACTORS, response, response**2, NOISE[:, 1], np.sign(NOISE[:, 2])]
    found = weights(runs[np.random.default_rng(2).random(len(runs)) >= lost])
    assert found[:-2].min() == 1 > 3 * found[-2:].max()


def test_where_nothing_can_be_told_the_columns_are_alike():
    assert weights(NOISE).min() == weights(np.c_[NOISE[:12], NOISE[:12, 0]]).min() == 1


def test_an_independent_column_that_has_groups_of_its_own_still_separates_them():
    labels = np.arange(600) % 3
    features = np.c_[NOISE[:, :1] + 0.5 * NOISE[:, 1:3], labels + 0.05 * NOISE[:, 3]]
    assert (
        retrieval.score(datasets.prepared("x", features, labels), baselines.geodesic("adaptive", QUICK))[0]
        > 0.9
    )


def test_one_hot_columns_count_as_one():
    index = build(
        np.c_[NOISE[:, :2], np.eye(6)[np.random.default_rng(1).choice(6, 600, p=[0.5, *[0.1] * 5])]]
    )
    assert index.model.settings.categories == [[2, 8]]
    spreads = index.model.parameters["spreads"]
    np.testing.assert_allclose([*spreads[:2], np.linalg.norm(spreads[2:])], 1, rtol=1e-6)


@pytest.mark.parametrize("value", [-999, 1e30])
def test_a_wild_cell_leaves_its_row_odd_and_the_others_as_they_were(value):
    rows = related(300, 6, noise=0.5)[0]
    wild = rows.copy()
    wild[:3, 2] = value
    before, after = (
        metric_of(build(each), each).distances(range(300), np.arange(300)) for each in (rows, wild)
    )
    assert np.corrcoef(before[3:, 3:].ravel(), after[3:, 3:].ravel())[0, 1] > 0.95
    reach = np.sort(after, axis=1)[:, 10]
    assert reach[:3].min() > 3 * reach[3:].max()


@pytest.mark.parametrize("largest_exact", [3000, 10])
def test_outliers_get_no_cluster_but_a_small_sparse_group_does(largest_exact, monkeypatch):
    monkeypatch.setattr(cluster, "LARGEST_EXACT", largest_exact)
    labels = np.repeat([0, 1, 2], [280, 280, 40])
    rows = NOISE[:, :2] * np.array([1, 1, 4])[labels, None] + np.array([[0, 0], [12, 12], [45, -20]])[labels]
    rows[:4, 0], rows[4, 1] = -999, 5000
    metric = metric_of(build(rows), rows)
    medoids, found = cluster.cluster(metric, np.arange(600), 3)
    assert adjusted_rand_score(labels[5:], found[5:]) == 1
    assert found.tolist() == metric.distances(medoids.tolist(), np.arange(600)).argmin(axis=0).tolist()


@pytest.mark.parametrize("columns", [2, 8])
@pytest.mark.parametrize("exact_points", [12_000, 100])
def test_a_handicap_is_added_to_the_squared_distance(columns, exact_points, monkeypatch):
    monkeypatch.setattr("lamella.graph.neighbours.EXACT_POINTS", exact_points)
    points, handicaps = related(600, columns)[0].astype(np.float32), np.float32(NOISE[:, 0] ** 2)
    expected = (cdist(points, points, "sqeuclidean") + handicaps + np.diag([np.inf] * 600)).argsort()[:, :5]
    assert np.mean(nearest_neighbours(points, 5, handicaps=handicaps).indices == expected) > 0.97


def test_many_rows_keep_the_leading_axes_and_a_query_then_reads_no_features(monkeypatch):
    monkeypatch.setattr(adaptive, "MANY_ROWS", 200)
    rows = related(200, 110)[0]
    index = build(rows)
    assert index.nodes.points.shape[1] == adaptive.MOST_AXES
    AdaptivePlacer(index.model, index.nodes, index.graph, None).link(rows[:2] + 0.1)
    parameters = index.model.parameters
    unseen = np.linalg.svd(parameters["axes"])[0][:, -1] / parameters["gain"]
    assert metric_of(index, rows).distance(NewItem(rows[0] + 1e-6 * unseen), 0) > 0


def test_single_precision_features_give_the_same_index():
    rows = dirt.with_gaps(related(100, 5)[0], RANDOM).astype(np.float32)
    np.testing.assert_equal(tuple(build(rows).graph), tuple(build(rows.astype(np.float64)).graph))


def test_levels_are_compared_by_their_steps():
    index = build(FACTORS[:120, 1:])
    found = baselines.index_distances(index, np.arange(120))
    assert index.model.power == 2
    assert np.corrcoef(found.ravel(), cdist(index.nodes.points, index.nodes.points).ravel())[0, 1] > 0.8
    assert not build(NOISE).model.settings.lattice
