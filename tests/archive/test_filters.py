"""A filter means what it says, or is refused."""

import os
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import lamella
from tests.archive.support import LEVELS, run, stock


@pytest.mark.parametrize(
    ("condition", "levels"),
    [
        ("etching >= 'light'", {"light", "heavy"}),
        ("'light' < items.etching", {"heavy"}),
        ("\"Etching\"<='light' /* é */ and etching>'none'", {"light"}),
        ("etching BETWEEN 'none' AND 'light'", {"none", "light"}),
        ("etching NOT BETWEEN 'light' AND 'heavy'", {"none"}),
        ("(etching) > 'none' AND label <> 'etching > ''none'''", {"light", "heavy"}),
        ("coalesce(etching, etching) < 'heavy'", {"none", "light"}),
        ("coalesce(etching, 'none') >= 'light'", {"light", "heavy"}),
        ("CASE WHEN k >= 0 THEN items.etching ELSE 'none' END >= 'light'", {"light", "heavy"}),
        ("CASE WHEN etching > 'light' THEN 1 ELSE 0 END > 0", {"heavy"}),
        ("etching >= 'light'::VARCHAR AND etching <= lower('HEAVY')", {"light", "heavy"}),
        ("etching > (SELECT 'light')", {"heavy"}),
        ("etching IN ('none', 'heavy') AND length(etching::VARCHAR) > 4", {"heavy"}),
        ("etching::VARCHAR >= 'light'", {"light", "none"}),
        ("CAST(etching AS VARCHAR) >= 'light'", {"light", "none"}),
        ("greatest(etching, 'light') = 'light'", {"none", "light"}),
        ("least('light', etching) = 'light'", {"light", "heavy"}),
        ("coalesce(nullif(etching, 'heavy'), 'none') > 'none'", {"light"}),
        ("lower(etching) > 'none'", {"light", "heavy"}),
        ("NOT (etching < 'light')", {"light", "heavy"}),
        ("etching < (SELECT max(etching) FILTER (k > 0) FROM items)", {"none", "light"}),
        ("(SELECT max(etching) FILTER (k > 0) > 'light' FROM items)", set(LEVELS)),
        ("id IN (SELECT id FROM items QUALIFY max(etching) OVER (PARTITION BY id) > 'light')", {"heavy"}),
        ("id IN (SELECT id FROM items a JOIN (SELECT 'light' AS t) b ON a.etching > b.t)", {"heavy"}),
        ("etching >= cast_to_type('light', etching)", {"light", "heavy"}),
        ("etching || '' > 'light'", {"none"}),
        ("EXISTS (FROM (SELECT 'heavy' AS etching) t WHERE t.etching < 'light')", set(LEVELS)),
        ("EXISTS (FROM (SELECT 'zinc' AS etching) t WHERE t.etching > 'iron')", set(LEVELS)),
        ("CASE WHEN true THEN label END < 'light'", set(LEVELS)),
    ],
)
def test_ordinals_compare_by_level(archive, rows, condition, levels):
    assert {
        level for (level,) in archive.sql(f"SELECT etching FROM items WHERE {condition}").rows()
    } == levels
    assert archive.remove(where=condition) == sum(level in levels for level in rows["etching"].to_pylist())


def test_ordinals_compare_by_level_through_aliases_parameters_and_writes(archive):
    heavy = archive.sql("SELECT count(*) FROM items WHERE etching = 'heavy'").fetchone()
    assert (
        archive.sql("SELECT count(*) FROM (SELECT etching AS e FROM items) WHERE e > 'light'").fetchone()
        == heavy
    )
    assert archive.sql("SELECT count(*) FROM items WHERE etching > ?", ["light"]).fetchone() == heavy
    assert archive.sql("SELECT count(*) FROM items WHERE $l < etching", {"l": "light"}).fetchone() == heavy
    aliased = "SELECT count(*) FROM (SELECT etching AS e, k FROM items) WHERE k > ? AND e > ?"
    assert archive.sql(aliased, [np.int64(-1), "light"]).fetchone() == heavy
    assert archive.sql("SELECT max(etching) > ? FROM items", ["light"]).fetchone() == (True,)
    with pytest.raises(lamella.InputError, match="'lihgt' is no level"):
        archive.sql("DELETE FROM items WHERE etching <> 'lihgt'")
    assert archive.sql("DELETE FROM items WHERE etching > 'light'").fetchone() == heavy


def test_numbered_levels_compare_with_numbers(archive):
    archive.ingest(ordinal={"k": range(14, -1, -1)})
    assert archive.sql("SELECT DISTINCT k FROM items WHERE k > 2 ORDER BY k").fetchall() == [("1",), ("0",)]
    for condition in ("x < 99 AND k BETWEEN 5 AND 4", "5 <= k AND k <= ? AND 1 < 2", "k IN (4, 5)"):
        found = archive.sql(
            f"SELECT DISTINCT k FROM items WHERE {condition} ORDER BY k", [4] * ("?" in condition)
        )
        assert found.fetchall() == [("5",), ("4",)]
    with pytest.raises(lamella.InputError, match="'15' is no level of k"):
        archive.remove(where="k < 15")


def test_levels_may_have_fractions(empty):
    empty.ingest(
        pa.table({"x": [1, 2, 3], "grade": ["0.5", "10", "1.5"]}), ordinal={"grade": ["0.5", "1.5", "10"]}
    )
    assert empty.sql("SELECT x FROM items WHERE grade >= 1.5").fetchall() == [(2,), (3,)]


