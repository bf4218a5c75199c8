"""The searches that serve many items at once, against all distances."""

import numpy as np
import pytest

from lamella.metrics import metric as base
from lamella.metrics.loading import load_metric


@pytest.fixture
def loaded(archive, metric):
    return archive._ask(None, load_metric, metric)


@pytest.mark.parametrize(
    ("origins", "members", "k"), [(240, 12, 5), (240, 4, 4), (30, 200, 7), (240, 240, 3)]
)
def test_nearest_among_is_exact(loaded, monkeypatch, origins, members, k):
    monkeypatch.setattr(base, "_BLOCK_CELLS", 700)
    sources, targets = (np.sort(np.random.default_rng(n).permutation(240)[:n]) for n in (origins, members))
    whole = loaded.distances(sources.tolist(), np.arange(240))
    items, distances = loaded.nearest_among(sources.tolist(), targets, k)
    np.testing.assert_allclose(distances, np.sort(whole[:, targets])[:, :k], atol=1e-9)
    np.testing.assert_allclose(np.take_along_axis(whole, items, axis=1), distances, atol=1e-9)
    assert np.isin(items, targets).all()


def test_cells_miss_few_and_never_understate(loaded, monkeypatch):
    everyone = np.arange(240)
    exact = loaded.nearest_among(range(240), everyone, 5)[1]
    for name, value in {"_MOST_PAIRS": 0, "_CELL": 20, "_CANDIDATES": 60}.items():
        monkeypatch.setattr(base, name, value)
    found = loaded.nearest_among(range(240), everyone, 5)[1]
    assert (found >= exact - 1e-9).all()
    assert np.isclose(found, exact).mean() > 0.9
