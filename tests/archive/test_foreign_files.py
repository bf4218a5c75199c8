"""Files that are missing, foreign, newer, older or hostile."""

import duckdb
import numpy as np
import pytest

import lamella
from tests.archive.support import stock

CALLS = [
    lambda archive: archive.nearest("a"),
    lambda archive: archive.sql("CREATE TABLE t (x INT)"),
    lambda archive: archive.index(),
    lambda archive: archive.remove("a"),
    lambda archive: archive.info(),
    lambda archive: archive.check(repair=True),
]


@pytest.mark.parametrize("call", CALLS)
def test_a_mistyped_path_creates_nothing(tmp_path, call):
    with pytest.raises(lamella.NotFoundError, match="no archive at"):
        call(lamella.connect(tmp_path / "typo.duckdb"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("content", ["text", "empty", "database", "newer", "truncated"])
def test_a_file_that_is_no_usable_archive_is_left_untouched(path, content):
    if content == "newer":
        stock(path, "UPDATE archive_settings SET value = '4' WHERE key = 'format_version'")
    elif content == "database":
        path.unlink()
        stock(path, "CREATE TABLE items AS SELECT 'a' AS id")
    else:
        path.write_bytes(
            {"text": b"id,x\n1,2\n", "empty": b"", "truncated": path.read_bytes()[:20_000]}[content]
        )
    before = path.read_bytes(), path.stat().st_mtime_ns
    for call in [*CALLS, lambda archive: archive.ingest(np.eye(3))]:
        with pytest.raises(lamella.ArchiveError, match="Upgrade" if content == "newer" else path.name):
            call(lamella.connect(path))
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before
    assert list(path.parent.iterdir()) == [path]


def test_a_view_in_place_of_a_table_is_not_run(path):
    stock(path, "DROP TABLE items; CREATE VIEW items AS SELECT error('ran') AS id")
    with pytest.raises(lamella.ArchiveError, match="lacks items"):
        lamella.connect(path).nearest("r1")


def test_stored_macros_cannot_stand_in_for_functions(archive, path):
    expected = archive.nearest("r1", where="abs(k) > 1").fetchall()
    stock(path, "CREATE MACRO nearest(a) AS TABLE SELECT error('ran')")
    for name in ("abs", "max", "hash", "list", "lamella_filter"):
        stock(path, f"CREATE MACRO {name}(a) AS system.main.error('ran')")
    assert archive.nearest("r1", where="abs(k) > 1").fetchall() == expected
    assert archive.sql("FROM nearest('r1', cond := abs(k) > 1)").fetchall() == expected
    assert archive.remove(where="abs(k) = 0") == 10
    archive.check()
    with pytest.raises(lamella.ArchiveError, match="redefines"):
        archive.sql("UPDATE items SET k = abs(k)")


def test_the_log_of_a_deleted_archive_is_not_replayed(empty, tmp_path):
    (tmp_path / "new.duckdb.wal").write_bytes(b"left over" * 100)
    empty.ingest(np.eye(3))
    assert [file.name for file in tmp_path.iterdir()] == ["new.duckdb"]


def test_the_file_keeps_the_storage_format_of_duckdb_1_4(archive, path):
    archive.remove("r1")
    with duckdb.connect(path) as connection:
        (tags,) = connection.execute("SELECT tags FROM duckdb_databases() WHERE path NOTNULL").fetchone()
    assert tags["storage_version"] == "v1.4.0+"
