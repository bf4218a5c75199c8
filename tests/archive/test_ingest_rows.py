"""Tables and curves come in, change and go."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import lamella
from lamella.store import checksums, collections, edits
from lamella.store.file import ArchiveFile
from tests.archive.support import cli, cli_rows, oracle, ranked, stock


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def test_arrays_count_on_and_are_not_added_twice(empty):
    first, second = np.arange(6.0).reshape(3, 2), np.ones((2, 2))
    assert [empty.ingest(array).added for array in (first, second, first)] == [3, 2, 0]
    empty.remove("4")
    empty.ingest(second * 2)
    assert empty.ids == ["0", "1", "2", "3", "5", "6"]


def test_rows_are_stored_and_compared_across_blocks(empty, monkeypatch):
    monkeypatch.setattr("lamella.arrays.NUMBERS_A_BLOCK", 6)
    frame = pd.DataFrame(np.arange(14).reshape(7, 2) + 0.5, columns=["x", "y"]).assign(id=list("abcdefg"))
    empty.ingest(frame)
    frame.loc[4, "y"] = np.nan
    report = empty.ingest(frame[::-1], replace=True)
    assert (report.changed, report.unchanged) == (1, 6)
    assert empty.sql("SELECT id FROM items WHERE y IS NULL").fetchall() == [("e",)]
    empty.check()


def test_new_values_leave_the_table_in_place(archive):
    archive.sql("COMMENT ON TABLE items IS 'mine'")
    archive.annotate("label", {"r1": "odd"})
    comments = "SELECT comment FROM duckdb_tables() WHERE table_name = 'items' AND comment NOTNULL"
    assert archive.sql(comments).fetchall() == [("mine",)]


def test_a_file_with_ids_updates_its_own_items_at_once(empty, tmp_path):
    table = tmp_path / "t.csv"
    empty.ingest(write(table, "id,x,note\na,1,old\nb,2,old\nc,9,old\n"))
    empty.index("euclidean")
    report = empty.ingest(write(table, "id,note,x\na,new,1\nc,new,1.25\nd,new,5\n"))
    assert (report.added, report.changed, report.unchanged, report.overwritten) == (1, 1, 1, 2)
    assert empty.nearest("a").ids == ["c", "b", "d"]
    assert empty.sql("SELECT x, note FROM items ORDER BY id").fetchall() == [
        (1, "new"),
        (2, "old"),
        (1.25, "new"),
        (5, "new"),
    ]
    empty.check()


@pytest.mark.parametrize(("header", "second_name"), [("id,x", "other.csv"), ("w,x", "t.csv")])
def test_items_are_not_overwritten_by_accident(empty, tmp_path, header, second_name):
    empty.ingest(write(tmp_path / "t.csv", f"{header}\n1,1\n2,2\n3,3\n"))
    second = write(tmp_path / second_name, f"{header}\n1,7\n2,8\n")
    with pytest.raises(lamella.InputError, match="--replace"):
        empty.ingest(second)
    assert empty.sql("SELECT sum(x) FROM items").fetchone() == (6,)
    empty.ingest(second, replace=True)
    assert empty.sql("SELECT sum(x) FROM items").fetchone() == (18 if header == "id,x" else 15,)


def test_rows_without_ids_are_known_again_and_keep_what_was_said_of_them(empty, tmp_path):
    empty.ingest(write(tmp_path / "t.csv", "name,x\na,1\nb,2\nc,3\n"))
    empty.annotate("verdict", {"2": "cracked"})
    moved = (tmp_path / "t.csv").rename(tmp_path / "moved.csv")
    assert empty.ingest(moved).unchanged == 3
    with pytest.raises(lamella.InputError, match="without ids before"):
        empty.ingest(moved, id="name")
    empty.ingest(write(moved, "name,x\nb,2\nc,3\nd,4\n"), replace=True)
    empty.ingest(write(moved, "name,x\nb,2\nc,3.5\nd,4\n"), replace=True)
    assert empty.sql("FROM items").fetchall() == [
        ("1", "b", 2, None),
        ("2", "c", 3.5, "cracked"),
        ("3", "d", 4, None),
    ]
    empty.check()


def test_annotating_keeps_numbers_numbers(archive):
    archive.annotate("k", {"r1": "950"})
    archive.annotate("w", {"r1": None})
    archive.annotate("w", pd.Series({"r1": np.nan, "r2": 7.5}))
    assert archive.sql("SELECT max(k), max(w) FROM items").fetchone() == (950, 7.5)


def test_features_change_only_on_request_and_for_all_items(empty, tmp_path):
    table = write(tmp_path / "t.csv", "id,x,label\na,1,0\nb,2,0\nc,5,1\nd,6,1\n")
    empty.ingest(table)
    empty.index("euclidean")
    with pytest.raises(lamella.InputError, match="--attribute label"):
        empty.evaluate("label")
    with pytest.raises(lamella.InputError, match=r"adds 'y'.*leaves out 'a'"):
        empty.ingest(pa.table({"id": ["e"], "x": [1], "y": [1], "label": [1]}), replace=True)
    with pytest.raises(lamella.InputError, match=r"lacks 'label'.*--replace"):
        empty.ingest(table, attributes=["label"])
    report = empty.ingest(table, attributes=["label"], replace=True)
    assert (report.added, report.changed, empty.metrics) == (0, 4, [])
    empty.index("euclidean")
    assert empty.evaluate("label").to_dict()["map"][0] == 1
    empty.check()


def test_columns_may_come_in_another_order(empty):
    empty.ingest(pd.DataFrame({"id": ["a", "b"], "x": [0, 1], "y": [5, 9]}))
    empty.index("euclidean")
    empty.ingest(pd.DataFrame({"Y": [9], "id": ["c"], "x": [1], "extra": ["text"]}))
    assert empty.distance("b", "c") == 0
    assert empty.distance("b", pd.DataFrame({"Y": [9], "x": [1]})) == 0


@pytest.mark.parametrize("metric", ["adaptive", "laminar", "euclidean"])
def test_added_items_are_found_and_removed_ones_neither_appear_nor_count(archive, path, rows, metric):
    twin = rows.slice(20, 1).to_pylist()[0]
    archive.ingest(pa.Table.from_pylist([twin | {"id": "twin", "x": twin["x"] + 1e-3}]))
    assert archive.nearest("r20", 1, metric=metric).ids == ["twin"]
    gone = archive.path("r3", "r8").ids[1:-1] + archive.nearest("r3", 5, metric=metric).ids
    before = archive.distance("r3", "r8", metric=metric)
    assert archive.remove(gone) == len(set(gone))
    ids, truth = oracle(path, metric)
    assert not set(gone) & set(ids)
    assert archive.nearest("r3", metric=metric).ids == ranked(ids, truth, "r3", 10)
    assert archive.path("r3", "r8").ids == ["r3", "r8"]
    assert archive.distance("r3", "r8", metric=metric) == before
    archive.check()


@pytest.mark.parametrize("kind", ["adaptive", "euclidean"])
def test_an_index_of_one_item_tells_later_items_apart(empty, kind):
    empty.ingest(np.array([[1.0, 5.0]]))
    empty.index(kind)
    empty.ingest(np.array([[9.0, 5.0], [2.0, 5.0]]))
    hits = empty.nearest("0")
    assert hits.ids == ["2", "1"]
    assert hits.distances[0] > 0
    empty.check()


def test_remove_refuses_an_unknown_id_and_no_choice_at_all(archive, path):
    for arguments in ({"ids": ["r1", "nobody"]}, {}, {"where": " "}):
        with pytest.raises(lamella.LamellaError):
            archive.remove(**arguments)
    assert archive.remove([]) == 0
    cli("remove", path, "--where", "k >= 12")
    assert any("30 removed since it was built: a rebuild" in row["value"] for row in cli_rows("info", path))
    assert archive.remove(where="true") == 120
    assert archive.nearest([0, 0, 0]).ids == []


def test_a_sheet_updates_attributes_at_once_but_no_feature(archive, tmp_path):
    assert archive.nearest("r1", where="label = 'odd'").ids == []
    archive.ingest(sheet=write(tmp_path / "s.csv", "id,label,heat\nr5,odd,900\n"))
    assert (
        archive.nearest("r1", where="label = 'odd'").ids
        == archive.nearest("r1", where="heat > 0").ids
        == ["r5"]
    )
    with pytest.raises(lamella.InputError, match="cannot set the features"):
        archive.ingest(sheet=write(tmp_path / "s.csv", "id,x\nr5,1\n"))


def test_annotate_sets_and_clears_values(archive):
    archive.annotate("pile", {"r1": "left", "r2": "right"})
    archive.annotate("Pile", {"r2": None})
    archive.annotate("etching", {"r1": "heavy"})
    assert archive.sql("SELECT id, pile, etching FROM items WHERE pile NOTNULL").fetchall() == [
        ("r1", "left", "heavy")
    ]
    for column, values in [
        ("x", {"r1": 1}),
        ("etching", {"r1": "deep"}),
        ("pile", {"nobody": "left"}),
        ("k", {"r1": "many"}),
    ]:
        with pytest.raises(lamella.LamellaError):
            archive.annotate(column, values)


def test_levels_in_use_cannot_be_dropped(archive):
    with pytest.raises(lamella.InputError, match="heavy"):
        archive.ingest(
            sheet=pa.table({"id": ["r1"], "etching": ["none"]}), ordinal={"etching": ["none", "light"]}
        )
    archive.check()


def test_quotes_spaces_and_keywords_stay_data(tmp_path):
    ids, levels = ["it's", 'a "b"', "'); DROP TABLE items; --", "NULL"], ["o'clock", 'x"y', "select"]
    table = {
        "id": ids,
        'we"ird x': [1, 2, 4, 8],
        "from": [*levels, None],
        "old": list("abcd"),
        "item": list("abcd"),
    }
    with lamella.connect(tmp_path / "o'dd ?name.duckdb") as archive:
        archive.ingest(pa.table(table), ordinal={"from": levels})
        archive.ingest(pa.table(table))
        archive.index("euclidean", name="'; --")
        assert archive.nearest("it's").ids == ids[1:]
        assert archive.nearest("NULL", where="\"from\" > 'o''clock'").ids == [ids[2], ids[1]]
        assert archive.remove(ids[2]) == 1
        archive.export("items", tmp_path / "items.parquet")
        archive.check()


def test_a_table_and_its_sheet_go_in_together(empty, tmp_path):
    table, sheet = (
        write(tmp_path / "t.csv", "key,x,run\na,1,7\nb,2,8\n"),
        write(tmp_path / "s.csv", "name,size\nb,big\n"),
    )
    empty.ingest(table, sheet=sheet, id="key", attributes=["run"], ordinal={"size": ["small", "big"]})
    assert empty.sql("FROM items").fetchall() == [("a", 1, 7, None), ("b", 2, 8, "big")]


def test_a_named_column_counts_in_both_the_table_and_its_sheet(empty, tmp_path):
    table = write(tmp_path / "t.csv", "key,x,lot\n1,1,7\n2,2,7\n")
    sheet = write(tmp_path / "s.csv", "key,rank,lot\n1,2,7\n2,1,8\n")
    report = empty.ingest(table, sheet=sheet, id="key", attributes=["lot"])
    assert [group.name for group in report.groups] == ["x"]
    assert empty.sql("SELECT lot, rank FROM items ORDER BY id").fetchall() == [(7, 2), (8, 1)]


def test_no_attribute_takes_the_name_of_a_list_of_features(empty):
    empty.ingest(pa.table({"id": ["a"], "e": [[1.0, 2.0]]}))
    with pytest.raises(lamella.InputError, match="cannot set the features"):
        empty.ingest(sheet=pa.table({"id": ["a"], "E": [5]}))
    with pytest.raises(lamella.InputError, match="another name"):
        empty.annotate("e", {"a": 5})
    assert empty.ingest(pa.table({"id": ["b"], "e": [[3.0, 4.0]]})).added == 1


def test_a_feature_gets_levels_only_with_its_table(empty):
    table = pa.table({"id": ["a", "b"], "x": [1, 2], "grade": [1, 2]})
    empty.ingest(table)
    with pytest.raises(lamella.InputError, match="table again with --replace"):
        empty.ingest(ordinal={"grade": [1, 2]})
    assert len(empty.ingest(table, ordinal={"grade": [1, 2]}, replace=True).groups) == 1


def test_a_failed_first_ingest_leaves_no_file(empty, tmp_path):
    table, sheet = write(tmp_path / "t.csv", "id,x\na,1\n"), write(tmp_path / "s.csv", "id,note\nz,odd\n")
    with pytest.raises(lamella.InputError, match="No row"):
        empty.ingest(table, sheet=sheet)
    assert set(tmp_path.iterdir()) == {table, sheet}
    empty.ingest(table)
    with pytest.raises(lamella.InputError, match="No row"):
        empty.ingest(table, sheet=sheet)
    assert empty.ids == ["a"]


def test_curves_are_queried_by_id_values_or_file(empty, tmp_path):
    (tmp_path / "curves").mkdir()
    for number in range(6):
        x = np.linspace(0, 1, 40 + number)
        np.savetxt(tmp_path / "curves" / f"c{number}.csv", np.c_[x, np.sin(x * (3 + number))], delimiter=",")
    empty.ingest(tmp_path / "curves", curves=True)
    empty.index("euclidean")
    x = np.linspace(0, 1, 99)
    assert empty.nearest(tmp_path / "curves" / "c4.csv", 1).fetchall() == [(1, "c4.csv", 0)]
    assert empty.nearest(np.c_[x, np.sin(5 * x)], 1).ids == empty.nearest(np.sin(5 * x), 1).ids == ["c2.csv"]
    empty.export("curves", tmp_path / "long.csv")
    assert len(pd.read_csv(tmp_path / "long.csv")) == sum(range(40, 46))


@pytest.mark.parametrize("kind", ["adaptive", "laminar", "euclidean"])
@pytest.mark.parametrize("shape", [(1, 2), (5, 1), (12, 800)])
def test_tiny_and_wide_tables(empty, kind, shape):
    empty.ingest(np.random.default_rng(0).normal(size=shape))
    empty.index(kind)
    assert len(empty.nearest("0", 20)) == shape[0] - 1
    assert len(empty.nearest(np.ones(shape[1]), 20)) == shape[0]
    empty.check()


def test_new_columns_levels_and_types_keep_what_the_user_put_on_items(archive, path):
    stock(
        path,
        """ALTER TABLE items ADD COLUMN owner VARCHAR COLLATE NOCASE DEFAULT 'Lab';
        CREATE INDEX by_k ON items (k, etching); CREATE UNIQUE INDEX by_id ON items (id);
        COMMENT ON TABLE items IS 'it''s mine'; COMMENT ON COLUMN items.k IS 'batch';
        COMMENT ON INDEX by_k IS 'i';
        CREATE VIEW mine AS SELECT id, k FROM items""",
    )
    kept = """SELECT column_name, column_default, comment FROM duckdb_columns()
        WHERE column_name IN ('k', 'owner') AND table_name = 'items'
        UNION ALL SELECT index_name, sql, comment FROM duckdb_indexes()
        UNION ALL SELECT table_name, '', comment FROM duckdb_tables() WHERE table_name = 'items' ORDER BY 1"""
    before = stock(path, kept)
    archive.annotate("note", {"r1": "cracked"})
    archive.annotate("k", {"r1": 0.5})
    archive.ingest(ordinal={"etching": ["none", "light", "medium", "heavy"]})
    archive.ingest(
        pa.table({"id": ["new"], "x": [1], "y": [2], "z": [3], **{f"c{n}": ["a"] for n in range(30)}})
    )
    assert stock(path, kept) == before
    assert stock(path, "SELECT count(*) FROM items JOIN mine USING (id) WHERE owner = 'LAB'") == [(151,)]
    assert stock(path, "SELECT k, note FROM items WHERE id = 'r1'") == [(0.5, "cracked")]
    archive.check()


@pytest.mark.parametrize("named", [["serial"], []])
@pytest.mark.parametrize("order", [1, -1])
def test_large_integers_keep_their_digits_beside_a_fraction(empty, named, order):
    for item, serial in [("a", 2**53 + 1), ("b", 0.1)][::order]:
        empty.ingest(pa.table({"id": [item], "x": [1.0], "serial": [serial]}), attributes=named)
    found = empty.sql("SELECT serial FROM items ORDER BY id").fetchall()
    assert found == [(2**53 + 1,), (Decimal("0.1"),)]
    empty.check()


def test_vectors_take_single_precision_until_a_value_needs_more(empty, tmp_path):
    values = np.random.default_rng(0).normal(size=(30, 3))
    given = np.vstack([values[:20].astype(np.float32), values[20:]])
    for part, kind in ((given[:20], "FLOAT[]"), (given[20:], "DOUBLE[]")):
        empty.ingest(part)
        assert empty.sql("SELECT DISTINCT typeof(vector) FROM features").fetchall() == [(kind,)]
        stock(tmp_path / "new.duckdb", "CREATE OR REPLACE TABLE mine AS SELECT 1")  # So all is verified.
        empty.check()
    assert empty.sql("SELECT list(vector ORDER BY item) FROM features").fetchone()[0] == given.tolist()


def test_the_checksum_of_items_is_right_after_every_sort_of_write(archive, path):
    for write in (
        lambda: archive.annotate("note", {"r1": "a"}),
        lambda: archive.ingest(pa.table({"id": ["new"], "x": [1.0], "y": [2.0], "z": [3.0]})),
        lambda: archive.ingest(
            pa.table({"id": ["r2", "next"], "x": [5, 6], "y": [2, 1], "z": [3, 0], "k": [0.5, 1]}),
            replace=True,
        ),
        lambda: archive.remove("r3"),
        lambda: archive.ingest(np.eye(2), collection="other"),
    ):
        write()
        with ArchiveFile(path, 5).reading() as connection:
            assert checksums.stored(connection, "items") == edits._checksum(
                connection, collections.read(connection)
            )
