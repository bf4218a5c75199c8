import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lamella.metrics.overlap import kernels, sums
from lamella.metrics.overlap.likeness import Packed, aligned
from lamella_ingest.curves.axis_error import largest_offset
from lamella_ingest.curves.sampling import Sampling
from lamella_ingest.curves.scheme import Scheme
from tests.unmix.support import TWO_THETA, WAVENUMBERS, phase, specimen


@given(st.integers(0, 29), st.floats(-0.5, 0.5))
def test_a_moved_pattern_finds_itself_and_its_offset(powders, number, offset):
    hits = powders.nearest((TWO_THETA + offset, phase(number)), 2)
    assert (hits.ids[0], hits.distances[0] < 0.25) == (f"p{number}", True)
    assert hits.offsets[0] == pytest.approx(offset, abs=0.02)


def test_the_offset_is_reported_and_has_a_limit(powders, infrared):
    query = WAVENUMBERS - 7, specimen(4, "a")
    for hits in (
        pickle.loads(pickle.dumps(infrared.nearest(query, 1))),
        infrared.nearest_many([query], 1)[0],
    ):
        assert hits.offsets == pytest.approx([-7], abs=0.7)
        assert "offset from '4a' by -" in hits.notes[0]
    assert infrared.nearest((WAVENUMBERS, specimen(4, "a"))).notes == ()
    assert powders.distance((TWO_THETA + 1.5, phase(3)), "p3") > 0.8


def test_distances_stay_symmetric(powders):
    part = TWO_THETA[500:2000] + 0.3, phase(3)[500:2000]
    for within in (None, (25, 45)):
        matrix = powders.distances(range=within)
        np.testing.assert_array_equal(matrix, matrix.T)
        assert powders.distance(part, "p3", range=within) == powders.distance("p3", part, range=within) < 0.3


@pytest.mark.parametrize("summing", [sums, kernels])
@given(st.integers(0, 99), st.integers(-4, 4))
def test_the_best_offset_is_that_of_a_plain_cross_correlation(summing, seed, shift):
    random, rows = np.random.default_rng(seed), np.zeros((2, 200), np.int8)
    rows[1, 10:-10] = random.integers(-80, 81, 180)
    rows[0, 1:-1] = np.roll(rows[1], shift)[1:-1] + random.integers(-40, 41, 198)
    a, b = rows.astype(float)
    constants = {"reach": 4, "reach_cost": 0, "shift_cost": 0.05, "inverted": 0.9, "inverted_from": 0.5}
    both = Packed(rows, np.array([[0, 200]]), np.zeros(2, int))
    likeness, offsets = aligned(both, both, np.array([1]), constants, summing)
    assert likeness == pytest.approx([np.correlate(a, b, "full").max() / np.sqrt(a @ a * (b @ b))], abs=0.01)
    assert offsets == pytest.approx([shift], abs=0.2)


@pytest.mark.parametrize(
    ("technique", "ends", "expected"),
    [
        ("diffraction", (5, 90), 0.5),
        ("unknown", (10, 80), 0.5),
        ("diffraction", (0.5, 6), 0.035),
        ("raman", (100, 1500), 8),
        ("nmr", (0, 160), 0.02),
        ("mass", (10, 170), 0),
    ],
)
def test_each_technique_has_its_own_error_of_x(technique, ends, expected):
    assert largest_offset(Scheme("peaks", Sampling(ends[0], 0.01, 100), ends, technique)) == expected
