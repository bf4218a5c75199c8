"""Every query against SciPy or networkx over the stored edges."""

from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import zscore

import lamella
from benchmarks import snapshot_of
from lamella.metrics.geodesic import on_demand
from tests.archive.support import oracle, python, ranked, stock

every_kind = pytest.mark.parametrize("metric", ["adaptive", "laminar", "euclidean"])


@every_kind
def test_all_queries_report_the_oracles_distances(archive, path, metric):
    ids, truth = oracle(path, metric)
    assert np.isfinite(truth).all()
    np.testing.assert_allclose(archive.distances(ids, ids, metric=metric), truth, rtol=1e-9)
    many = archive.nearest_many(ids, 7, metric=metric)
    for row in range(0, 150, 7):
        hits = archive.nearest(ids[row], 7, metric=metric)
        assert hits.ids == many[row].ids == many.ids[row] == ranked(ids, truth, ids[row], 7)
        np.testing.assert_allclose(hits.distances, np.sort(truth[row])[1:8], rtol=1e-9)
        far, route = ids[row - 1], archive.path(ids[row], ids[row - 1], metric=metric)
        assert archive.distance(ids[row], far, metric=metric) == pytest.approx(truth[row, row - 1])
        assert (route.ids[0], route.ids[-1]) == (ids[row], far)
        np.testing.assert_allclose(route.distances, truth[row, list(map(ids.index, route.ids))], rtol=1e-9)


def test_euclidean_is_the_distance_between_z_scores(archive, rows):
    points = zscore(np.column_stack([rows[name] for name in "xyz"]))
    np.testing.assert_allclose(archive.distances(metric="euclidean"), cdist(points, points), atol=1e-5)


def test_a_path_is_the_one_that_networkx_finds(archive):
    graph = archive.to_networkx()
    assert archive.path("r3", "r8").ids == nx.dijkstra_path(graph, "r3", "r8")
    length = nx.dijkstra_path_length(graph, "r149", "r8")
    assert archive.distance("r149", "r8") == pytest.approx(length ** (1 / graph.graph["power"]))


def test_distances_keep_the_order_and_repeats_given(archive, path):
    _, truth = oracle(path, "adaptive")
    for sources, targets in [([9, 2, 9], [5, 1]), ([4], [7, 7, 4, 0]), ([], [1])]:
        matrix = archive.distances([f"r{row}" for row in sources], [f"r{row}" for row in targets])
        np.testing.assert_allclose(matrix, truth[np.ix_(np.array(sources, int), targets)])


@every_kind
def test_a_filter_restricts_the_answers_not_the_route_and_fills_k(archive, path, metric):
    ids, truth = oracle(path, metric)
    allowed = {item_id for (item_id,) in stock(path, "SELECT id FROM items WHERE label = 'blob2' AND k > 11")}
    hits = archive.nearest("r3", 8, where="label = 'blob2' AND k > 11", metric=metric)
    assert len(hits) == 8
    assert hits.ids == ranked(ids, truth, "r3", 8, allowed)
    np.testing.assert_allclose(hits.distances, truth[3, list(map(ids.index, hits.ids))])


@every_kind
def test_too_few_matches_give_fewer_rows_and_no_sentinels(archive, metric):
    assert sorted(archive.nearest("r1", where="id IN ('r1', 'r2', 'r3')", metric=metric).ids) == ["r2", "r3"]
    assert archive.nearest("r1", where="false", metric=metric).to_arrow().num_rows == 0
    assert len(archive.nearest("r1", 10**12, metric=metric)) == 149
    assert archive.nearest_many(["r1", "r2"], where="id = 'r2'", metric=metric).ids == [["r2"], []]


@every_kind
def test_a_radius_includes_its_edge_and_lifts_the_default_k(archive, metric):
    hits = archive.nearest("r5", 100, metric=metric)
    assert archive.nearest("r5", within=hits.distances[-1], metric=metric).ids[:100] == hits.ids
    assert archive.nearest("r5", within=np.nextafter(hits.distances[0], 0), metric=metric).ids == []
    assert archive.nearest("r5", 3, within=hits.distances[-1], metric=metric).ids == hits.ids[:3]
    assert archive.nearest_many(["r5"], within=hits.distances[-1], metric=metric).ids[0][:100] == hits.ids


