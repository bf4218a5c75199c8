"""The fitting methods, on arrays."""

from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from scipy.optimize import minimize
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge

from lamella.groupings import encode
from lamella.learning import learnmet, ranking, selection
from lamella.learning.cross_validation import chance_precisions
from lamella.learning.discriminant import Discriminant
from lamella.learning.fold_distances import Block
from lamella.validation.folds import assign_folds, sample_in_pairs
from lamella.validation.ridge import fit_ridge, fit_ridge_dual, validation_rows
from lamella.validation.scores import retrieval_scores

seeds = st.integers(0, 10**6)


def gaps(*columns):
    return np.array([np.abs(np.subtract.outer(column, column)) for column in columns], np.float32)


def test_the_published_update_worked_on_paper():
    # Truth {0, 1} {2, 3}; found {0} {1, 2, 3}. False negative: (0, 1). False positives: (1, 2), (1, 3).
    # With weights (1, 2): DFN = 1 + 2 * 4 = 9, and DFP = mean(4, 5) + 2 * mean(1, 0) = 5.5.
    distances = gaps([0, 1, 5, 6], [0, 4, 3, 4])
    weights = learnmet.adjusted(
        np.array([1.0, 2.0]), distances, np.array([0, 0, 1, 1]), np.array([0, 1, 1, 1])
    )
    np.testing.assert_allclose(weights, [1 - 1 / 9 + 4.5 / 5.5, 2 - 8 / 9 + 1 / 5.5])


def test_the_update_with_no_false_positive_stops_at_zero():
    # One false negative, with DFN = 0.1 * 30 + 1 * 1.
    weights = learnmet.adjusted(np.array([0.1, 1]), gaps([0, 30], [0, 1]), np.array([0, 0]), np.array([0, 1]))
    np.testing.assert_allclose(weights, [0, 0.75])


def test_the_best_epoch_is_returned_and_the_threshold_stops_the_search():
    random, labels = np.random.default_rng(0), np.arange(60) % 3
    distances = gaps(labels + random.normal(0, 0.2, 60), *random.normal(0, 1.2, (3, 60)))
    errors = [learnmet.fit_weights(distances, labels, epochs, 0.0, 0)[1] for epochs in range(1, 25)]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < errors[0] / 2
    weights, error = learnmet.fit_weights(distances, labels, 25, errors[0], 0)
    assert (weights.tolist(), error) == ([1, 1, 1, 1], errors[0])


@given(seeds)
def test_newton_reaches_the_minimum_of_the_ranking_loss(seed):
    random = np.random.default_rng(seed)
    margins = random.normal(random.uniform(-0.5, 1, (5, 1, 1)), 1, (5, 3, 200)).astype(np.float32)
    margins[4] = margins[3]

    def loss(weights):
        return (
            np.log1p(np.exp(-np.tensordot(weights, margins, 1)).sum(axis=0)).mean()
            + 0.005 * weights @ weights
        )

    weights, reported = ranking.minimise(margins, np.full(5, 0.01))
    assert (weights >= 0).all()
    assert reported == pytest.approx(loss(weights), abs=1e-5)
    assert reported == pytest.approx(minimize(loss, np.zeros(5), bounds=[(0, None)] * 5).fun, abs=1e-3)


def test_a_contest_sets_a_partner_against_rivals_from_other_specimens():
    labels, groups = np.arange(24) % 2, np.arange(24) // 4
    distances = np.array([labels[:, None] != labels, groups[:, None] == groups], np.float32)
    by_label, by_specimen = ranking.contests([Block(distances, labels, groups)], 0)
    assert by_label.size
    assert (by_label == 1).all()
    assert (by_specimen == 0).all()