@pytest.mark.parametrize(
    "condition",
    [
        "etching >= ANY(['light'])",
        "etching > ALL(SELECT 'light')",
        "etching >= 'light' COLLATE NOCASE",
        "(etching, k) >= ('light', 0)",
        "[etching] >= ['light']",
        "coalesce(nullif(etching, 'heavy'), 'unknown') >= 'light'",
        "upper(etching) >= 'LIGHT'",
        "id IN (SELECT id FROM (SELECT id, coalesce(etching, '?') AS e FROM items) WHERE e >= 'light')",
        "id IN (SELECT id FROM (SELECT id, etching e FROM items UNION SELECT '', 'none') WHERE e > 'light')",
        "list_bool_or([level <= etching FOR level IN ['light']])",
        "greatest(etching, label) = 'none'",
        "list_max([etching, 'light']) = etching",
        "list_sort([etching, 'light'])[1] = 'light'",
        "id IN (FROM made_elsewhere)",
    ],
)
def test_any_other_order_of_an_ordinal_is_refused(archive, path, condition):
    stock(path, "CREATE VIEW made_elsewhere AS SELECT id FROM items WHERE etching >= 'light'")
    with pytest.raises(lamella.InputError, match=r"cast_to_type|Could not convert"):
        archive.remove(where=condition)
    assert len(archive.ids) == 150


def test_ordinals_compare_by_level_in_every_sort_of_statement(archive, path, tmp_path):
    (heavy,) = stock(path, "SELECT count(*) FROM items WHERE etching = 'heavy'")
    (tmp_path / "least.csv").write_text("least,n\nlight,1\n")
    archive.sql(
        "CREATE VIEW v AS FROM items WHERE etching > 'light';CREATE TABLE t AS FROM v WHERE etching > 'none'"
    )
    assert stock(path, "SELECT count(*) FROM v") == stock(path, "SELECT count(*) FROM t") == [heavy]
    pivot = "PIVOT (SELECT etching::VARCHAR AS e FROM items WHERE etching > 'light') ON e"
    assert archive.sql(pivot).fetchall() == [heavy]
    joined = f"SELECT count(*) FROM items JOIN read_csv('{tmp_path}/least.csv') c ON etching > c.least"
    assert archive.sql(joined).fetchone() == heavy
    found = "SELECT count(*) FROM nearest([0, 0, 0], k := 200, cond := etching > 'light')"
    assert archive.sql(found).fetchone() == heavy
    ordered = archive.sql("SELECT DISTINCT coalesce(etching, 'none') FROM items ORDER BY 1")
    assert (ordered.fetchall(), ordered.columns) == (
        [(level,) for level in LEVELS],
        ["COALESCE(etching, 'none')"],
    )
    with pytest.raises(lamella.InputError, match="cast_to_type"):
        archive.sql("PIVOT items ON label USING count(*) FILTER (etching > 'light')")


@pytest.mark.parametrize(
    "condition", ["17", "x", "k = 1 OR 2", "NOT k", "k > 0 AND y", "'1'", "(SELECT 1)", "k - 3"]
)
def test_a_filter_that_is_no_condition_is_refused_everywhere(archive, condition):
    for attempt in (
        lambda: archive.remove(where=condition),
        lambda: archive.nearest("r1", where=condition),
        lambda: archive.evaluate("label", where=condition),
        lambda: archive.sql(f"DELETE FROM items WHERE {condition}"),
        lambda: archive.sql(f"SELECT 1; UPDATE items SET label = '' WHERE {condition}"),
        lambda: archive.sql(f"FROM nearest('r1', cond := {condition})"),
    ):
        with pytest.raises(lamella.InputError, match="true or false"):
            attempt()
    assert len(archive.ids) == 150


def test_conditions_of_every_shape_still_work(archive):
    archive.annotate("good", {"r1": True, "r2": False})
    for condition in (
        "good",
        "good = 'true'",
        "good = 1",
        "good IS TRUE",
        "NULL OR good",
        "(k + 1)::BOOLEAN AND good",
    ):
        assert archive.nearest("r0", where=condition).ids == ["r1"]
    assert archive.nearest("r0", where="NULL").ids == []


def test_a_date_typed_without_quotes_gets_a_message(path):
    result = run("nearest", path, "r1", "--where", "etching > 'none' AND x >= 01.07.2024")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "01.07.2024" in result.stderr


def test_no_name_of_a_column_breaks_anything(empty):
    """Every word of Lamella's own SQL is tried as one."""
    store = Path(lamella.__file__).with_name("store")
    source = "".join(path.read_text() for path in [*store.rglob("*.py"), *store.glob("*.sql")])
    names = sorted(set(re.findall(r"\b[a-z_]{1,16}\b", source)) - {"id", "rowid", "x0"})
    first = {"id": list("abcde"), "x0": [0.0, 1, 3, 7, 15], **{name: list("vwxyz") for name in names}}
    empty.ingest(pa.table(first))
    empty.index()
    empty.ingest(pa.table({**first, "id": list("abcdf"), "x0": [0.0, 1, 3, 7, 31]}))
    empty.sql("UPDATE items SET x0 = 2 WHERE id = 'c'")
    assert empty.remove(where="cond = 'y'") == 1
    found = "SELECT id FROM nearest('a', k := 2, cond := cond > 'w' AND k > 'w' AND query > 'w')"
    assert empty.sql(found).fetchall() == [(id,) for id in empty.nearest("a", 2, where="cond > 'w'").ids]
    assert (
        empty.sql("SELECT count(*) FROM items, path('a', items.id) WHERE distance('a', 'b') > 0").fetchone()[
            0
        ]
        > 5
    )
    assert len(empty.sql("FROM geodesic_nearest('a')").fetchall()) == 4
    empty.check()


def test_redirected_text_is_utf_8_whatever_the_code_page(path):
    windows = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    result = run("sql", path, "SELECT 'β-Ti' AS alloy", "--format", "csv", env=windows, encoding="utf-8")
    assert result.stdout == "alloy\nβ-Ti\n"