@every_kind
def test_duplicates_tie_in_a_stable_order_and_form_no_island(archive, metric):
    hits = archive.nearest("r148", 4, metric=metric)
    assert hits.ids[:2] == ["r0", "r149"]
    assert hits.distances[1] == 0 < hits.distances[2] < np.inf
    assert archive.path("r0", "r149", metric=metric).ids == ["r0", "r149"]
    assert archive.path("r0", "r0", metric=metric).ids == ["r0"]


@every_kind
def test_a_new_vector_is_placed_inside_or_far_outside_the_data(archive, rows, metric):
    stored = np.array([rows[name][7].as_py() for name in "xyz"])
    hits = archive.nearest(stored, 6, metric=metric)
    assert hits.ids == ["r7", *archive.nearest("r7", 5, metric=metric).ids]
    assert hits.distances[0] == 0
    assert archive.nearest(dict(zip("zyx", stored[::-1], strict=True)), 6, metric=metric).ids == hits.ids
    assert "r7" in archive.nearest(stored * 1.001, 3, metric=metric).ids
    for vector in (stored * 1.05, stored + 1e4):
        hits = archive.nearest(vector, 150, metric=metric)
        assert len(hits) == 150
        np.testing.assert_allclose(archive.distances([vector], hits.ids, metric=metric)[0], hits.distances)
        assert archive.distance(hits.ids[90], vector, metric=metric) == pytest.approx(hits.distances[90])
        assert archive.path(vector, hits.ids[90], metric=metric).distances[-1] == pytest.approx(
            hits.distances[90]
        )
    assert archive.distance(stored * 1.05, stored * 1.05, metric=metric) == 0
    assert 0 < archive.distance(stored * 1.05, stored + 1, metric=metric) < np.inf


def test_a_filter_that_draws_lots_is_not_remembered(archive):
    assert len({tuple(archive.nearest("r1", where="random() < 0.5").ids) for _ in range(6)}) > 1


@pytest.mark.parametrize("removed", [None, "k % 4 = 1"])
def test_a_query_that_reads_only_its_edges_agrees_with_the_oracle(archive, path, monkeypatch, removed):
    monkeypatch.setattr(on_demand, "SMALLEST_ARCHIVE", 0)
    if removed:
        archive.remove(where=removed)
    ids, truth = oracle(path, "adaptive")
    answers = {
        source: on_demand.nearest_on_demand(snapshot_of(archive), source, 6, None, None)
        for source in ids[::9]
    }
    for source, hits in answers.items():
        assert hits[0] == ranked(ids, truth, source, 6)
        np.testing.assert_allclose(hits[1], np.sort(truth[ids.index(source)])[1:7])


@pytest.mark.parametrize("where", ["k % 3 = 0", "x > 0", "k = 7", "false", " "])
def test_a_first_query_with_a_filter_agrees_with_later_ones(archive, path, monkeypatch, where):
    archive.nearest("r0", metric="adaptive")
    expected = {source: archive.nearest(source, 4, where=where) for source in archive.ids[::15]}
    monkeypatch.setattr(on_demand, "SMALLEST_ARCHIVE", 0)
    loaded = []
    for source, hits in expected.items():
        fresh = lamella.connect(path)
        assert list(fresh.nearest(source, 4, where=where)) == list(hits)
        loaded.append(bool(snapshot_of(fresh).metrics))
    assert where != "k % 3 = 0" or not any(loaded)


