"""An archive of images with the default features, network included, through each kind of question."""

import shutil

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import lamella
from benchmarks.micrographs_altered import ALTERATIONS, marked
from tests.archive.support import cli_rows

KINDS = {"fine": (1.2, 1.2), "coarse": (4, 4), "banded": (1.2, 9)}


def micrograph(seed, kind):
    """Every second one is tinted."""
    random = np.random.default_rng([seed, list(KINDS).index(kind)])
    field = ndimage.gaussian_filter(random.normal(size=(150, 200)), np.multiply(KINDS[kind], 1 + seed / 30))
    grey = 130 + 60 * np.tanh(2 * field / field.std()) + random.normal(0, 3, field.shape)
    return Image.fromarray(np.uint8(grey[..., None] * (1, 0.96, 0.88) if seed % 2 else grey))


@pytest.fixture(scope="module")
def built(default_features, tmp_path_factory):
    """Six images of each kind, of which three have scale bars, letters or borders."""
    folder, random = tmp_path_factory.mktemp("default"), np.random.default_rng(0)
    (folder / "images").mkdir()
    rows = ["file,kind"]
    for kind in KINDS:
        for seed in range(6):
            image = micrograph(seed, kind)
            (marked(image, random) if seed > 2 else image).save(folder / "images" / f"{kind}{seed}.png")
            rows.append(f"{kind}{seed}.png,{kind}")
    (folder / "sheet.csv").write_text("\n".join(rows))
    with lamella.connect(folder / "a.duckdb") as archive:
        report = archive.ingest(folder / "images", sheet=folder / "sheet.csv")
        assert {"colour", "patterns"} < {group.name for group in report.groups}
        archive.index()
    return folder


@pytest.fixture
def archive(built, tmp_path):
    with lamella.connect(shutil.copy(built / "a.duckdb", tmp_path)) as opened:
        yield opened


def kinds(ids):
    return {item[:-5] for item in ids}


def test_the_kind_decides_and_not_marks_or_a_tint(archive):
    for item in archive.ids:
        assert kinds(archive.nearest(item, k=5).ids) == kinds([item])


@pytest.mark.parametrize("alteration", ALTERATIONS)
@pytest.mark.parametrize(("kind", "seed"), [("coarse", 1), ("banded", 2)])
def test_an_altered_copy_finds_its_original(archive, alteration, kind, seed, tmp_path):
    ALTERATIONS[alteration](micrograph(seed, kind)).save(tmp_path / "copy.png")
    assert archive.nearest(tmp_path / "copy.png", k=1).ids[0] == f"{kind}{seed}.png"


def test_a_file_and_its_id_agree_in_python_sql_and_the_command_line(archive, built, tmp_path):
    query = shutil.copy(built / "images" / "fine3.png", tmp_path)
    expected = ["fine3.png", *archive.nearest("fine3.png", k=3).ids]
    assert list(archive.nearest(query, k=4).ids) == expected
    assert [
        row[0] for row in archive.sql("SELECT id FROM nearest(?, k := 4)", [query]).fetchall()
    ] == expected
    assert [row["id"] for row in cli_rows("nearest", archive.file, query, "-k", 4)] == expected


def test_labels_are_learned_and_predicted(archive, tmp_path):
    micrograph(7, "banded").save(tmp_path / "new.png")
    archive.learn(labels="kind", name="mine")
    assert kinds(archive.nearest(tmp_path / "new.png", k=5, metric="mine").ids) == {"banded"}
    (row,) = cli_rows("predict", archive.file, "--labels", "kind", tmp_path / "new.png")
    assert "banded" in row.values()


def test_later_images_take_their_places_and_a_copy_is_found(archive, built, tmp_path):
    (later := tmp_path / "later").mkdir()
    micrograph(6, "coarse").save(later / "coarse6.png")
    micrograph(1, "fine").save(later / "again.jpg", quality=85)
    archive.ingest(later)
    assert kinds(archive.nearest("coarse6.png", k=5).ids) == {"coarse"}
    assert sorted(archive.duplicates().to_arrow()["id"].to_pylist()) == ["again.jpg", "fine1.png"]
    assert archive.ingest(built / "images").unchanged == 18
