"""Only equal rows are at distance 0: stored, added or asked about, under every kind."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lamella
from benchmarks.retrieval_new import extended
from lamella.index.constants import FORMAT_1
from lamella.index.space import apply_scaling, feature_jacobian, transform
from lamella.metric_kinds import kinds_that
from lamella.metrics.build import build_index
from lamella.metrics.loading import metric_of
from lamella.queries import NewItem
from lamella_ingest.batch import FeatureGroup

pytestmark = pytest.mark.parametrize("kind", kinds_that("has_nodes"))


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def build(features, kind, shared_scale=False):
    return build_index(features, [FeatureGroup("x", features.shape[1], shared_scale)], kind)


def as_format_1(index):
    """Without what has been stored since."""
    settings = replace(index.model.settings, constants=FORMAT_1)
    parameters = {key: value for key, value in index.model.parameters.items() if key != "group_gain"}
    return replace(index, model=replace(index.model, settings=settings, parameters=parameters))


def with_last_column(features, *values):
    return np.vstack([np.c_[features, np.full(len(features), value)] for value in values])


def assert_zero_only_between_equals(index, stored, queries):
    metric, rows = metric_of(index, stored), np.vstack([stored, queries])
    origins = [*range(len(stored)), *map(NewItem, queries)]
    equal = np.array([[np.array_equal(a, b, equal_nan=True) for b in rows] for a in rows])
    if "doubt" in index.nodes.extras:  # Empty rows have nothing in common.
        equal &= ~np.isnan(rows).all(axis=1) | np.eye(len(rows), dtype=bool)
    found = metric.distances(origins, np.arange(len(stored)))
    assert np.isfinite(found).all()
    np.testing.assert_array_equal(found == 0, equal[:, : len(stored)])
    for row in range(len(stored) - 1, len(rows)):
        assert [metric.distance(origins[row], other) == 0 for other in origins] == equal[row].tolist()
        items, distances = metric.nearest(origins[row], len(stored), None, 0.0)
        assert items.tolist() == [item for item in np.flatnonzero(equal[row, : len(stored)]) if item != row]
        assert not distances.any()


CLOUD = normal(12, 2)
CASES = {
    "a constant column": (with_last_column(CLOUD, 20), with_last_column(CLOUD[:2], 1200, 1300, 20 + 1e-13)),
    "an empty column": (with_last_column(CLOUD, np.nan), with_last_column(CLOUD[:2], 0, 1e-300, -5)),
    "rounding": (CLOUD, np.r_[CLOUD[:2] * (1 + 1e-9), np.nextafter(CLOUD[:2], 9)]),
    "a wild value": (np.r_[CLOUD, [[0, 1e30]]], np.c_[np.full(9, CLOUD[0, 0]), np.arange(9)]),
    "clipping": (CLOUD, np.array([[0, 1e20], [0, 1e30], [0, 1e150]])),
    "one item": (CLOUD[:1], CLOUD[1:5]),
    "the mean": (with_last_column(CLOUD[:4], 1, 2, 3), with_last_column(CLOUD[:2], np.nan, -np.nan)),
    "a missing value": (with_last_column(CLOUD[:4], 1, np.nan, 3), with_last_column(CLOUD[:2], 2)),
    "a signed zero": (with_last_column(CLOUD[:4], -1, 0.0, 1), with_last_column(CLOUD[:2], -0.0)),
}


@pytest.mark.parametrize("case", CASES)
def test_queries_added_rows_and_rows_of_the_build(case, kind):
    stored, new = CASES[case]
    index, twice = as_format_1(build(stored, kind)), np.r_[new, stored[:2], new[::-1]]
    assert_zero_only_between_equals(index, stored, twice)
    index, stored = extended(index, stored, twice[1:]), np.r_[stored, twice[1:]]
    index, stored = extended(index, stored, new), np.r_[stored, new]
    assert_zero_only_between_equals(index, stored, new)
    assert_zero_only_between_equals(build(stored, kind), stored, new)


VALUES = st.sampled_from([0.0, 1.0, 2.0, 1 + 1e-12, np.nan, 1e25])
ROWS = st.lists(st.tuples(VALUES, VALUES), min_size=1, max_size=5).map(np.array)


@given(ROWS, ROWS, ROWS)
def test_any_mixture(kind, stored, added, queries):
    index = extended(build(stored, kind), stored, added)
    queries = queries[~np.isnan(queries).all(axis=1)]  # An archive refuses the others.
    assert_zero_only_between_equals(index, np.r_[stored, added], queries)


@pytest.mark.parametrize(("usual", "odd"), [(20, 1200), (293, 294), (0, 1e-9), (np.nan, 1200)])
def test_a_change_in_a_constant_column_is_far_and_keeps_the_order(kind, usual, odd):
    stored = with_last_column(normal(30, 2), usual)
    index = as_format_1(build(stored, kind))
    metric, everyone = metric_of(index, stored), np.arange(30)
    for place in (stored[4, :2], [0.3, 0.2]):
        plain, heated = (metric.nearest(NewItem(np.r_[place, at]), 30, None, np.inf) for at in (usual, odd))
        assert heated[0].tolist() == plain[0].tolist()
        assert heated[1][0] > plain[1][-1]
    copies = with_last_column(stored[:9, :2] + [[0], [0.01], [0.02]] * 3, odd)
    grown = metric_of(extended(index, stored, copies), np.r_[stored, copies])
    assert grown.distances(range(30, 39), everyone).min() > metric.distances([4], everyone).max()


def test_a_constant_column_takes_the_scale_that_its_group_shares(kind):
    stored = with_last_column(normal(30, 2), 0)
    metric = metric_of(build(stored, kind, shared_scale=True), stored)
    slight, large = (metric.distance(NewItem(np.r_[stored[0, :2], at]), 0) for at in (0.001, 100))
    assert 0 < slight < metric.nearest(0, 1, None, np.inf)[1][0]
    assert large > metric.distances([0], np.arange(30)).max()


def test_a_step_out_of_the_span_counts_by_its_length(kind):
    stored = normal(12, 40)
    index = build(stored, kind)
    parameters = index.model.parameters
    seen = feature_jacobian(index.model, stored[:1])[0, :12]
    outward = np.linalg.svd(seen)[2][-1]
    outward /= np.linalg.norm(outward * parameters["gain"])
    moved = stored[0] + np.outer([0.01, 1, 100], outward)
    metric = metric_of(index, stored)
    slight, middling, large = metric.distances(list(map(NewItem, moved)), np.array([0]))[:, 0]
    assert 1e-4 < slight < middling < large
    assert large > metric.distances([0], np.arange(12)).max()
    grown = metric_of(extended(index, stored, moved), np.r_[stored, moved])
    assert 1e-4 < grown.distance(12, 0) < grown.distance(13, 0) < grown.distance(14, 0)


def test_under_format_1_it_counts_only_where_nothing_else_differs(kind):
    stored, ordinary = np.split(normal(13, 40), [12])
    index = build(stored, kind)
    parameters = index.model.parameters
    whole = transform(parameters, apply_scaling(parameters, stored[0:1]))
    whole += 30 * np.linalg.svd(parameters.get("axes", np.eye(40)))[0][:, -1]
    if kind == "adaptive":
        whole = parameters["median"] + parameters["knee"] * np.sinh(whole / parameters["stretch"])
    outside = whole / parameters["gain"] + parameters["centre"]
    old, new, everyone = metric_of(as_format_1(index), stored), metric_of(index, stored), np.arange(12)
    assert old.distance(NewItem(outside[0]), 0) > old.distances([0], everyone).max()
    grown = metric_of(extended(as_format_1(index), stored, outside), np.r_[stored, outside])
    assert grown.distance(12, 0) > old.nearest(0, 1, None, np.inf)[1][0]
    before, now = (metric.distance(NewItem(ordinary[0]), 0) for metric in (old, new))
    assert before == now if kind == "euclidean" else before < now


def test_an_archive_keeps_them_apart_through_removals(kind, tmp_path):
    stored = with_last_column(CLOUD[:4], 1, 2, 3)
    with lamella.connect(tmp_path / "a.duckdb") as archive:
        archive.ingest(stored)
        archive.index(kind)
        archive.ingest(np.array([[*CLOUD[0], np.nan], stored[4], [*CLOUD[0], np.nan]]))
        assert archive.nearest("4", within=0).ids == ["13"]
        assert archive.nearest([*CLOUD[0], np.nan], within=0).ids == ["12", "14"]
        archive.remove(archive.ids)
        archive.ingest(np.r_[stored[4:5] + 1e-12, stored[4:6]])
        assert (archive.distances() > 0).sum() == 6
        archive.check()
