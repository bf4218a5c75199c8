"""SQL and the command line give the answers that Python gives."""

import csv
import io

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import lamella
from tests.archive.support import cli, cli_rows, python, run, stock


@pytest.mark.parametrize("metric", ["adaptive", "laminar", "euclidean"])
@pytest.mark.parametrize("query", ["r4", "[-1.5, 20, 0.03]"])
def test_the_three_interfaces_agree(archive, path, metric, query):
    where, named = "etching >= 'light' AND k < 12", f"metric := '{metric}'"
    expected = archive.nearest(query, 6, where=where, metric=metric).fetchall()
    assert archive.sql(f"FROM nearest(?, k := 6, cond := {where}, {named})", [query]).fetchall() == expected
    printed = cli_rows("nearest", path, query, "-k", 6, "--where", where, "--metric", metric)
    assert [(row["rank"], row["id"], row["distance"]) for row in printed] == expected

    route = archive.path(query, "r8", metric=metric).fetchall()
    assert archive.sql(f"FROM path(?, 'r8', {named})", [query]).fetchall() == route
    assert [tuple(row.values()) for row in cli_rows("path", path, query, "r8", "--metric", metric)] == route
    far = pytest.approx(route[-1][2], rel=1e-12)
    assert archive.sql(f"SELECT distance(?, 'r8', {named})", [query]).fetchone() == (far,)
    assert cli_rows("distance", path, query, "r8", "--metric", metric)[0]["distance"] == far


def test_lateral_joins_with_and_without_a_correlated_filter(archive):
    pairs = archive.sql("SELECT q.id, n.id FROM items q, nearest(q.id, k := 3) n").fetchall()
    assert sorted(pairs) == sorted((row[0], row[2]) for row in archive.nearest_many(archive.ids, 3).rows())
    others = archive.sql(
        "SELECT q.id, q.label, n.id FROM items q, nearest(q.id, k := 1, cond := label <> q.label) n "
        "WHERE q.k = 0"
    ).fetchall()
    assert len(others) == 10
    unaliased = "FROM items, nearest(items.id, k := 1, cond := label <> items.label)"
    assert len(archive.sql(unaliased).fetchall()) == 150
    assert all(archive.nearest(q, 1, where=f"label <> '{label}'").ids == [n] for q, label, n in others)


def test_ordering_by_distance(archive):
    expected = archive.nearest("r4", 9, where="k > 2").ids
    for arguments in ("'r4', id", "id, 'r4'"):
        found = archive.sql(f"SELECT id FROM items WHERE k > 2 ORDER BY distance({arguments}) LIMIT 9")
        assert [item_id for (item_id,) in found.fetchall()] == expected


def test_no_match_is_not_no_filter_and_null_gives_null(archive):
    for empty in (
        "nearest('r1', cond := k > 99)",
        "nearest('r1', cond := NULL)",
        "nearest(NULL)",
        "path(NULL, 'r1')",
    ):
        assert archive.sql(f"FROM {empty}").fetchall() == []
    assert archive.sql("SELECT distance(NULL, 'r1'), distance('r1', NULL)").fetchall() == [(None, None)]


def test_a_radius_and_a_list_as_the_query(archive):
    hits = archive.nearest([0, 0, 0], 25)
    found = archive.sql("FROM nearest([0, 0, 0], within := ?)", [hits.distances[-1]])
    assert found.fetchall() == hits.fetchall()


def test_a_result_outlives_the_lock_and_keeps_plain_types(archive, path):
    result = archive.sql("SELECT sum(k) AS total, min(id) FROM items")
    assert stock(path, "SELECT sum(k), min(id) FROM items") == result.fetchall() == result.fetchall()
    assert type(result.fetchone()[0]) is int
    assert list(result.df().columns) == ["total", "min(id)"]


