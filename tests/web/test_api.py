"""The page's answers are the library's."""

import io
import shutil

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
    assert np.sum([part["values"] for part in found["parts"]], axis=0) == pytest.approx(1)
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
    for query in ({"id": "07.png"}, {"upload": token}):
        assert images.error("nearest", region="100,0,100,90", **query).startswith(
            "Cannot search by this file"
        )


def test_saving_a_group_keeps_the_map_and_other_changes_do_not(
    serve_copy, image_path, monkeypatch, tmp_path, tmp_path_factory
):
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
    served.archive.index(seed=1)
    served.json("map")
    assert len(drawn) == 2
    served.archive.remove("00.png")
    assert len(served.json("map")["x"]) == 23
    fresh = serve_copy(shutil.copy(tmp_path / image_path.name, tmp_path_factory.mktemp("x") / "fresh.duckdb"))
    assert served.json("map") == fresh.json("map")


def test_a_column_made_for_teaching_is_no_component(serve_copy, image_path):
    served = serve_copy(image_path)
    served.post("assign", column="mine", group="a", ids=["00.png", "01.png"])
    served.post("assign", column="mine", group="b", ids=["02.png", "03.png"], confirmed=True)
    assert "mine (groups for teaching)" in str(served.archive.learn("etching"))


def test_the_weights_of_any_learned_metric_show(serve_copy, image_path):
    served = serve_copy(image_path)
    served.archive.learn(weights={"geodesic": 0.25, "etching": 0.75}, name="mine")
    assert served.json("lesson", metric="mine")["weights"] == [["etching", 0.75], ["geodesic", 0.25]]
    assert "not learned" in served.error("lesson", metric="adaptive")


def test_the_scores_of_a_metric_learned_elsewhere_show(serve_copy, image_path):
    served = serve_copy(image_path)
    report = served.archive.learn("etching", name="mine")
    lesson = served.json("lesson", metric="mine")
    assert (lesson["after"]["map"], lesson["notes"][-1]) == (report.after.map, report.notes[-1])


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
        ("csv", {"sql": "SELECT 'infinity'::DATE"}, "VARCHAR"),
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
    assert images.get("csv", sql=sql).text.splitlines()[:2] == [
        "id,note,one,id",
        f"{first},'=1+1,1.0,{first}",
    ]


def test_sql_rows_are_capped(images):
    endless = "FROM range(1000000000000)"
    found = images.json("sql", sql=endless)
    assert (len(found["rows"]), found["more"]) == (500, True)
    assert "up to 1,000,000 rows" in images.error("csv", sql=endless)


def test_groups_never_replace_a_column_unasked(serve_copy, image_path):
    served = serve_copy(image_path)

    def grain():
        return served.archive.sql("SELECT grain FROM items WHERE id = '00.png'").fetchone()[0]

    request = {"ids": ["00.png"], "group": "mine"}
    assert served.post("assign", column="GRAIN", **request).status_code == 409
    for column in ("blur", "particle_polarity", "id"):
        assert served.post("assign", column=column, confirmed=True, **request).status_code == 400
    assert grain() == "fine"
    assert served.post("assign", column="grain", confirmed=True, **request).status_code == 200
    assert grain() == "mine"
    assert served.post("learn", column="grain", name="adaptive").status_code == 409


def test_odd_columns_and_a_missing_metric(serve_copy, tmp_path):
    (tmp_path / "odd").mkdir()
    with lamella.connect(path := tmp_path / "odd" / "odd.duckdb") as archive:
        archive.ingest(np.array([[1.0, 2], [np.nan, 3], [2, 5]]))
        columns = {
            "day": "DATE '2024-01-31'", "moment": "now()", "parts": "[1, 2]", "flag": "true",
            "price": "1.5::DECIMAL(4, 2)", "raw": "'\\xFF'::BLOB", "far": "'inf'::DOUBLE",
            "span": "INTERVAL 1 DAY", "record": "{'a': 1}", "nothing": "NULL::INTEGER",
        }  # fmt: skip
        added = ", ".join(f"{value} AS {name}" for name, value in columns.items())
        archive.sql(f"CREATE OR REPLACE TABLE items AS SELECT *, {added} FROM items")
    served = serve_copy(path)
    assert served.json("archive")["defaultMetric"] is None
    assert "lamella index" in served.error("nearest", id="0")
    for name in columns:
        assert len(served.ids("items", sort=name)) == 3
        served.json("colours", column=name)
        served.json("groups", column=name)
