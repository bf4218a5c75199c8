import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from lamella.graph.medoids import k_medoids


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