def test_statements_that_write_are_one_transaction(archive, path):
    archive.sql("CREATE TABLE near AS FROM nearest('r1'); CREATE TEMP TABLE mine AS SELECT 1")
    assert stock(path, "FROM near") == archive.nearest("r1").fetchall()
    assert archive.sql("FROM mine").fetchall() == [(1,)]
    for second in (
        "SELECT error('no')",
        "DROP TABLE edges",
        "ALTER TABLE items DROP x",
        "COMMIT",
        "DELETE FROM features",
        "FROM nearest('r50')",
    ):
        with pytest.raises(lamella.LamellaError):
            archive.sql(f"DELETE FROM items WHERE k = 0; {second}")
    assert len(archive.ids) == 150
    archive.check()


def test_a_functions_error_comes_out_as_it_is(archive):
    with pytest.raises(lamella.NotFoundError, match=r"^There is no item or file 'R1'"):
        archive.sql("FROM nearest('R1')")
    with pytest.raises(lamella.InputError, match="syntax error"):
        archive.sql("SELEKT 1 FROM")


@pytest.mark.parametrize("metric", ["adaptive", "laminar"])
def test_the_stored_macro_needs_no_python(archive, path, metric):
    archive.remove(archive.nearest("r9", 2, metric=metric).ids)
    for query in ("r9", "r149", "r77"):
        hits = archive.nearest(query, 12, metric=metric)
        found = stock(path, f"FROM geodesic_nearest('{query}', k := 12, metric_name := '{metric}')")
        assert [row[1] for row in found] == hits.ids
        np.testing.assert_allclose([row[2] for row in found], hits.distances)
    with pytest.raises(duckdb.Error, match="needs a stored id"):
        stock(path, "FROM geodesic_nearest('nobody')")


def test_the_prompt_reads_statements_across_lines(path):
    typed = "SELECT ';' AS a,\n count(*) AS n FROM items; SELECT 3 c; -- all\n\nSELECT 2 AS b"
    assert cli("sql", path, "--format", "csv", input=typed) == "a,n\n;,150\nc\n3\nb\n2\n"


def test_printed_text_stays_text(path):
    query = "SELECT '=1+1' AS a, '-5' AS b, -5 AS c, chr(27) AS a, 'nan'::DOUBLE AS d"
    assert list(csv.reader(io.StringIO(cli("sql", path, query, "--format", "csv"))))[1][:3] == [
        "'=1+1",
        "-5",
        "-5",
    ]
    assert cli_rows("sql", path, query) == [{"a": "=1+1", "b": "-5", "c": -5, "a_1": "\x1b", "d": None}]
    assert "\x1b" not in cli("sql", path, query)


def test_a_vector_may_start_with_a_minus_sign(archive, path):
    assert [row["id"] for row in cli_rows("nearest", path, "-1,2,0")] == archive.nearest([-1, 2, 0]).ids


def test_a_mistake_prints_one_line_and_fails(path):
    result = run("nearest", path, "nobody")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "no item or file 'nobody'" in result.stderr


def test_columns_in_a_cond_is_refused_but_allowed_outside(archive):
    with pytest.raises(lamella.InputError, match="Name each column"):
        archive.sql("FROM nearest('r1', cond := (COLUMNS('^[xy]$') > 0))")
    assert archive.sql("FROM nearest('r1', cond := (x > 0)) SELECT COLUMNS('^id$')").columns == ["id"]


def test_ids_stay_text_in_a_search(tmp_path):
    ids = ["a", "it's", "'); DROP TABLE items; --", "?", "$1", "\\", "x\ny", "NULL"]
    archive = lamella.connect(tmp_path / "a.duckdb")
    archive.ingest(pa.table({"id": ids, "x": [2.0**at for at in range(len(ids))]}))
    archive.index("euclidean")
    assert archive.sql("FROM nearest('a')").fetchall() == archive.nearest("a").fetchall()


def test_sql_still_runs_after_a_fork(path):
    code = """
import multiprocessing, sys, lamella
def count():
    with lamella.connect(sys.argv[1]) as archive:
        print(archive.sql("SELECT count(*) FROM items").fetchone()[0], flush=True)
count()
child = multiprocessing.get_context("fork").Process(target=count, daemon=True)
child.start()
child.join(60)
"""
    assert python(code, path).communicate()[0].split() == ["150", "150"]
