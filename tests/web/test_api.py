"""The page's answers are the library's."""

import csv
import io

import numpy as np
import pytest
from PIL import Image

import lamella


def test_filters_compare_ordinals_by_level(images):
    found = images.json("items", where="etching >= 'light'")
    assert found["total"] == 16
    assert {card["values"]["etching"] for card in found["items"]} == {"light", "heavy"}


def test_items_sort_search_and_page(images):
    levels = [card["values"]["etching"] for card in images.json("items", sort="etching")["items"]]
    assert levels == ["none"] * 8 + ["light"] * 8 + ["heavy"] * 8
    assert images.ids("items", sort="blur", descending=1, offset=1, limit=2) == ["22.png", "21.png"]
    assert images.ids("items", search="2.PNG", where="grain = 'coarse'") == ["12.png", "22.png"]


@pytest.mark.parametrize("metric", ["adaptive", "euclidean"])
def test_neighbours_and_paths_agree_with_the_library(images, metric):
    found = images.json("nearest", id="03.png", k=5, metric=metric, where="etching <> 'none'")
    hits = images.archive.nearest("03.png", 5, metric=metric, where="etching <> 'none'")
    assert [card["id"] for card in found["items"]] == hits.ids
    assert found["distances"] == pytest.approx(hits.distances)
    assert np.sum([part["values"] for part in found["parts"]], axis=0) == pytest.approx(hits.distances)
    route = images.archive.path("00.png", "22.png", metric=metric)
    assert images.ids("path", a="00.png", b="22.png", metric=metric) == route.ids


def test_a_region_is_the_librarys_region(images, image_folder):
    hits = images.archive.nearest(image_folder / "05.png", 4, region=(10, 20, 100, 90))
    assert images.json("nearest", id="05.png", k=4, region="10,20,100,90")["distances"] == pytest.approx(
        hits.distances
    )
    assert "does not lie inside" in images.error("nearest", id="05.png", region="100,0,100,90")


def test_an_upload_finds_its_original(images, image_folder):
    token = images.upload("../../new.png", (image_folder / "07.png").read_bytes())
    assert images.ids("nearest", upload=token, k=1) == ["07.png"]
    assert Image.open(io.BytesIO(images.get("picture", upload=token).content)).width == 160


def test_an_upload_that_is_no_image_is_explained(images):
    message = images.error("item", upload=images.upload("notes.png", b"no image"))
    assert "no image of a known format" in message
    assert "lamella-uploads" not in message


def test_a_bad_region_is_explained_without_the_servers_paths(images, image_folder):
    token = images.upload("new.png", (image_folder / "07.png").read_bytes())
    assert images.error("nearest", region="100,0,100,90", upload=token).startswith(
        "Cannot search by new.png: "
    )


def test_saving_a_group_keeps_the_map_and_other_changes_do_not(serve_copy, image_path, monkeypatch):
    drawn = []
    monkeypatch.setattr(
        "lamella.verbs.map.map_points", lambda metric: drawn.append(1) or np.zeros((metric.item_count, 2))
    )
    served = serve_copy(image_path)
    served.json("map")
    served.json("nearest", id="03.png")
    served.post("assign", column="mine", group="a", ids=["00.png"])
    served.json("map")
    assert len(drawn) == 1
    served.archive.index("euclidean", name="adaptive")
    served.json("map")
    assert len(drawn) == 2
    served.archive.remove("00.png")
    assert len(served.json("map")["x"]) == 23


def test_an_image_finds_its_sidecar_or_takes_a_pixel_size(images, image_folder):
    picture = (image_folder / "07.png").read_bytes()
    files = {
        "a.txt": b"[SemImageFile]\nPixelSize=12.5\n",
        "a.png": picture,
        "b.png": picture,
        "c.txt": b"notes",
    }
    _, a, b, c = tokens = [images.upload(*file, drop="0123abcd") for file in files.items()]
    assert images.post("dropped", uploads=tokens).json()["uploads"] == [a, b, c]
    sizes = [
        images.json("item", **q)["values"]["pixel_size_nm"]
        for q in ({"upload": a}, {"upload": b}, {"upload": b, "pixel": "3"})
    ]
    assert sizes == [12.5, None, 3]
    assert "no unit" in images.error("item", upload=b, pixel="3 nm")


def test_a_dropped_file_goes_to_a_collection_that_reads_it(lab, lab_path):
    def home(collection, file):
        token = lab.upload(file.name, file.read_bytes())
        return lab.post("dropped", collection=collection, uploads=[token]).json()["homes"][0]

    curve, image = lab_path.parent / "cooling" / "S1.csv", lab_path.parent / "sem" / "02.png"
    assert [home("sem", curve), home("runs", image), home("samples", curve)] == ["cooling", "sem", "samples"]


def test_numbers_are_predicted_with_intervals_and_examples_keep_to_a_range(images, lab):
    record = images.json("prediction", labels="blur", id="10.png")["record"]
    assert record["low"] < record["prediction"] < record["high"]
    assert record["prediction"] == pytest.approx(2.25, abs=0.4)
    query = {"collection": "cooling", "id": "S0.csv", "like": ["S2.csv"], "k": 2}
    early, late = (
        {card["id"] for card in lab.post("nearest", **query, **part).json()["items"]}
        for part in ({"to": "45"}, {"from": "55"})
    )
    assert early == {"S1.csv", "S3.csv"}
    assert "S4.csv" in late


def test_a_curve_file_is_a_query(curves):
    points = "\n".join(f"{x},{y}" for x, y in enumerate(np.sin(np.linspace(0, 6, 50))))
    token = curves.upload("new.csv", f"x,y\n{points}".encode())
    assert curves.ids("nearest", upload=token, k=1) == ["0"]
    assert curves.get("picture", id="3", behindUpload=token).text.count("<polyline") == 2


