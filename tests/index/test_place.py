import json
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from sklearn.datasets import load_digits

from benchmarks.baselines import adjacency
from benchmarks.datasets import prepared
from benchmarks.retrieval_new import extended, placer, scores
from lamella.errors import InputError
from lamella.index import constants
from lamella.metric_kinds import kinds_that
from lamella.metrics.build import build_index
from lamella.metrics.geodesic import adaptive
from lamella_ingest.batch import FeatureGroup

FEATURES = np.random.default_rng(0).normal(size=(60, 3))
GRAPH_KINDS = ("adaptive", "laminar")


def build(features, kind):
    return build_index(features, [FeatureGroup("x", features.shape[1])], kind)


@pytest.mark.parametrize("kind", GRAPH_KINDS)
def test_a_stored_row_links_to_its_node_and_a_far_one_stays_finite(kind):
    index = build(FEATURES, kind)
    *stored, far, missing = placer(index, FEATURES).link(np.r_[FEATURES, [[1e300, -1e30, 0]], [[np.nan] * 3]])
    assert [(*links.targets, *links.lengths) for links in stored] == [(node, 0) for node in range(60)]
    for links in (far, missing):
        assert np.all(np.isfinite(links.lengths) & (links.lengths > 0))
    assert far.lengths[0] > 100 * index.graph.lengths.mean()
    assert placer(index, FEATURES).link(np.empty((0, 3))) == []
    with pytest.raises(InputError, match="3 features"):
        placer(index, FEATURES).link(np.zeros((1, 2)))


@pytest.mark.parametrize("kind", kinds_that("has_nodes"))
def test_added_duplicates_share_nodes(kind):
    index = build(FEATURES, kind)
    added = placer(index, FEATURES).extend(np.array([[9, 9, 9], FEATURES[7], [0, 0, 1], [9, 9, 9]]))
    assert added.node_of_row.tolist() == [60, 7, 61, 60]
    assert len(added.nodes.points) == 2
    assert placer(index, FEATURES).extend(FEATURES[:3]).node_of_row.tolist() == [0, 1, 2]
    assert len(placer(index, FEATURES).extend(np.empty((0, 3))).node_of_row) == 0


@pytest.mark.parametrize("kind", GRAPH_KINDS)
@pytest.mark.parametrize("stored", [1, 2, 5, 60])
def test_new_islands_join_one_another_and_the_graph(kind, stored):
    index = extended(build(FEATURES[:stored], kind), FEATURES[:stored], FEATURES + 50)
    index = extended(index, np.r_[FEATURES[:stored], FEATURES + 50], FEATURES[:1] - 50)
    assert connected_components(adjacency(index.graph))[0] == 1
    assert (adjacency(index.graph) != adjacency(index.graph).T).nnz == 0
    assert np.all(np.isfinite(index.graph.lengths) & (index.graph.lengths > 0))
    if stored == 60:
        assert np.all(index.graph.targets[index.graph.starts[60:120]] >= 60)


def test_new_rows_are_served_as_well_as_by_a_rebuild():
    features, labels = load_digits(return_X_y=True)
    found = scores(prepared("digits", features[:900], labels[:900]))
    assert np.all(found["added"] > found["rebuilt"] - 0.04)
    assert np.all(found["outside query"] > found["rebuilt, old rows only"] - 0.04)


def test_projecting_needs_only_numpy_and_placing_no_torch():
    script = """
import pickle, sys
from lamella.index.space import project
index, rows = pickle.load(sys.stdin.buffer)
project(index.model, rows)
assert not {"torch", "numba", "scipy", "faiss"} & set(sys.modules)
from lamella.metrics.geodesic.placement.adaptive import AdaptivePlacer
placer = AdaptivePlacer(index.model, index.nodes, index.graph, None)
placer.link(rows), placer.extend(rows)
assert "torch" not in sys.modules
"""
    given = pickle.dumps((build(FEATURES, "adaptive"), FEATURES + 0.1))
    subprocess.run([sys.executable, "-c", script], input=given, check=True)


