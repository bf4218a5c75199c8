import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score, average_precision_score, rand_score

from lamella.validation.scores import mean_jaccard, pair_counts, retrieval_scores


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=2, max_size=40))
def test_pair_scores_match_scikit_learn(pairs):
    truth, predicted = zip(*pairs, strict=True)
    counts = pair_counts(truth, predicted)
    assert counts.adjusted_rand == pytest.approx(adjusted_rand_score(truth, predicted))
    assert counts.error == pytest.approx(1 - rand_score(truth, predicted))


@given(st.integers(0, 10**6))
def test_retrieval_leaves_out_the_group_and_matches_scikit_learn(seed):
    random = np.random.default_rng(seed)
    labels, groups, distances = np.arange(40) % 3, np.arange(40) // 4, random.random((1, 40))
    scores = retrieval_scores(distances, [1], labels, 5, groups)
    relevant, others = labels[4:] == 1, distances[0, 4:]
    assert scores.average_precision[0] == pytest.approx(average_precision_score(relevant, -others))
    assert scores.precision[0] == relevant[np.argsort(others)[:5]].mean()


def test_ties_do_not_leak_the_file_order():
    scores = retrieval_scores(np.zeros((1, 1000)), [0], np.arange(1000) // 100, 50)
    assert scores.precision[0] < 0.3


def test_jaccard_by_hand():
    assert mean_jaccard(["a", "a", "a", "b"], [0, 0, 1, 1]) == pytest.approx((2 / 3 + 1 / 2) / 2)
