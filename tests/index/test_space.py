import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler

from lamella.errors import InputError
from lamella.index.constants import CURRENT
from lamella.index.records import Model
from lamella.index.settings import ALL_STEPS, GraphSettings, PointSettings
from lamella.index.space import distinct_rows, feature_jacobian, fit_scaling, project, standardise
from lamella.metric_kinds import kinds_that
from lamella.metrics.build import build_index
from lamella.metrics.geodesic.axes import fit_axes
from lamella.metrics.geodesic.tensors import from_jacobians, pack, unpack
from lamella_ingest.batch import FeatureGroup


@given(st.integers(0, 1000), st.integers(-200, 200))
def test_standardising_matches_scikit_learn_in_any_unit(seed, exponent):
    random = np.random.default_rng(seed)
    features = random.normal(3, 2, (30, 4))
    features[random.integers(30, size=5), random.integers(4, size=5)] = np.nan
    expected = np.nan_to_num(StandardScaler().fit_transform(features))
    scaled = standardise(features * 10.0**exponent, [FeatureGroup("x", 4)])
    np.testing.assert_allclose(scaled, expected, atol=1e-12)


def test_groups_weights_and_columns_that_say_nothing():
    features = np.array([[-1, -7, 5, 0.1 + 0.2, np.nan], [1, 7, 6, 0.3, np.nan]])
    groups = [FeatureGroup("curve", 2, shared_scale=True), FeatureGroup("rest", 3, weight=2)]
    np.testing.assert_allclose(standardise(features, groups)[1], [0.2, 1.4, 2, 0, 0])


@pytest.mark.parametrize(
    ("features", "kind", "message"),
    [
        (np.zeros((3, 3)), "adaptive", "rows of 2 features"),
        (np.zeros((0, 2)), "adaptive", "nothing to index"),
        (np.full((3, 2), np.inf), "euclidean", "infinite"),
        (np.zeros((3, 2)), "cosine", "'adaptive', 'laminar', 'euclidean'"),
    ],
)
def test_bad_input_is_named(features, kind, message):
    with pytest.raises(InputError, match=message):
        build_index(features, [FeatureGroup("x", 2)], kind)


@pytest.mark.parametrize("kind", kinds_that("has_nodes"))
def test_the_feature_jacobian_matches_finite_differences(kind):
    features = np.random.default_rng(0).lognormal(size=(30, 3))
    model = build_index(features, [FeatureGroup("x", 3)], kind).model
    slopes = [project(model, features + step) - project(model, features - step) for step in np.eye(3) * 0.005]
    np.testing.assert_allclose(feature_jacobian(model, features), np.stack(slopes, axis=2) / 0.01, atol=1e-3)


@given(st.lists(st.tuples(*[st.sampled_from([-0.0, 0.0, 1.0, 2.5])] * 2), min_size=1))
def test_distinct_rows_are_numbered_as_they_appear(rows):
    firsts, numbers = distinct_rows(np.array(rows, np.float32))
    distinct = list(dict.fromkeys(rows))
    assert firsts.tolist() == [rows.index(row) for row in distinct]
    assert numbers.tolist() == [distinct.index(row) for row in rows]


def stretches(features):
    """How much of each column's spread reaches the coordinates."""
    groups = [FeatureGroup("x", features.shape[1])]
    scaled = standardise(features, groups)
    steps, random = ALL_STEPS._replace(weighting=False, filling=False), np.random.default_rng(0)
    parameters = fit_axes(
        scaled, scaled.std(axis=0), groups, GraphSettings(recipe=steps, constants=CURRENT), random
    )
    model = Model("adaptive", 1.0, PointSettings(), parameters | fit_scaling(features, groups))
    return np.linalg.norm(parameters["axes"], axis=1), project(model, features)


def test_whitening_stretches_a_column_that_separates_groups_but_not_a_discrete_one():
    random = np.random.default_rng(0)
    groups = random.integers(2, size=600) + random.normal(0, 0.05, 600)
    (separating, discrete, *noise), _ = stretches(
        np.column_stack([groups, random.integers(4, size=600), random.normal(size=(600, 4))])
    )
    assert separating > 1.5 * max(noise)
    assert discrete < 1.2 * max(noise)


def test_one_wild_value_does_not_silence_its_column():
    features = np.random.default_rng(0).normal(size=(500, 2))
    features[0, 0] = 1e6
    _, points = stretches(features)
    assert np.linalg.cond(np.cov(points[1:].T)) < 30  # standardising alone gives 1e9


def test_packing_follows_the_lower_triangle():
    tensor = np.array([[[1.0, 2, 4], [2, 3, 5], [4, 5, 6]]])
    assert pack(tensor).tolist() == [[1, 2, 3, 4, 5, 6]]
    np.testing.assert_array_equal(unpack(pack(tensor)), tensor)


def test_a_singular_jacobian_gives_a_positive_definite_tensor():
    values = np.linalg.eigvalsh(unpack(pack(from_jacobians(np.array([[[1.0, 2], [2, 4]]]), 1e3))))[0]
    assert values[1] / values[0] == pytest.approx(1e6, rel=0.2)
