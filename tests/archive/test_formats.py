"""Archives that earlier releases wrote. Each holds, in its table `expected`, that release's answers."""

import gzip
import signal
from pathlib import Path

import numpy as np
import pytest

import lamella
from tests.archive.support import python, stock, write_stripes

FIXTURES = sorted(Path(__file__).with_name("formats").glob("*.duckdb.gz"))
FORMAT_1 = Path(__file__).with_name("formats") / "1.duckdb.gz"
VERSION = "SELECT value FROM archive_settings WHERE key = 'format_version'"


def unpacked(fixture, folder):
    (folder / "old.duckdb").write_bytes(gzip.decompress(fixture.read_bytes()))
    return folder / "old.duckdb"


@pytest.fixture(params=FIXTURES, ids=lambda path: path.stem)
def old(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_stripes(tmp_path / "query.png", 50)
    np.savetxt("query.csv", np.c_[np.arange(50), np.cos(np.arange(50) / 7)], delimiter=",")
    return unpacked(request.param, tmp_path)


def assert_same_answers(archive):
    listed = "list(id ORDER BY rank), list(distance ORDER BY rank)"
    expected = archive.sql(f"SELECT metric, query, {listed} FROM expected GROUP BY ALL").fetchall()
    assert {row[0] for row in expected} == set(archive.metrics)
    for metric, query, ids, distances in expected:
        hits = archive.nearest(query, len(ids), metric=metric)
        assert hits.ids == ids
        np.testing.assert_allclose(hits.distances, distances, rtol=1e-3)
    archive.check()


def test_it_opens_untouched_and_then_upgrades_whole(old, path):
    own = ["FROM items", "FROM expected", "FROM user_view", "SELECT sql FROM duckdb_indexes()"]
    own = own[: 4 if stock(old, "FROM duckdb_views() WHERE view_name = 'user_view'") else 2]
    before, content = [stock(old, query) for query in own], old.read_bytes()
    old.chmod(0o444)
    archive = lamella.connect(old)
    assert_same_answers(archive)
    default = archive.default_metric
    assert archive.info().fetchall()[0][2].endswith(f"format {stock(old, VERSION)[0][0]})")
    assert old.read_bytes() == content

    old.chmod(0o644)
    archive.check(repair=True)
    assert_same_answers(archive)
    assert ([stock(old, query) for query in own], archive.default_metric) == (before, default)
    first = archive.ids[0]
    found = stock(old, f"SELECT id FROM geodesic_nearest('{first}', metric_name := 'adaptive')")
    assert [item for (item,) in found] == archive.nearest(first, metric="adaptive").ids
    tables = "SELECT table_name, column_name, data_type, is_nullable FROM duckdb_columns() WHERE NOT internal"
    assert {row for row in stock(path, tables) if row[0] not in ("items", "features")} <= set(
        stock(old, tables)
    )
    assert stock(old, VERSION) == [("3",)]


def test_an_old_table_grows_and_takes_a_second_collection(tmp_path, folder):
    archive = lamella.connect(unpacked(FORMAT_1, tmp_path))
    archive.sql("INSERT INTO items SELECT * REPLACE ('new' AS id, x + 1e-3 AS x) FROM items WHERE id = '7'")
    archive.ingest(folder, collection="sem")
    assert all(archive.nearest("new", 1, metric=metric).ids == ["7"] for metric in archive.metrics)
    archive.check()


def test_old_images_get_their_previews_at_the_next_ingest(tmp_path):
    path = unpacked(Path(__file__).with_name("formats") / "1-images.duckdb.gz", tmp_path)
    for number in range(16):
        write_stripes(tmp_path / "images" / f"{number}.png", number)
    assert lamella.connect(path).ingest(tmp_path / "images").added == 0
    assert stock(path, "SELECT count(*) FROM item_previews") == [(16,)]


def test_a_kill_during_the_upgrade_leaves_the_old_format(tmp_path):
    path = unpacked(FORMAT_1, tmp_path)
    code = """
import os, signal, sys, lamella
from lamella.store import migrations
upgrade = migrations.upgrade
migrations.upgrade = lambda connection: (upgrade(connection), os.kill(os.getpid(), signal.SIGKILL))
lamella.connect(sys.argv[1]).check(repair=True)
"""
    assert python(code, path).wait() == -signal.SIGKILL
    assert stock(path, VERSION) == [("1",)]
    assert_same_answers(lamella.connect(path))


def test_an_upgrade_neither_blesses_damage_nor_replaces_a_users_table(tmp_path):
    path = unpacked(FORMAT_1, tmp_path)
    stock(path, "CREATE TABLE item_cells AS SELECT 'mine'; UPDATE metrics SET power = 3")
    with pytest.raises(lamella.ArchiveError, match="Rename your table"):
        lamella.connect(path).annotate("a", {"7": 1})
    stock(path, "ALTER TABLE item_cells RENAME TO mine")
    with pytest.raises(lamella.ArchiveError, match="`metrics` was changed"):
        lamella.connect(path).check(repair=True)


def test_the_questions_need_no_write(old):
    content = old.read_bytes()
    old.chmod(0o444)
    archive = lamella.connect(old)
    archive = archive.collection(next(iter(archive.collections)))
    first, second = archive.ids[:2]
    for metric in archive.metrics:
        hits = archive.nearest(first, metric=metric, explain=True)
        assert 0 <= hits.match == archive.nearest(first).match <= 1
        np.testing.assert_allclose(sum(hits.components.values()), hits.distances)
        assert (
            len(archive.like(first, 3, unlike=second, metric=metric))
            == len(archive.outliers(3, metric=metric))
            == 3
        )
    assert len(archive.duplicates().copies) < len(archive.ids) / 4
    assert old.read_bytes() == content
