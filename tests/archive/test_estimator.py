import numpy as np
import pytest
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_moons
from sklearn.manifold import TSNE
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from lamella import NeighborsTransformer


@parametrize_with_checks([NeighborsTransformer(5)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_euclidean_kind_is_scikit_learns_on_standardised_columns():
    points = np.random.default_rng(0).normal(size=(40, 3)) * [1, 50, 0.1]
    expected = make_pipeline(StandardScaler(), KNeighborsTransformer(n_neighbors=4)).fit_transform(points)
    found = NeighborsTransformer(4, kind="euclidean").fit_transform(points)
    assert found.nnz == expected.nnz
    np.testing.assert_allclose(found.toarray(), expected.toarray(), atol=1e-5)


@pytest.mark.parametrize("count", [0, 2.5, "5"])
def test_a_bad_count_is_named_before_any_training(count):
    with pytest.raises(ValueError, match=f"n_neighbors .* not {count!r}"):
        NeighborsTransformer(count).fit(np.eye(9))


def test_it_gives_the_archives_neighbours(archive, rows):
    distances, neighbours = NeighborsTransformer().fit(rows.select(["x", "y", "z"]).to_pandas()).kneighbors()
    hits = archive.nearest("r4")
    assert [f"r{row}" for row in neighbours[4]] == hits.ids
    assert distances[4] == pytest.approx(hits.distances)


def test_dbscan_and_tsne_take_the_graph():
    points, labels = make_moons(200, noise=0.04, random_state=0)
    graph = NeighborsTransformer(70).fit_transform(points)
    found = DBSCAN(eps=graph.data.max(), metric="precomputed").fit_predict(graph)
    assert adjusted_rand_score(labels, found) > 0.9
    embedded = TSNE(metric="precomputed", init="random", perplexity=5, max_iter=250).fit_transform(graph)
    assert embedded.shape == (200, 2)
