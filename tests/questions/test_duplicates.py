import shutil
from itertools import product

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.sparse.csgraph import connected_components

from benchmarks.copies import save_again
from tests.archive.support import cli_rows, stock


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
    for _, item, distance, original in found.fetchall()[:5]:
        assert distance == pytest.approx(archive.distance(original, item, metric=metric))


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
