"""Images, curves and rows in one archive."""

import shutil

import numpy as np
import pyarrow as pa
import pytest

import lamella
from tests.archive.support import cli, cli_rows, stock, write_stripes

X = np.linspace(0, 1, 40)
CURVES = np.sin(np.outer(np.arange(1, 13), X))


@pytest.fixture(scope="module")
def built(rows, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    for number in range(6):
        write_stripes(folder / "images" / f"{number}.png", number)
    with lamella.connect(folder / "lab.duckdb") as archive:
        archive.ingest(rows, attributes=["k"])
        archive.ingest(folder / "images", collection="sem")
        archive.ingest(CURVES, curves=True, collection="cooling")
        archive.index()
    return folder


@pytest.fixture
def lab(built, tmp_path):
    return lamella.connect(shutil.copy2(built / "lab.duckdb", tmp_path))


def test_each_collection_answers_as_an_archive_of_its_own_would(lab, built, rows, tmp_path):
    sources = {
        "rows": (rows, {"attributes": ["k"]}),
        "sem": (built / "images", {}),
        "cooling": (CURVES, {"curves": True}),
    }
    queries = {
        "rows": ["r3", [0, 0, 0], {"x": 1}],
        "sem": ["2.png", built / "images" / "1.png"],
        "cooling": ["4", np.c_[X, X]],
    }
    for name, (source, options) in sources.items():
        alone = lamella.connect(tmp_path / f"{name}.duckdb")
        alone.ingest(source, **options)
        alone.index()
        assert lab.collection(name).ids == alone.ids
        for query in queries[name]:
            assert lab.nearest(query).fetchall() == alone.nearest(query).fetchall()
        assert lab.cluster(2, collection=name).fetchall() == alone.cluster(2).fetchall()
    assert lab.collections == {"rows": "table", "sem": "image", "cooling": "curve"}
    lab.check()


def test_sql_and_the_command_line_see_them_all(lab, tmp_path):
    path = tmp_path / "lab.duckdb"
    counts = "SELECT collection, count(*) FROM items GROUP BY 1 ORDER BY 2"
    assert lab.sql(counts).fetchall() == stock(path, counts) == [("sem", 6), ("cooling", 12), ("rows", 150)]
    joined = "SELECT q.id, n.id FROM items q, nearest(q.id, k := 1, cond := id <> 'r0') n"
    assert dict(lab.sql(joined).fetchall()) == {
        i: lab.nearest(i, 1, where="id <> 'r0'").ids[0] for i in lab.ids
    }
    known = lab.sql("SELECT id, distance('2.png', id) AS d FROM items WHERE d NOTNULL").fetchall()
    assert known == [(each, lab.distance("2.png", each)) for each in lab.collection("sem").ids]
    for query in ("r3", "2.png"):
        assert [row[1] for row in stock(path, f"FROM geodesic_nearest('{query}')")] == lab.nearest(query).ids
        assert [row["id"] for row in cli_rows("nearest", path, query)] == lab.nearest(query).ids
    assert [row["value"] for row in cli_rows("info", path) if row["name"] == "name"] == list(lab.collections)
    assert "label" not in cli("info", path, "--collection", "sem")
    assert lab.evaluate("label").fetchall() == lab.evaluate("label", collection="ROWS").fetchall()


def test_metrics_are_each_collections_own(lab):
    lab.index("euclidean", collection="sem")
    assert [lab.collection(name).default_metric for name in ("rows", "sem")] == ["adaptive", "euclidean"]
    lab.learn("label")
    assert lab.collection("sem").metrics == ["adaptive", "euclidean"]
    lab.remove_metric("adaptive", collection="cooling")
    with pytest.raises(lamella.NotFoundError, match="'cooling' has no metric"):
        lab.nearest("4")
    assert len(lab.nearest("r1", metric="adaptive")) == 10
    lab.check()


def test_what_could_mean_several_collections_is_refused(lab, rows):
    lab.ingest(rows.slice(0, 5), attributes=["k"], collection="more")
    before = lab.sql("FROM items").fetchall()
    for call in (
        lambda: lab.cluster(2),
        lambda: lab.nearest([0, 0, 0]),
        lambda: lab.ingest(rows),
        lambda: lab.remove_metric("adaptive"),
    ):
        with pytest.raises(lamella.InputError, match="--collection"):
            call()
    with pytest.raises(lamella.InputError, match="is in the collection 'sem'"):
        lab.distance("r1", "2.png")
    with pytest.raises(lamella.InputError, match="holds image items"):
        lab.ingest(rows, collection="sem")
    with pytest.raises(lamella.NotFoundError, match="Did you mean 'sem'"):
        lab.nearest("2.png", collection="se")
    with pytest.raises(lamella.ArchiveError, match="cannot change its collection"):
        lab.sql("UPDATE items SET collection = 'sem' WHERE id = 'r1'")
    assert lab.sql("FROM items").fetchall() == before


def test_ids_and_columns_of_another_collection_are_never_taken(lab, built):
    other = pa.table({"id": ["r1", "z"], "label": [1.5, 2.5], "x": [5.0, 6.0], "collection": ["a", "b"]})
    before = lab.sql("SELECT x, label FROM items WHERE id = 'r1'").fetchall()
    for added in (2, 0):
        assert lab.ingest(other, collection="new").added == added
        assert lab.ingest(built / "images", collection="again").added == 3 * added
    assert lab.sql("SELECT x, label FROM items WHERE id = 'r1'").fetchall() == before
    found = lab.sql("SELECT id, label_new, x, source_collection FROM items WHERE collection = 'new'")
    assert found.fetchall() == [("new/r1", 1.5, 5, "a"), ("new/z", 2.5, 6, "b")]
    assert lab.collection("again").ids[0] == "images/0.png"
    lab.index("euclidean", collection="new")
    assert lab.nearest("r1", collection="new").ids == ["new/z"]
    lab.check()


def test_changes_reach_the_right_collection(lab):
    lab.annotate("verdict", {"r1": "good", "2.png": "bad"})
    assert lab.nearest("1.png", where="verdict = 'bad'").ids == ["2.png"]
    lab.sql("INSERT INTO items BY NAME SELECT * REPLACE ('twin' AS id) FROM items WHERE id = 'r9'")
    assert lab.nearest("twin", 1).fetchall() == [(1, "r9", 0)]
    assert lab.remove(where="true", collection="cooling") == 12
    lab.compact()
    assert list(lab.collections) == ["rows", "sem"]
    assert len(lab.ids) == 157
    lab.check()


def test_a_users_own_column_named_collection_is_safe(empty):
    empty.ingest(pa.table({"x": [1, 2], "collection": ["Ward", "Bruce"]}))
    with pytest.raises(lamella.InputError, match="RENAME collection TO source_collection"):
        empty.ingest(CURVES, curves=True, collection="cooling")
    assert empty.sql("FROM items").fetchall() == [("0", 1, "Ward"), ("1", 2, "Bruce")]
    empty.sql("ALTER TABLE items RENAME collection TO source_collection")
    assert empty.ingest(CURVES, curves=True, collection="cooling").added == 12
