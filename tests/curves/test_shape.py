import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import trapezoid
from scipy.spatial.distance import cdist, pdist

from lamella_ingest.curves.curve import Curve, complete
from lamella_ingest.curves.shape import SHAPE_GROUPS, SHAPE_POINTS, shape_features
from lamella_ingest.errors import IngestError
from tests.curves.support import read

PLACES = np.linspace(0, 1, SHAPE_POINTS)


def features_of(x, y):
    return shape_features(complete(Curve(np.array(x, float), np.array(y, float)), "It"))


def shape(x, y):
    return features_of(x, y)[:SHAPE_POINTS]


def test_groups_describe_the_features():
    features = features_of([30, 10, 20], [5, 1, 3])
    assert len(features) == sum(group.width for group in SHAPE_GROUPS)
    np.testing.assert_allclose(features, [*(1 + 4 * PLACES), 10, 30])


@pytest.mark.parametrize("size", [2, 3, 17, 257, 513])
def test_passes_through_the_points_of_an_even_grid(size):
    y = np.random.default_rng(size).normal(size=size)
    np.testing.assert_allclose(shape(np.arange(size), y)[:: 512 // (size - 1)], y, atol=1e-12)


@pytest.mark.parametrize("x", [np.linspace(0, 1, 25), np.linspace(0, 1, 5000), np.linspace(0, 1, 150) ** 2])
def test_the_grid_hardly_matters(x):
    def cooling(time):
        return 1 / (1 + np.exp(8 * (time - 0.4)))

    np.testing.assert_allclose(shape(x, cooling(x)), cooling(PLACES), atol=2e-3)


@pytest.mark.parametrize("size", [150, 300, 500])
def test_distances_on_one_grid_are_euclidean_even_for_noise(size):
    curves = np.random.default_rng(0).normal(size=(30, size))
    ratios = pdist([shape(np.arange(size), y) for y in curves]) / pdist(curves)
    assert ratios.std() < 0.01 * ratios.mean()


@given(st.integers(1, 19_998))
def test_a_one_point_peak_keeps_its_area(position):
    x, y = np.linspace(0, 1, 20_000), np.zeros(20_000)
    y[position] = 1000
    assert trapezoid(shape(x, y), PLACES) == pytest.approx(trapezoid(y, x))


@given(st.permutations(range(30)), st.floats(1e-9, 1e9))
def test_order_and_units_do_not_matter(order, unit):
    x, y = np.arange(30.0) ** 1.5, np.cos(np.arange(30.0))
    np.testing.assert_allclose(shape(x[order] * unit, y[order] * unit) / unit, shape(x, y), atol=1e-9)


def test_repeated_x_is_averaged():
    np.testing.assert_allclose(shape([0, 1, 1, 2], [0, 0, 2, 2]), 2 * PLACES, atol=1e-12)


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([1], "fewer than two"),
        ([1, 1], "fewer than two"),
    ],
)
def test_what_is_no_function_of_x(x, message):
    with pytest.raises(IngestError, match=message):
        features_of(x, np.arange(len(x)))


def test_real_neighbours_are_those_of_euclidean_distance(real_data):
    path = real_data / "curves" / "Trace.csv"
    features = [shape_features(curve) for curve in read(path).given]
    points = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(2, 277))
    ours, plain = (np.argsort(cdist(rows, rows))[:, 1:11] for rows in (features, points))
    assert np.mean([len(set(a) & set(b)) for a, b in zip(ours, plain, strict=True)]) > 9.9
