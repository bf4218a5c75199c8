"""The grid, the codebook and the search for places, on arrays."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lamella.places import search
from lamella.places.atlas import Atlas
from lamella.places.scan import best_windows
from lamella_ingest.images.parts import grid
from lamella_ingest.images.parts.codebook import STAGE_WIDTHS, SUBSPACES, WIDTH, Codebook, fit_codebook

CHANNELS = sum(STAGE_WIDTHS)


@pytest.fixture(scope="module")
def sample():
    """Turning changes every second channel entirely, and leaves the others."""
    random = np.random.default_rng(0)
    cells, fresh = random.standard_normal((2, 1500, CHANNELS), np.float32)
    return cells, np.where(np.arange(CHANNELS) % 2, fresh, cells)


@pytest.fixture(scope="module")
def codebook(sample):
    return fit_codebook(*sample)


@pytest.fixture(scope="module")
def atlas(codebook):
    """Noise. Image 0 has a patch of 2 x 4 cells, which image 7 has too, and image 150 on its side."""
    random = np.random.default_rng(1)
    found = Atlas(1.0, codebook, random.integers(100, 140, (200, 2)))
    found.buffer[:] = random.integers(256, size=found.buffer.size)
    for image in range(200):
        found.codes(image)[-1] = 128
    patch = found.codes(0)[:, 1:3, 1:5]
    found.codes(7)[:, 4:6, 2:6], found.codes(150)[:, 2:6, 3:5] = patch, patch.swapaxes(1, 2)
    return found


@given(st.floats(24, 120), st.floats(1, 60))
def test_shares_average_the_interpolated_cells(centre, side):
    cells = np.random.default_rng(0).normal(size=10)
    points = centre + grid.core(side) * (np.arange(2000) + 0.5 - 1000) / 2000
    expected = np.interp(points, grid.STRIDE * np.arange(10), cells).mean()
    assert grid.shares(10, centre, side) @ cells == pytest.approx(expected, abs=1e-4)


def test_the_projection_keeps_what_turning_leaves(sample, codebook):
    first, second = map(codebook.project, sample)
    assert np.square(first).sum(axis=1).mean() == pytest.approx(1, rel=0.1)
    assert np.square(first - second).sum(axis=1).mean() < 0.3  # It is 1 for a random projection.


def test_codes_keep_direction_and_length(sample, codebook):
    vectors = codebook.project(sample[0][:60]) * np.geomspace(0.2, 8, 60, dtype=np.float32)[:, None]
    decoded = Codebook.from_bytes(codebook.to_bytes()).decode(codebook.encode(vectors))
    np.testing.assert_allclose((decoded * vectors).sum(axis=1), np.square(vectors).sum(axis=1), rtol=0.02)
    assert (np.linalg.norm(decoded - vectors, axis=1) < 0.45 * np.linalg.norm(vectors, axis=1)).all()


@pytest.mark.parametrize("window", [(1, 1), (2, 5), (40, 3)])
def test_the_scan_agrees_with_decoding(window, atlas):
    vector = np.random.default_rng(2).standard_normal(WIDTH, np.float32)
    table, planes = atlas.codebook.products(vector), np.arange(SUBSPACES)
    best = best_windows(atlas.buffer, atlas.starts[:5], atlas.grids[:5], table, planes, np.array([window]))
    for image in range(5):
        products = atlas.codebook.decode(atlas.codes(image)) @ vector
        windows = np.lib.stride_tricks.sliding_window_view(products, np.minimum(window, products.shape))
        assert best[image] == pytest.approx(windows.mean(axis=(2, 3)).max(), abs=1e-4)


@pytest.mark.parametrize("lookups", [search.LOOKUPS, 300_000], ids=["in full", "in rounds"])
def test_copies_come_first_and_no_places_overlap(lookups, atlas, monkeypatch):
    monkeypatch.setattr(search, "LOOKUPS", lookups)
    box = (8, 8, 64, 32)
    probe = search.Probe(search.pooled(atlas, 0, box), 64, 32, np.arange(200))
    found = search.search(atlas, [probe], 5, {0: box})
    copies = {place.image: place.box for place in found[:2]}
    np.testing.assert_allclose([copies[7], copies[150]], [(24, 56, 64, 32), (40, 24, 32, 64)], atol=4)
    assert found[1].distance < 0.1 < 0.5 < found[2].distance

    within = search.search(atlas, [search.Probe(probe.vector, 64, 32, np.arange(1))], 50, {0: box})
    masks = np.zeros((len(within) + 1, *atlas.shapes[0]))
    for mask, (x, y, width, height) in zip(masks, [box, *(place.box for place in within)], strict=True):
        mask[y : y + height, x : x + width] = 1
    shared = np.einsum("ijk,ljk->il", masks, masks)
    assert (np.diag(shared) == 64 * 32).all()
    assert len(within) > 1
    assert not np.triu(shared, 1).any()


@given(st.floats(0.01, 100), st.integers(0, 9))
def test_nothing_is_nearer_than_a_copy(gain, seed):
    query, other = np.random.default_rng(seed).normal(size=(2, 8))
    assert search.distance(query, query) == pytest.approx(0, abs=1e-9)
    assert search.distance(query, gain * (query + 0.5 * other)) > 0
