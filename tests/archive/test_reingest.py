"""Ingesting a source again changes what has changed in it, and nothing else."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lamella
from lamella.changes.ingest.renames import follow_content
from tests.archive.support import write_stripes

TABLE = "id,x,y,label,note\na,1,2,,one\nb,2,3,old,two\nc,3,5,old,\n"


def cells(archive, columns):
    return {row[0]: row[1:] for row in archive.sql(f"SELECT id, {columns} FROM items").rows()}


@pytest.mark.parametrize("name", ["t.csv", "copy.csv"])
def test_an_appended_row_undoes_no_edit(empty, tmp_path, name):
    (tmp_path / "t.csv").write_text(TABLE)
    empty.ingest(tmp_path / "t.csv")
    empty.index("euclidean")
    empty.annotate("label", {"a": "mine", "c": None})
    empty.sql("UPDATE items SET x = 20, note = 'fixed' WHERE id = 'b'")
    before, far = cells(empty, "x, y, label, note"), empty.distance("a", "b")
    (tmp_path / name).write_text(TABLE + "d,4.5,4,new,four\n")
    report = empty.ingest(tmp_path / name)
    assert (report.added, report.changed, report.overwritten) == (1, 0, 0)
    assert cells(empty, "x, y, label, note") == before | {"d": (4.5, 4, "new", "four")}
    assert empty.distance("a", "b") == far

    (tmp_path / name).write_text(
        TABLE.replace("b,2,3,old,two", "b,2,9,,two").replace("c,3,5,old,", "c,7,5,newer,")
    )
    empty.ingest(tmp_path / name)
    assert (
        cells(empty, "x, y, label, note").items()
        >= {"a": before["a"], "b": (20, 9, None, "fixed"), "c": (7, 5, "newer", None)}.items()
    )
    empty.ingest(tmp_path / name, replace=True)
    assert cells(empty, "x, label, note").items() >= {"a": (1, "mine", "one"), "b": (2, None, "two")}.items()
    empty.check()


@settings(max_examples=12)
@given(
    st.lists(
        st.tuples(st.sampled_from(["one", "two", "user"]), st.sampled_from([None, "p", "q"])), max_size=6
    )
)
def test_a_sheet_that_repeats_itself_changes_nothing(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("sheets")
    archive, said = lamella.connect(folder / "a.duckdb"), {}
    archive.ingest(pa.table({"id": ["a", "b"], "x": [1, 2], "label": [None, "z"]}))
    for who, value in steps:
        before = cells(archive, "label")["a"]
        if who == "user":
            archive.annotate("label", {"a": value})
            continue
        (folder / f"{who}.csv").write_text(f"id,label\na,{value or ''}\nb,z\n")
        archive.ingest(sheet=folder / f"{who}.csv")
        if who in said and said[who] == value:
            assert cells(archive, "label")["a"] == before
        elif value is not None and (who in said or value not in said.values()):
            assert cells(archive, "label")["a"] == (value,)
        said[who] = value


def test_an_unrelated_table_of_text_overwrites_nothing(empty, tmp_path):
    (tmp_path / "a.csv").write_text("id,name\n1,iron\n2,zinc\n")
    (tmp_path / "b.csv").write_text("id,name\n1,oak\n2,elm\n")
    empty.ingest(tmp_path / "a.csv")
    with pytest.raises(lamella.InputError, match="--replace"):
        empty.ingest(tmp_path / "b.csv")
    assert cells(empty, "name") == {"1": ("iron",), "2": ("zinc",)}
    assert empty.ingest(tmp_path / "b.csv", replace=True).overwritten == 2


def test_rows_of_text_without_ids_keep_their_labels_when_they_move(empty, tmp_path):
    (tmp_path / "a.csv").write_text("name,kind\niron,metal\noak,wood\n")
    empty.ingest(tmp_path / "a.csv")
    empty.annotate("rusts", {"0": True})
    (tmp_path / "a.csv").write_text("name,kind\nelm,wood\niron,metal\noak,wood\n")
    with pytest.raises(lamella.InputError, match="--replace"):
        empty.ingest(tmp_path / "a.csv")
    empty.ingest(tmp_path / "a.csv", replace=True)
    assert empty.sql("SELECT name FROM items WHERE rusts").fetchall() == [("iron",)]


@pytest.mark.parametrize("removed", [False, True])
@pytest.mark.parametrize("sheet", ["none", "stale", "updated"])
def test_attributes_follow_renamed_pictures(empty, tmp_path, sheet, removed):
    def write_sheet(first):
        lines = "".join(f"{name},label{n},{n}\n" for name, n in enumerate(range(first, 5), 1))
        (tmp_path / "sheet.csv").write_text("file,label,pixel_size_nm\n" + lines)
        return tmp_path / "sheet.csv"

    folder = tmp_path / "images"
    for number in range(1, 5):
        write_stripes(folder / f"{number}.png", number)
    empty.ingest(folder, sheet=write_sheet(1))
    empty.index("euclidean")
    empty.annotate("mine", {"3.png": "third"})
    if removed:
        empty.remove("1.png")
    for number in range(1, 4):
        (folder / f"{number + 1}.png").replace(folder / f"{number}.png")
    expected = {f"{n - 1}.png": (f"label{n}", n, "third" if n == 3 else None) for n in (2, 3, 4)}
    expected |= {} if removed else {"1.png (replaced)": ("label1", 1, None)}
    for _ in range(2):
        empty.ingest(folder, sheet=None if sheet == "none" else write_sheet(1 + (sheet == "updated")))
        assert cells(empty, "label, pixel_size_nm, mine") == expected
    assert empty.nearest(folder / "2.png", 1).fetchall() == [(1, "2.png", 0)]
    empty.check()


def test_attributes_follow_curves_that_swap_names(empty, tmp_path):
    folder = tmp_path / "curves"
    folder.mkdir()
    for names in ("abc", "bac"):
        for power, name in enumerate(names, 1):
            np.savetxt(folder / f"{name}.csv", np.c_[np.arange(30), np.arange(30) ** power], delimiter=",")
        empty.ingest(folder, curves=True)
        if names == "abc":
            empty.annotate("shape", {"a.csv": "line", "b.csv": "parabola"})
    assert cells(empty, "shape") == {"a.csv": ("parabola",), "b.csv": ("line",), "c.csv": (None,)}
    empty.check()


@given(*[st.dictionaries(st.sampled_from("abcde"), st.integers(0, 5))] * 2)
def test_no_renaming_loses_an_item_or_hands_it_other_stored_content(found, stored):
    former_ids = follow_content(found, stored, lambda _: True, ())
    new_ids = {old: new for new, old in former_ids.items()}
    after = {new_ids.get(old, old): content for old, content in stored.items()}
    assert len(after) == len(stored)
    assert all(found[new] == stored[old] for new, old in former_ids.items() if new in found)
    unclaimed = [content for item, content in after.items() if found.get(item) != content]
    assert not any(content in unclaimed for item, content in found.items() if after.get(item) != content)


def test_a_constant_column_that_begins_to_vary_rebuilds_outside_the_lock(tmp_path):
    def progress(stage, done, total):
        if other.ids[-1] == "hot" and not stages:
            other.annotate("seen", {"hot": True})
            stages.append(stage)
            raise KeyboardInterrupt

    stages, other = [], lamella.connect(tmp_path / "a.duckdb", timeout=0)
    values = np.random.default_rng(0).normal(size=(12, 40))
    table = {
        "id": list(map(str, range(40))),
        **{f"x{n}": v for n, v in enumerate(values)},
        "degrees": [20] * 40,
    }
    other.ingest(pa.table(table))
    other.index()
    hot = pa.table({**{name: v[:1] for name, v in table.items()}, "id": ["hot"], "degrees": [1200]})
    with pytest.raises(KeyboardInterrupt):
        lamella.connect(tmp_path / "a.duckdb", progress=progress).ingest(hot)
    assert "was constant now varies: a rebuild with `index` is worth it" in other.info().fetchall()[-1][2]
    assert "built again" in other.ingest(hot).notes[-1]
    assert other.distance("0", "hot") > 0.5 * other.nearest("1", 1).distances[0]
