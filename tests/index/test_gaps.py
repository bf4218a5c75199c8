"""A gap is unknown: in stored rows, in added ones and in queries."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from benchmarks import baselines, datasets, dirt, retrieval
from benchmarks.retrieval_new import extended
from lamella.index import gaps
from lamella.index.settings import ALL_STEPS
from lamella.index.space import centred, locate
from lamella.metrics.build import build_index
from lamella.metrics.loading import metric_of
from lamella.queries import NewItem
from lamella_ingest.batch import FeatureGroup

QUICK = ALL_STEPS._replace(flow=False)


def build(features):
    return build_index(features, [FeatureGroup("x", features.shape[1])], "adaptive", steps=QUICK)


def related(rows, columns, noise=0.1):
    """Columns that three hidden ones explain, in four groups."""
    random, labels = np.random.default_rng(0), np.arange(rows) % 4
    hidden = 4 * np.eye(4, 3)[labels] + random.normal(size=(rows, 3))
    return hidden @ random.normal(size=(3, columns)) + random.normal(0, noise, (rows, columns)), labels


def neighbours(metric, origins, k=10):
    return metric.nearest_many(list(origins), k, None, np.inf)[0]


@given(st.integers(0, 1000))
def test_guesses_are_the_conditionals_of_the_mixture(seed):
    random = np.random.default_rng(seed)
    roots, means, shares = random.normal(size=(2, 4, 6)), random.normal(size=(2, 4)), np.array([0.3, 0.7])
    covariances = roots @ roots.transpose(0, 2, 1)
    heights = np.log(shares) - np.linalg.slogdet(covariances)[1] / 2
    values, missing = random.normal(size=(6, 4)), random.random((6, 4)) < [0, 0.5, 0.5, 0.5]
    for guess in gaps.guesses(gaps.Mixture(means, np.linalg.inv(covariances), heights), values, missing):
        for at, row in enumerate(guess.rows):
            gap, known, densities = missing[row], ~missing[row], []
            for part, (mean, whole) in enumerate(zip(means, covariances, strict=True)):
                slope = whole[gap][:, known] @ np.linalg.inv(whole[known][:, known])
                expected = mean[gap] + slope @ (values[row] - mean)[known]
                np.testing.assert_allclose(guess.values[part, at], expected, atol=1e-8)
                spread = whole[gap][:, gap] - slope @ whole[known][:, gap]
                np.testing.assert_allclose(guess.covariances[part, at], spread, atol=1e-8)
                densities.append(
                    multivariate_normal(mean[known], whole[known][:, known]).pdf(values[row, known])
                )
            np.testing.assert_allclose(
                guess.chances[:, at], shares * densities / (shares @ densities), atol=1e-8
            )


@pytest.mark.parametrize("columns", [8, 131])
def test_a_gap_is_filled_from_the_rest_of_its_row(columns):
    whole = related(300, columns)[0]
    gappy = dirt.with_gaps(whole, np.random.default_rng(1))
    model = build(gappy).model
    errors = (centred(model, gappy) - centred(model, whole))[np.isnan(gappy)]
    assert np.median(np.abs(errors)) < 0.1  # The mean is off by 0.7.
    np.testing.assert_array_equal(locate(model, gappy)[1] > 0, np.isnan(gappy).any(axis=1))


def test_gaps_cost_little_where_the_mean_costs_much():
    data = datasets.prepared("groups", *related(400, 12))
    gappy = dirt.dirtied(data, "a fifth of the cells missing")
    clean, filled, at_the_mean = (
        retrieval.score(each, baselines.geodesic("adaptive", steps))[1]
        for each, steps in [(data, QUICK), (gappy, QUICK), (gappy, QUICK._replace(filling=False))]
    )
    assert at_the_mean + 0.1 < filled > clean - 0.035


@pytest.mark.parametrize("added", [False, True])
@pytest.mark.parametrize(
    "rows", [related(400, 20, noise=1)[0], np.random.default_rng(0).normal(size=(400, 20))]
)
def test_rows_do_not_find_each_other_for_having_gaps(rows, added):
    rows = rows.copy()
    rows[300:, 5:] = np.nan
    index = extended(build(rows[:300]), rows[:300], rows[300:]) if added else build(rows)
    assert np.mean(neighbours(metric_of(index, rows), range(300, 400)) >= 300) < 0.3


@pytest.mark.parametrize("built_on", [81, 83, 150])
def test_an_empty_row_is_nobodys_neighbour(built_on):
    grid = np.indices((3, 3, 3, 3)).reshape(4, -1).T  # One of its rows is the mean.
    rows = np.r_[grid, np.full((70, 4), np.nan)]
    metric = metric_of(extended(build(rows[:built_on]), rows[:built_on], rows[built_on:]), rows)
    queries = [
        NewItem(np.array(row)) for row in ([1, 1, 1, 1.001], [1, np.nan, np.nan, np.nan], [99.0, 1, 1, 1])
    ]
    assert neighbours(metric, [*range(151), *queries], 80).max() < 81


def test_a_query_of_two_columns_finds_the_rows_that_have_its_values():
    whole = related(500, 10, noise=1)[0]
    rows = np.where(np.random.default_rng(1).random(whole.shape) < 0.5, np.nan, whole)
    query = np.r_[whole[7, :2] + 0.01, np.full(8, np.nan)]
    apart = np.square((rows - query)[:, :2] / np.nanstd(rows[:, :2], axis=0)).sum(axis=1)
    found = neighbours(metric_of(build(rows), rows), [NewItem(query)])[0]
    assert len(set(found) & set(np.argsort(apart)[:10])) >= 9


def test_a_query_that_lacks_little_is_placed_where_it_would_be_whole():
    rows = related(400, 12)[0]
    metric, whole = metric_of(build(rows[:380]), rows[:380]), rows[380:]
    lacking = np.where(np.arange(12) < 2, np.nan, whole)
    first, second = (neighbours(metric, map(NewItem, each)) for each in (whole, lacking))
    assert np.mean([np.isin(*pair) for pair in zip(first, second, strict=True)]) > 0.8