def test_the_map_keeps_100000_rows_in_their_batches(table):
    from scipy.spatial import KDTree

    found = table.json("map")
    points, batch = (
        np.transpose([found["x"], found["y"]]),
        np.array(table.json("colours", column="batch")["codes"]),
    )
    assert points.shape == (100_000, 2)
    assert 0 <= points.min() < points.max() <= 1
    assert np.mean(batch[KDTree(points).query(points[:2000], 2)[1][:, 1]] == batch[:2000]) > 0.99


@pytest.mark.parametrize(
    ("name", "parameters", "words"),
    [
        ("nearest", {"id": "3.png"}, "Did you mean"),
        ("nearest", {}, "needs the text `id`"),
        ("nearest", {"id": "03.png", "k": "0"}, "`k` is a whole number"),
        ("nearest", {"id": "03.png", "metric": "none"}, "no metric"),
        ("nearest", {"id": "03.png", "region": "1,2"}, "four whole numbers"),
        ("nearest", {"upload": "gone.png"}, "Drop it on the page again"),
        ("items", {"where": "grian = 'fine'"}, "grain"),
        ("items", {"sort": "grian"}, "Did you mean 'grain'"),
        ("sql", {"sql": "SELEC 1"}, "SELEC"),
        ("items", {"where": "blur >= 01.07.2024"}, "01.07.2024"),
        ("items", {"collection": "imges"}, "Did you mean 'images'"),
        ("csv", {"result": "gone"}, "Press Run"),
    ],
)
def test_mistakes_are_named(images, name, parameters, words):
    assert words in images.error(name, **parameters)


def test_sql_marks_ids_and_downloads_inert_csv(images):
    sql = "SELECT id, '=1+1' AS note, 2::HUGEINT ** 0 AS one, id FROM nearest('03.png', k := 2) ORDER BY rank"
    first, second = images.archive.nearest("03.png", 2).ids
    found = images.json("sql", sql=sql)
    assert found["ofIds"] == [True, False, False, True]
    assert {card["id"] for card in found["items"]} == {first, second}
    assert images.get("csv", result=found["result"]).text.splitlines()[:2] == [
        "id,note,one,id",
        f"{first},'=1+1,1.0,{first}",
    ]


def test_sql_rows_are_capped(images):
    endless = "FROM range(1000000000000)"
    found = images.json("sql", sql=endless)
    assert (len(found["rows"]), found["total"]) == (500, None)
    assert "up to 1,000,000 rows" in images.error("csv", result=found["result"])


def test_a_download_is_the_result_that_is_shown(images):
    found = images.json("sql", sql="SELECT id, random() FROM items USING SAMPLE 3")
    assert list(csv.reader(images.get("csv", result=found["result"]).text.splitlines()))[1:] == found["rows"]


def test_sql_cells_are_duckdbs_own_text(table):
    values = (
        "1.5, [1.5, NULL], {'a': DATE '2024-01-31'}, 2.86644::FLOAT, 9007199254740993, 'nan'::DOUBLE, sum(3)"
    )
    found = table.json("sql", sql=f"SELECT {values}")
    assert found["rows"] == [
        ["1.5", "[1.5, NULL]", "{'a': 2024-01-31}", "2.86644", "9007199254740993", "nan", "3"]
    ]
    assert found["numeric"] == [True, False, False, True, True, True, True]
    assert not any(found["ofIds"])  # Although 3 is the id of a row.


def test_pivots_and_long_lists_run(images):
    pivot = "PIVOT items ON etching USING count(*) GROUP BY grain ORDER BY grain"
    expected = [list(map(str, row)) for row in images.archive.sql(pivot).fetchall()]
    assert images.json("sql", sql=pivot)["rows"] == expected
    listed = f"id IN {tuple(f'{number:02}.png' for number in range(20, 20_000))}"
    assert images.post("sql", sql=f"SELECT count(*) FROM items WHERE {listed}").json()["rows"] == [["3"]]
    assert images.post("items", where=listed).json()["total"] == 3


def test_odd_columns_and_a_missing_metric(serve_copy, tmp_path):
    (tmp_path / "odd").mkdir()
    with lamella.connect(path := tmp_path / "odd" / "odd.duckdb") as archive:
        archive.ingest(np.array([[1.0, 2], [np.nan, 3], [2, 5]]))
        columns = {
            "day": "DATE '2024-01-31'", "moment": "now()", "parts": "[1, 2]", "flag": "true",
            "price": "1.5::DECIMAL(4, 2)", "raw": "'\\xFF'::BLOB", "far": "'inf'::DOUBLE",
            "span": "INTERVAL 1 DAY", "record": "{'a': 1}", "nothing": "NULL::INTEGER",
            "single": "2.86644::FLOAT", "serial": "9007199254740993",
        }  # fmt: skip
        added = ", ".join(f"{value} AS {name}" for name, value in columns.items())
        archive.sql(f"CREATE OR REPLACE TABLE items AS SELECT *, {added} FROM items")
    served = serve_copy(path)
    assert served.json("archive")["defaultMetric"] is None
    assert "lamella index" in served.error("nearest", id="0")
    shown = served.json("item", id="0")["values"]
    assert (shown["single"], shown["serial"]) == (2.86644, "9007199254740993")
    for name in columns:
        assert len(served.ids("items", sort=name)) == 3
        served.json("colours", column=name)
        served.json("groups", column=name)
        assert served.post("assign", column=name, ids=["0"], group="2").status_code < 500
