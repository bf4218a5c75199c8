"""What the page says, and that it is about what was asked."""

from pathlib import Path

import numpy as np
import pytest

import lamella
from lamella.web.wording import for_page


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Name the specimens with --group COL.", "Name the specimens with “Hold out by”."),
        ("Give --set pixel_size_nm=N.", "Give “Pixel size in nm”."),
        (
            "Give --scale classes.",
            "Give --scale classes. (Options that begin with -- are for the command line.)",
        ),
        ("1 items are not judged, 21 items are.", "1 item is not judged, 21 items are."),
        ("/data/lab/a.duckdb is locked.", "a.duckdb is locked."),
        ("Cannot search by /my files/x.tif: a/b is small.", "Cannot search by x.tif: a/b is small."),
        ("Run `lamella index --regions` for '1 items --where'.", None),
        ("2,001 items, and no item '/data/lab/typed.png'.", None),
    ],
)
def test_messages_fit_the_page(message, shown):
    assert for_page(message, [Path("/data/lab/a.duckdb")]) == (shown or message)


def test_a_box_is_predicted_as_a_box_and_names_no_folder(images):
    asked = {"id": "20.png", "labels": "grain"}
    box = images.json("prediction", **asked, region="0,0,64,64")
    found = images.archive.predict([images.archive.prepare("20.png", region=(0, 0, 64, 64))], labels="grain")
    assert box["record"]["confidence"] == found.confidences[0]
    assert box["record"]["confidence"] != images.json("prediction", **asked)["record"]["confidence"]
    assert any("Held out" in note for note in box["notes"])
    notes = images.json("nearest", id="20.png", region="0,0,40,40")["notes"]
    for text in (*notes, images.error("nearest", id="20.png", region="0,0,2,2")):
        assert "/images/" not in text


def test_a_range_decides_a_prediction(serve_copy, tmp_path):
    """The query is of one kind below x = 50, and of the other above."""
    (folder := tmp_path / "halves").mkdir()
    x, random = np.arange(100.0), np.random.default_rng(0)
    slopes = [(kind, kind) for kind in (1, 2) * 10] + [(1, 2)]
    for at, (low, high) in enumerate(slopes):
        y = np.where(x < 50, low, high) * (x + 20) + random.normal(size=100)
        np.savetxt(folder / f"{at}.csv", np.c_[x, y], "%.3f", ",")
    with lamella.connect(path := folder / "halves.duckdb") as archive:
        archive.ingest(folder, curves=True, compare="values")
        archive.annotate("kind", {f"{at}.csv": "ab"[at % 2] for at in range(20)})
        archive.index("euclidean")
    served = serve_copy(path)
    for low, high, kind in [(0, 45, "a"), (55, 99, "b")]:
        shown = served.json("prediction", id="20.csv", labels="kind", **{"from": low, "to": high})
        by_sql = served.archive.sql(f"SELECT prediction FROM predict('kind', range := [{low}, {high}])")
        assert (shown["record"]["prediction"], by_sql.fetchall()) == (kind, [(kind,)])


def test_many_numbers_are_no_groups_on_the_map(table):
    assert len(table.json("colours", column="w", asGroups=1)["numbers"]) == 100_000


def test_a_number_is_found_whole_and_text_in_part(lab):
    assert lab.ids("items", collection="runs", search="7000") == ["furnace-2024-run-0007"]
    assert lab.json("items", collection="runs", search="700")["total"] == 0
    assert lab.json("items", collection="runs", search="s2")["total"] == 5
