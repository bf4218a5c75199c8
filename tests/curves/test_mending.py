"""Ingesting again mends what an earlier release misread, and keeps what users said of it.

The archive beside this file has format 2. Each entry of `STUDY` went to a collection of its name, from
the folder /study, and the NMR spectra were indexed.
"""

import gzip
from pathlib import Path

import duckdb
import pytest

import lamella
from tests.curves.study import STUDY


@pytest.fixture
def archive(save, tmp_path):
    for name, content in STUDY.items():
        save(content, name)
    packed = Path(__file__).with_name("study.duckdb.gz")
    path = save(gzip.decompress(packed.read_bytes()), "old.duckdb")
    with duckdb.connect(path) as connection:
        for table in ("item_sources", "item_cells"):
            connection.execute(f"UPDATE {table} SET source = replace(source, '/study', ?)", [str(tmp_path)])
    with lamella.connect(path) as archive:
        yield archive


def stored(archive, collection, columns="id, note"):
    return archive.sql(
        f"SELECT {columns} FROM items WHERE collection = ? ORDER BY id", [collection]
    ).fetchall()


def test_many_curves_become_the_one_that_the_file_holds(archive, tmp_path):
    archive.annotate("note", {"3": "oven B"})
    assert "misread '0'" in str(archive.ingest(tmp_path / "logger.csv", collection="logger"))
    assert stored(archive, "logger") == [("logger.csv", "oven B")]
    assert archive.ingest(tmp_path / "logger.csv", collection="logger").unchanged == 1
    archive.check()


def test_misread_curves_stay_where_what_was_said_of_them_differs(archive, tmp_path):
    archive.annotate("note", {"3": "a", "4": "b"})
    assert "They stay" in str(archive.ingest(tmp_path / "logger.csv", collection="logger"))
    assert stored(archive, "logger") == [("3", "a"), ("4", "b"), ("logger.csv", None)]


def test_a_column_that_was_cut_from_its_file_stays(archive, save):
    archive.annotate("note", {"s1": "a"})
    shorter = "\n".join(line.rpartition(",")[0] for line in STUDY["columns.csv"].split("\n"))
    archive.ingest(save(shorter, "columns.csv"), collection="columns")
    assert stored(archive, "columns") == [("s1", "a"), ("s2", None), ("s3", None)]


def test_a_file_that_is_now_refused_is_told_of(archive, tmp_path):
    with pytest.raises(lamella.InputError, match=r"--header-row.*may have misread 'counts.mca'"):
        archive.ingest(tmp_path / "counts.mca", collection="counts")
    assert stored(archive, "counts", "id") == [("counts.mca",)]


def test_a_collection_keeps_its_axis_until_all_its_files_are_read_again(archive, tmp_path):
    archive.annotate("note", {"600.jdx": "ester"})
    query, before = tmp_path / "nmr" / "400.jdx", archive.distance("400.jdx", "600.jdx")
    assert archive.ingest(query, collection="nmr").unchanged == 1
    assert archive.distance(query, "600.jdx") == before > 0.8
    archive.ingest(tmp_path / "nmr", collection="nmr")
    assert archive.distance(query, "600.jdx") == archive.distance("400.jdx", "600.jdx") < 0.1
    assert stored(archive, "nmr", "x_unit, note") == [("ppm", None), ("ppm", "ester")]
    archive.check()
