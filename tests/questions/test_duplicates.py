import re
import shutil
from itertools import product

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.sparse.csgraph import connected_components

import lamella
from benchmarks.copies import save_again
from tests.archive.support import cli_rows, run, stock


@pytest.mark.parametrize("seed", range(3))
def test_rows_typed_twice(make, seed):
    random = np.random.default_rng(seed)
    rows = (random.normal(50, 10, (300, 6)) * [1, 1, 100, 1, 0.01, 1]).round(4)
    copies = rows[:7].copy()
    copies[1] = copies[1].astype(np.float32)
    copies[2] = [float(f"{value:.4g}") for value in copies[2]]
    copies[3, 2] *= 10
    copies[4, 0] = np.nan
    copies[5] *= 1 + random.normal(0, 1e-4, 6)
    table = pd.DataFrame(np.vstack([rows, copies, rows[:1]]), columns=list("abcdef"))
    table["label"] = [*"xy" * 153, "z", "x"]
    table["row"] = np.arange(308)
    found = make(table.assign(id=table["row"].astype(str)), index=None).duplicates()
    assert found.groups == [["0", "300", "307"], *([str(n), str(300 + n)] for n in range(1, 7))]
    assert len(found.copies) == 8


def test_a_designed_experiment_has_no_copies(make):
    settings = pd.DataFrame(
        product([700, 800, 900], [1, 2, 4], [0, 5], ["air", "oil"]), columns=[*"abc", "cooling"]
    )
    assert make(settings).duplicates().groups == []
    assert make(pd.concat([settings, settings[3:4]], ignore_index=True)).duplicates().groups == [["3", "36"]]


def test_rows_of_text_alone(make):
    rows = pd.DataFrame({"alloy": ["tin", "lead", "tin", "tin"], "state": ["cast", "cast", "cast", "rolled"]})
    assert make(rows, index=None).duplicates().groups == [["0", "2"]]


def test_replicates_have_results_of_their_own(make):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(size=(40, 4)).repeat(2, axis=0), columns=list("abcd"))
    table["strength"] = random.normal(500, 50, 80)
    assert make(table, attributes=["strength"]).duplicates().groups == []


def test_a_swept_setting_is_no_slip(make):
    alloys = np.random.default_rng(0).uniform(size=(60, 6)).repeat(3, axis=0)
    assert make(np.column_stack([alloys, np.tile([20.0, 400, 800], 60)])).duplicates().groups == []


@pytest.mark.parametrize("share", [0.002, 0.15])
def test_within_joins_what_short_steps_join(archive, metric, share):
    distances = archive.distances(metric=metric)
    radius = float(np.quantile(distances[distances > 0], share)) * (1 + 1e-6)
    sets = connected_components(distances <= radius)[1]
    wanted = [list(np.array(archive.ids)[sets == each]) for each in np.flatnonzero(np.bincount(sets) > 1)]
    found = archive.duplicates(within=radius, metric=metric)
    assert found.groups == wanted
    assert found.copies == []
    for group, item, distance, original in found.fetchall()[:5]:
        assert original == item
        assert distance == pytest.approx(archive.distance(wanted[group - 1][0], item, metric=metric))


def test_the_interfaces_agree(archive, path, frame):
    assert archive.duplicates().to_arrow().num_rows == len(archive.sql("FROM duplicates()").fetchall()) == 0
    archive.ingest(frame[:3].assign(id=["c0", "c1", "c2"]), attributes=["strength"])
    found = archive.duplicates(where="kind <> 'b'")
    assert found.fetchall() == [
        (1, "r0", 0, "r0"),
        (1, "c0", 0, "r0"),
        (2, "r2", 0, "r2"),
        (2, "c2", 0, "r2"),
    ]
    assert archive.sql("FROM duplicates(cond := kind <> 'b')").fetchall() == found.fetchall()
    assert [
        tuple(row.values()) for row in cli_rows("duplicates", path, "--where", "kind <> 'b'")
    ] == found.fetchall()


def test_images_saved_again(make, tmp_path):
    random, folder = np.random.default_rng(0), tmp_path / "images"
    folder.mkdir()
    for number in range(10):
        field = gaussian_filter(random.normal(size=(150, 240)), 3)
        image = Image.fromarray((128 + 40 * field / field.std()).clip(0, 255).astype(np.uint8))
        image.save(folder / f"{number}.png")
        if number < 6:
            save_again(image, number, folder / f"{number}x.jpg")
    image.point(lambda grey: 255 * (grey > 110)).save(folder / "exposed again.png")
    for name, grey in (("black", 0), ("white", 250)):
        Image.new("L", (240, 150), grey).save(folder / f"{name}.png")
    archive = make(folder)
    wanted = [[f"{number}.png", f"{number}x.jpg"] for number in range(6)]
    assert archive.duplicates().groups == wanted
    archive.annotate("kind", {item: "ab"[ord(item[0]) % 2] for item in archive.ids})
    assert any("near-copies" in note for note in archive.predict(labels="kind").notes)
    stock(archive._file.path, "DELETE FROM item_previews")
    assert archive.duplicates().groups == wanted
    shutil.rmtree(folder)
    assert "neither a preview" in archive.duplicates().notes[-1]


@pytest.mark.parametrize("named_by", ["id", "name", None])
@pytest.mark.parametrize("planned", [np.nan, 900.0])
def test_rows_that_are_not_measured_yet_are_no_copies(make, frame, named_by, planned):
    rows = pd.concat([frame[list("xyz")][:40], pd.DataFrame({"x": [planned] * 3})], ignore_index=True)
    rows["grade"] = "steel"
    if named_by:
        rows[named_by] = [f"heat {row}" for row in range(43)]
    assert make(rows, index=None).duplicates().groups == []