def test_queries_never_import_torch_and_small_ones_no_compiler(path):
    code = """
import sys, lamella
archive = lamella.connect(sys.argv[1])
archive.nearest("r1", where="k > 3")
print("numba" in sys.modules)
archive.distance("r1", "r2"), archive.path("r1", "r2"), archive.distances(), archive.nearest([0, 0, 0])
archive.sql("FROM nearest('r1')")
print("numba" in sys.modules, "torch" in sys.modules)
"""
    assert python(code, path).communicate()[0].split() == ["False", "True", "False"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda archive: archive.nearest("R12"), "Did you mean 'r12'"),
        (lambda archive: archive.nearest("r1", 0), "1 or more"),
        (lambda archive: archive.nearest("r1", 2.5), "whole number"),
        (lambda archive: archive.nearest("r1", within=-1), "0 or more"),
        (lambda archive: archive.nearest("r1", within=float("nan")), "0 or more"),
        (lambda archive: archive.nearest([1, 2]), "has 2 values.*have 3: 'x', 'y', 'z'"),
        (lambda archive: archive.nearest([1, 2, np.inf]), "finite"),
        (lambda archive: archive.nearest(None), "values"),
        (lambda archive: archive.nearest({"xx": 1}), "no column 'xx'"),
        (lambda archive: archive.nearest("r1", metric="adaptve"), "Did you mean 'adaptive'"),
        (lambda archive: archive.nearest("r1", where="lable = 1"), "label"),
        (lambda archive: archive.nearest("r1", where="etching > 'ligt'"), "ligt.*light"),
        (lambda archive: archive.nearest("r1", where="true); DROP TABLE items; --"), "one SQL condition"),
        (lambda archive: archive.distances(["r1"] * 30_000, ["r1"] * 30_000), "past the limit"),
        (lambda archive: archive.index("cosine"), "Choose 'adaptive'"),
        (lambda archive: archive.cluster(151), "from 1 to 150"),
    ],
)
def test_mistakes_name_their_cause(archive, call, message):
    with pytest.raises(lamella.LamellaError, match=message):
        call(archive)


def test_metrics_coexist_and_the_last_is_the_default(archive):
    assert (archive.metrics, archive.default_metric) == (["euclidean", "laminar", "adaptive"], "adaptive")
    archive.index("euclidean", name="it's plain")
    assert archive.nearest("r1").ids == archive.nearest("r1", metric="euclidean").ids
    archive.default_metric = "laminar"
    archive.remove_metric("it's plain")
    assert (len(archive.metrics), archive.default_metric) == (3, "laminar")
    archive.check()


def test_results_become_tables(archive):
    hits = archive.nearest("r1", 3)
    assert hits.to_pandas().to_dict("list") == {
        "rank": [1, 2, 3],
        "id": hits.ids,
        "distance": list(hits.distances),
    }
    assert archive.nearest_many(["r1", "r2"], 2).to_arrow()["query"].to_pylist() == ["r1", "r1", "r2", "r2"]
    assert "&lt;b&gt;" in archive.sql("SELECT '<b>'")._repr_html_()


def test_numbering_nodes_by_place_keeps_each_item_on_its_own_point(archive, rows, monkeypatch):
    monkeypatch.setattr("lamella.metrics.geodesic.fit.ORDERED_FROM", 0)
    monkeypatch.setattr("lamella.metrics.geodesic.geometry.BLOCK", 40)
    with ThreadPoolExecutor(2) as executor:
        archive.index(executor=executor)
    assert archive.sql("FROM item_nodes WHERE metric = 'adaptive' AND item <> node").to_arrow().num_rows > 100
    hits = archive.nearest_many(rows.select(["x", "y", "z"]).slice(0, 148), 1)
    assert hits.fetchall() == [("(query)", 1, f"r{row}", 0) for row in range(148)]
    archive.check()


def test_stored_landmarks_give_exact_distances_before_and_after_growth(tmp_path, monkeypatch):
    monkeypatch.setattr("lamella.graph.landmarks.SMALLEST_GRAPH", 50)
    random, archive = np.random.default_rng(0), lamella.connect(tmp_path / "a.duckdb")
    archive.ingest(random.normal(size=(300, 2)))
    archive.index()
    for _ in ("built", "grown"):
        assert archive.sql("SELECT count(*) FROM landmarks").fetchall() == [(300,)]
        ids = random.choice(archive.ids, 12).tolist()
        pairs = [[archive.distance(a, b) for b in ids] for a in ids]
        np.testing.assert_allclose(pairs, archive.distances(ids, ids), rtol=1e-12)
        archive.ingest(random.normal(size=(100, 2)))
    archive.check()
    archive.remove_metric("adaptive")
    assert archive.sql("SELECT count(*) FROM landmarks").fetchall() == [(0,)]