@given(seeds, st.sampled_from([1, 4]))
def test_left_out_scores_equal_those_of_a_refit(seed, group_size):
    random = np.random.default_rng(seed)
    inputs, targets = random.normal(size=(22, 5)), random.normal(size=(22, 2))
    groups = np.maximum(np.arange(22) // group_size * group_size, np.minimum(np.arange(22), 3))
    validation = validation_rows(groups, random)
    fit = fit_ridge(inputs, targets, np.eye(5), [2.0], validation)
    np.testing.assert_allclose(
        inputs @ fit.slopes + fit.offsets, Ridge(2).fit(inputs, targets).predict(inputs)
    )
    for row, scores in list(zip(validation.rows, fit.left_out, strict=True))[::7]:
        others = groups != groups[row]
        np.testing.assert_allclose(
            scores, Ridge(2).fit(inputs[others], targets[others]).predict(inputs[[row]])[0], atol=1e-6
        )


def test_the_dual_leaves_groups_out_as_a_refit_does():
    random = np.random.default_rng(0)
    inputs, targets, groups = (
        random.normal(size=(22, 5)),
        random.normal(size=(22, 2)),
        random.integers(12, size=22),
    )
    trusted = np.arange(22) > 2
    fit = fit_ridge_dual(inputs @ inputs.T, targets, [2.0], groups, trusted, trusted)
    for row in range(22):
        others = (groups != groups[row]) & trusted
        refit = Ridge(2, fit_intercept=False).fit(inputs[others], targets[others])
        np.testing.assert_allclose(fit.left_out[row], refit.predict(inputs[[row]])[0], atol=1e-4)


def test_the_linear_axes_are_fishers():
    random, labels = np.random.default_rng(0), np.arange(3000) % 3
    points = (random.normal(size=(3000, 5)) + 2 * np.eye(5)[labels]) @ random.normal(size=(5, 5))
    axes = Discriminant(points, labels, np.arange(3000)).linear_axes()
    assert subspace_angles(axes, LinearDiscriminantAnalysis().fit(points, labels).scalings_).max() < 0.05


@given(seeds)
def test_component_searches(seed):
    random = np.random.default_rng(seed)
    errors = {subset: random.random() for size in range(1, 8) for subset in combinations(range(7), size)}
    greedy, hybrid, best = (
        errors[search(errors.get, range(7))]
        for search in map(selection.SEARCHES.get, ("greedy", "hybrid", "exhaustive"))
    )
    assert min(errors.values()) == best <= hybrid <= greedy <= min(errors[at,] for at in range(7))


def test_the_hybrid_search_finds_a_pair_that_helps_only_together():
    def error(subset):
        return 0.0 if {1, 2} <= set(subset) else subset[0] / 10 + len(subset)

    assert selection.greedy(error, range(9)) == (0,)
    assert selection.hybrid(error, range(9)) == (1, 2)


@pytest.mark.parametrize("method", ["ranking", "learnmet"])
@pytest.mark.parametrize("search", selection.SEARCHES)
def test_a_search_drops_the_noise(make, samples, method, search):
    report = make(samples(45)).learn(
        "kind", method=method, select=search, components=["noise0", "signal"], epochs=3
    )
    assert report.weights == {"signal": 1, "noise0": 0}


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 9)), min_size=4, max_size=60), st.booleans())
def test_folds_share_no_item_and_no_specimen(rows, grouped):
    labels, groups = map(encode, zip(*rows, strict=True))
    groups = groups if grouped else np.arange(len(labels))
    fold_of = assign_folds(labels, groups, 3, np.random.default_rng(0), together=2)
    folds = [np.flatnonzero(fold_of == fold) for fold in range(3)]
    assert sorted(np.concatenate(folds)) == list(range(len(labels)))
    assert sum(len(set(groups[fold])) for fold in folds) == len(set(groups))
    for fold in () if grouped else folds:
        assert all((labels[fold] == label).sum() >= min(2, (labels == label).sum()) for label in labels[fold])


def test_a_sample_of_pairs_keeps_them_whole():
    labels = np.arange(1000) // 2
    sample = sample_in_pairs(np.arange(1000), labels, 100, np.random.default_rng(0))
    assert np.unique(labels[sample], return_counts=True)[1].tolist() == [2] * 50


def test_the_chance_level_is_the_mean_over_all_orders():
    labels = np.array([0, 0, 0, 1, 1, 1])
    orders = np.array(list(permutations(range(6))))
    scores = retrieval_scores(orders, np.zeros(len(orders), int), labels).average_precision
    assert chance_precisions(labels, np.arange(6))[0] == pytest.approx(scores.mean())