def test_replicates_are_no_copies(make):
    random = np.random.default_rng(0)
    design = pd.DataFrame(random.integers(2, size=(120, 3)) * 5.5).add_prefix("x")
    repeated = random.normal(size=(30, 6)).repeat(4, axis=0) + random.normal(0, 0.02, (120, 6))
    coincident = pd.DataFrame({"id": list("abcdef"), "hv": [300.0, 310, 300, 325, 290, 333]})
    for rows in (design, repeated, coincident):
        assert make(rows, index=None).duplicates().groups == []


@pytest.mark.parametrize("seed", range(3))
def test_what_duplicates_finds_is_held_out_together(make, seed):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.normal(50, 10, (140, 8)).round(3)).add_prefix("x")
    rows["coin"] = random.choice(["heads", "tails"], 140)
    slipped = rows[:60].copy()
    for row in range(60):
        slipped.iloc[row, row % 8] *= 10
    archive = make(pd.concat([slipped, rows], ignore_index=True))
    found = archive.duplicates()
    assert sorted(map(int, found.copies)) == list(range(60))
    for report in (archive.predict(labels="coin"), archive.evaluate("coin"), archive.learn("coin")):
        assert int(re.search(r"near-copies \((\d+)", " ".join(report.notes))[1]) >= 60
    assert archive.predict(labels="coin").held_out["accuracy"] < 0.62


@pytest.fixture
def retyped(make, frame):
    rows = frame[["id", *"xyzuv", "kind"]][:60].assign(note=None, tested=pd.NaT)
    copies = rows[:3].assign(id=["c0", "c1", "c2"], kind=[None, None, "a"], note=[None, "bent", None])
    copies.loc[0, "tested"] = pd.Timestamp("2024-03-01 12:30")
    rows.loc[1, "v"] = np.nan
    return make(pd.concat([rows, copies]).astype({"tested": "datetime64[us]"}))


def test_removing_copies_moves_what_only_they_have(retyped, frame):
    done = retyped.remove_copies()
    assert done.fetchall() == [
        ("c0", "r0", "removed", "moved tested"),
        ("r1", "c1", "removed", "moved kind"),
        ("c2", "r2", "left", "kind is a, not c"),
    ]
    assert retyped.sql(
        "SELECT id, kind, note, tested::VARCHAR FROM items WHERE id[2:] < '10'"
    ).fetchall() == [
        ("r0", "a", None, "2024-03-01 12:30:00"),
        ("c1", "b", "bent", None),
    ]
    assert cli_rows("duplicates", retyped.file, "--remove", "--keep", "c2")[0]["id"] == "r2"
    assert len(retyped.ids) == 60
    retyped.check()


def test_a_chosen_original_gets_the_features_that_it_lacks(retyped, frame):
    retyped.remove_copies([["c1", "r1"]], keep="r1")
    assert retyped.nearest(frame.loc[1, list("xyzuv")].to_numpy(float), 1).fetchall() == [(1, "r1", 0)]


def test_a_mistake_removes_nothing(retyped):
    before = retyped.sql("FROM items").fetchall()
    for groups, keep in (
        ([["r0", "c0"], ["r1", "c1"]], ["r1", "c1"]),
        ([["r0", "c0"], ["r1", "nobody"]], []),
        ([["r0", "c0"], ["c0", "r0"]], []),
        (["r0", "c0"], []),
        (None, ["r9"]),
    ):
        with pytest.raises(lamella.LamellaError):
            retyped.remove_copies(groups, keep=keep)
    assert "cannot go with" in run("duplicates", retyped.file, "--remove", "--within", 1).stderr
    assert retyped.sql("FROM items").fetchall() == before


def test_an_enlarged_copy_is_no_original(make, tmp_path):
    random, folder = np.random.default_rng(0), tmp_path / "images"
    folder.mkdir()
    for number in range(3):
        field = gaussian_filter(random.normal(size=(100, 120)), 3)
        image = Image.fromarray((128 + 40 * field / field.std()).clip(0, 255).astype(np.uint8))
        image.save(folder / f"{number}.png")
    image.resize((240, 200)).save(folder / "0 slide.png")
    (tmp_path / "sheet.csv").write_text("file,phase,pixel_size_nm\n2.png,pearlite,40\n")
    archive = make(folder, index=None, sheet=tmp_path / "sheet.csv")
    assert archive.duplicates().groups == [["2.png", "0 slide.png"]]
    archive.remove_copies(keep="0 slide.png")
    kept = archive.sql("SELECT id, phase, pixel_size_nm, width_px FROM items WHERE phase NOTNULL")
    assert kept.fetchall() == [("0 slide.png", "pearlite", 20, 240)]


def test_samples_are_copies_by_their_measurements(make, frame, tmp_path):
    rows = frame[list("xyz")][:18].assign(specimen=[f"S{row // 3}" for row in range(18)])
    archive = make(
        pd.concat([rows, rows[:3].assign(specimen="again")], ignore_index=True), None, sample="specimen"
    )
    sheet = "specimen,grade\n" + "".join(f"S{n},{'AB'[n % 2]}\n" for n in range(8))
    (tmp_path / "samples.csv").write_text(sheet)
    archive.ingest(sheet=tmp_path / "samples.csv", collection="samples")
    archive.index("euclidean")
    for _ in range(2):  # By measurements alone, and then mostly by the grade.
        assert set(archive.nearest("S0").ids[-2:]) == {"S6", "S7"}
        assert archive.duplicates(collection="samples").groups == [["S0", "again"]]
        archive.learn(weights={"rows": 1, "grade": 2}, collection="samples")
    archive.remove_copies(collection="samples")
    assert archive.sql("SELECT count(*) FROM items WHERE sample = 'S0'").fetchall() == [(6,)]
