"""What the page cannot do, and what it must not keep others from doing."""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import lamella
from lamella.web import app


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "127.0.0.1.elsewhere.example"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_are_refused(images, headers):
    assert images.client.get("api/archive", headers=headers).status_code == 403
    assert images.client.post("api/upload", headers=headers, content=b"x").status_code == 403


def test_the_page_itself_is_served_under_a_strict_policy(images):
    response = images.client.get("", headers={"Origin": images.origin})
    assert response.status_code == 200
    assert "default-src 'none'" in response.headers["content-security-policy"]
    assert "unsafe" not in response.headers["content-security-policy"]


def test_uploads_are_limited_even_without_a_declared_length(images, monkeypatch):
    monkeypatch.setattr(app, "MAX_UPLOAD_BYTES", 1000)
    assert images.client.post("api/upload?drop=abcdef12&name=a", content=b"x" * 1000).status_code == 200
    assert images.client.post("api/upload", content=iter([b"x" * 600] * 2)).status_code == 413


def test_sql_and_filters_cannot_touch_files_or_write(images, image_path, tmp_path):
    private, written, before = tmp_path / "private.csv", tmp_path / "written", image_path.read_bytes()
    private.write_text("word\nclassified\n")
    reads = [f"FROM read_text('{private}')", f"FROM '{private}'", f"FROM glob('{tmp_path}/*')"]
    for sql in reads:
        assert "classified" not in images.error("sql", sql=sql)
        assert "classified" not in images.error("items", where=f"EXISTS ({sql})")
    for sql in [
        f"COPY items TO '{written}'",
        f"ATTACH '{written}'",
        "DELETE FROM items",
        "WITH gone AS (DELETE FROM items RETURNING id) FROM gone",
        "SELECT 1; DROP TABLE items",
        "SET enable_external_access = true",
        "CREATE TABLE archive.turned AS PIVOT items ON grain",
        f"COPY (PIVOT items ON grain) TO '{written}'",
    ]:
        images.error("sql", sql=sql)
    # These pass for a SELECT, and can name a file to write.
    images.get("sql", sql=f"FROM enable_profiling(format := 'json', save_location := '{written}.json')")
    images.get("sql", sql=f"FROM enable_logging(storage := 'file', storage_path := '{written}')")
    images.error("items", where=f"true); COPY items TO '{written}'; SELECT (1")
    assert list(tmp_path.iterdir()) == [private]
    assert image_path.read_bytes() == before


def test_a_path_is_never_a_query(images, image_folder):
    """The answer for a file that exists is the answer for one that does not."""

    def answers(path):
        calls = [
            f"FROM nearest('{path}')",
            f"SELECT distance('00.png', '{path}')",
            f"FROM path('{path}', '00.png')",
        ]
        messages = [images.error("sql", sql=sql) for sql in calls]
        messages += [images.error(name, id=path) for name in ("nearest", "item", "picture")]
        messages += [
            images.error("nearest", id=path, region="0,0,99,99"),
            images.error("nearest", upload=path),
        ]
        messages += [images.error("path", a=path, b="00.png")]
        messages += [images.error("items", where=f"distance('{path}', id) < 1")]
        return [message.replace(path, "") for message in messages]

    assert answers(str(image_folder / "03.png")) == answers(str(image_folder / "03.pnx"))


def test_a_vector_is_a_query(curves):
    vector = [float(number % 7) for number in range(30)]
    found = curves.json("sql", sql=f"SELECT id FROM nearest({vector}, k := 3) ORDER BY rank")
    assert [item_id for (item_id,) in found["rows"]] == curves.archive.nearest(vector, 3).ids


def test_only_the_ingested_files_are_served(serve_copy, image_folder, tmp_path):
    folder = shutil.copytree(
        image_folder, tmp_path / "own" / "images", ignore=shutil.ignore_patterns("[12<]*")
    )
    with lamella.connect(path := folder.parent / "own.duckdb") as archive:
        archive.ingest(folder)
    shutil.copy(image_folder / "20.png", folder / "00.png")
    (folder / "01.png").unlink()
    os.utime(folder / "02.png", (1, 1))
    served = serve_copy(path)
    for name in ("00.png", "01.png"):
        shown, ingested = (
            np.asarray(Image.open(file), float)
            for file in (io.BytesIO(served.get("picture", id=name, side=1400).content), image_folder / name)
        )
        assert np.corrcoef(shown.ravel(), ingested[: len(shown)].ravel())[0, 1] > 0.9  # Its preview.
    assert "moved or changed" in served.error("picture", id="00.png", overlay=1)
    assert "moved or changed" in served.error("nearest", id="00.png", region="0,0,99,99")
    assert served.get("picture", id="02.png").headers["content-type"] == "image/jpeg"


def test_slow_sql_stops_and_frees_the_archive(serve_copy, table_path):
    served = serve_copy(table_path, seconds=0.5)
    for sql in [
        "SELECT sum(hash(range)) FROM range(1000000000000000)",
        "SELECT count(n.id) FROM items q, nearest(q.id, k := 3) n",
        "SELECT levenshtein(repeat('a', 3000000), repeat('b', 3000000))",
    ]:
        assert "time limit of 0.5 s" in served.error("sql", sql=sql)
    served.archive.annotate("note", {"0": "written"})


def test_greedy_sql_stops_and_the_next_query_runs(serve_copy, curve_path):
    served = serve_copy(curve_path, memory_bytes=200_000_000)
    assert "memory" in served.error("sql", sql="SELECT md5(repeat(id, 900000000)) FROM items").lower()
    assert served.json("sql", sql="SELECT count(*) FROM items")["rows"] == [["20"]]


def test_another_process_ingests_and_the_page_sees_it(serve_copy, curve_path, tmp_path):
    served = serve_copy(curve_path)
    assert served.json("items", where="true")["total"] == 20
    (source := tmp_path / "more.csv").write_text("id,0,1,2,3\nextra,1,5,2,4\n")
    path = Path(tmp_path, curve_path.name)
    command = [sys.executable, "-m", "lamella", "ingest", path, source, "--curves", "--timeout", "0"]
    subprocess.run(command, check=True)
    assert served.ids("items", where="id = 'extra'") == ["extra"]