def test_equal_rows_find_their_node_where_the_ball_cannot_tell_them_apart():
    random = np.random.default_rng(0)
    index = build(features := random.normal(size=(120, 3)), "laminar")
    index.nodes.extras["ball"][:] = 0.5
    assert placer(index, features).extend(features).node_of_row.tolist() == index.node_of_row.tolist()


def without_constants(settings):
    """As format 1 stored them."""
    stored = {key: value for key, value in json.loads(settings.to_json()).items() if key != "constants"}
    return type(settings).from_json(json.dumps(stored))


OTHER_CONSTANTS = constants.Constants(
    farthest=30.0,
    grid=256.0,
    blind_tolerance=0.1,
    blind_step=3.0,
    span_ratio=5.0,
    least_distance=1e-3,
    solver="midpoint",
    largest_stretch=1.5,
    shortest=0.5,
    longest=100.0,
    tensor_axes=1.0,
    scale_power=0.4,
    heat_channels=8,
    affinity_decay=1.0,
    affinity_reach=1.0,
    scanned_points=0,
    walk_entries=3,
    walk_beam=1,
    walk_hop=1,
    walk_slack=1.1,
)


@pytest.mark.parametrize("kind", kinds_that("has_nodes"))
def test_tuning_the_constants_leaves_built_indexes_alone(kind, monkeypatch):
    stored = np.c_[FEATURES, np.ones(60)]
    new = np.r_[stored[:3] * 1.05, stored[:3] + 1e-12, stored[:3] * [1.2, 1, 1, 1], [[1e3, 0, 0, 9]]]

    def placed(index, settings):
        index = replace(
            index, model=replace(index.model, settings=type(settings).from_json(settings.to_json()))
        )
        grown = extended(index, stored, new)
        links = [] if kind == "euclidean" else placer(index, stored).link(new)
        return links, tuple(grown.graph), grown.nodes.points, grown.nodes.tensors

    monkeypatch.setattr(constants, "CURRENT", constants.FORMAT_1)
    index = build(stored, kind)
    before = placed(index, index.model.settings)
    as_format_1 = placed(index, replace(index.model.settings, constants=constants.FORMAT_1))
    monkeypatch.setattr(constants, "CURRENT", OTHER_CONSTANTS)
    monkeypatch.setattr(adaptive, "SHAPES", adaptive.SHAPES._replace(power=3.0))
    monkeypatch.setattr(adaptive, "HEAT_TIMES", (10, 20, 30))
    tuned = build(stored, kind)
    after = placed(tuned, tuned.model.settings)
    np.testing.assert_equal(placed(index, index.model.settings), before)
    np.testing.assert_equal(placed(index, without_constants(index.model.settings)), as_format_1)
    monkeypatch.undo()
    np.testing.assert_equal(placed(tuned, tuned.model.settings), after)
    with pytest.raises(AssertionError):
        np.testing.assert_equal(after, before)


@pytest.mark.parametrize("width", [3, 24])
def test_a_walk_gives_nearly_the_links_that_a_scan_gives(width):
    stored, new = np.split(np.random.default_rng(0).normal(size=(6100, width)), [6000])
    index = build(stored, "adaptive")
    settings = index.model.settings
    scanning = replace(
        index.model, settings=replace(settings, constants=settings.constants._replace(scanned_points=6000))
    )
    walked, scanned = (placer(each, stored).link(new) for each in (index, replace(index, model=scanning)))
    pairs = zip(walked, scanned, strict=True)
    assert np.mean([np.isin(b.targets[b.lengths.argsort()[:10]], a.targets).mean() for a, b in pairs]) > 0.98


def test_a_row_has_the_same_links_alone_as_beside_one_with_gaps():
    stored, new = np.split(np.random.default_rng(1).lognormal(size=(320, 5)), [300])
    placing = placer(build(stored, "adaptive"), stored)
    together = placing.link(np.r_[new, [[np.nan, 1, 1, 1, 1]]])
    for row, links in zip(new, together, strict=False):
        (alone,) = placing.link(row[None])
        np.testing.assert_array_equal(alone.targets, links.targets)
        np.testing.assert_allclose(alone.lengths, links.lengths, rtol=1e-4)
