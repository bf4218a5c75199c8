import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score

from lamella.graph.medoids import _silhouette, k_medoids, robust_medoids


@given(seed=st.integers(0, 10**6), k=st.integers(1, 5))
def test_no_single_swap_improves_the_result(seed, k):
    random = np.random.default_rng(seed)
    points, weights = random.normal(size=(25, 2)), random.integers(1, 4, 25).astype(float)
    matrix = cdist(points, points)
    medoids, labels = k_medoids(matrix, k, seed, weights=weights)
    cost = matrix[medoids].min(axis=0) @ weights
    assert labels.tolist() == matrix[medoids].argmin(axis=0).tolist()
    for slot in range(k):
        for candidate in range(25):
            swapped = [*np.delete(medoids, slot), candidate]
            assert matrix[swapped].min(axis=0) @ weights >= cost - 1e-9


def test_equal_items_still_give_k_clusters():
    medoids, labels = k_medoids(np.zeros((6, 6)), 3)
    assert len(set(medoids)) == len(set(labels)) == 3


@given(seed=st.integers(0, 10**6))
def test_the_silhouette_is_scikit_learns(seed):
    random = np.random.default_rng(seed)
    points, labels = random.normal(size=(20, 2)), np.r_[0, 7, random.integers(2, 5, 18)]
    assert _silhouette(cdist(points, points), labels) == pytest.approx(silhouette_score(points, labels))


@pytest.mark.parametrize(("apart", "odd_get_a_cluster"), [(8, False), (0, True)])
def test_an_odd_tenth_gets_no_cluster_beside_two_plain_kinds(apart, odd_get_a_cluster):
    kinds = np.repeat([0, 1, 2], [90, 90, 20])
    points = np.random.default_rng(0).normal(size=(200, 8))
    points[:, 0] += np.array([0, apart, 60])[kinds]
    labels = robust_medoids(cdist(points, points), 2, 2.0)[1]
    expected = kinds == 2 if odd_get_a_cluster else kinds > 0
    assert ((labels != labels[0]) == expected).all()
