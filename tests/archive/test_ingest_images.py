"""Folders of images come in, change and move."""

import shutil

import pytest

import lamella
from lamella.changes.ingest import image_plan, images
from lamella_ingest.images import describe, settings
from tests.archive.support import python, run, write_stripes


@pytest.fixture
def described(monkeypatch):
    """The names of the files whose features get computed."""
    names, original = [], describe.describe_file
    monkeypatch.setattr(
        describe,
        "describe_file",
        lambda job, *more, **how: names.append(job.path.name) or original(job, *more, **how),
    )
    return names


def test_images_are_queried_by_id_file_or_region(empty, folder, tmp_path):
    (tmp_path / "sheet.csv").write_text("file,etching\n" + "".join(f"{n},{'lh'[n % 2]}\n" for n in range(8)))
    empty.ingest(folder, sheet=tmp_path / "sheet.csv", ordinal={"etching": ["l", "h"]})
    empty.index()
    assert empty.ids[:2] == ["a/0.png", "a/2.png"]
    assert sorted(empty.nearest("a/0.png", where="etching > 'l'").ids) == empty.ids[4:]
    copy = shutil.copy(folder / "b" / "3.png", tmp_path / "copy.png")
    assert (
        empty.nearest(copy, 1).fetchall()
        == empty.sql(f"FROM nearest('{copy}', k := 1)").fetchall()
        == [(1, "b/3.png", 0)]
    )
    assert empty.nearest("b/3.png", 1, region=(0, 0, 96, 80)).ids == ["b/3.png"]
    assert empty.nearest("b/3.png", 1, region=(8, 8, 80, 64)).distances[0] > 0


def test_a_pixel_size_waits_until_its_image_can_be_measured(empty, folder, tmp_path):
    empty.ingest(folder)
    (tmp_path / "sizes.csv").write_text("file,pixel_size_nm\n0.png,4\n")
    away = folder.rename(tmp_path / "away")
    with pytest.warns(UserWarning, match="Skipped 1"):
        empty.ingest(sheet=tmp_path / "sizes.csv")
    assert empty.sql("SELECT count(pixel_size_nm) FROM items").fetchone() == (0,)
    away.rename(folder)
    assert empty.ingest(sheet=tmp_path / "sizes.csv").changed == 1


def test_a_single_image_of_an_unreadable_format_is_not_read_as_a_table(empty, tmp_path):
    (tmp_path / "a.czi").write_bytes(b"ZISRAWFILE")
    with pytest.raises(lamella.InputError, match="export it as TIFF"):
        empty.ingest(tmp_path / "a.czi")


def test_a_first_ingest_surveys_its_folder_once(empty, folder, monkeypatch):
    surveys = [image_plan.survey]
    monkeypatch.setattr(image_plan, "survey", lambda *arguments: surveys.pop()(*arguments))
    assert empty.ingest(folder).added == 8


def test_a_second_ingest_does_only_new_and_changed_files(empty, folder, described):
    empty.ingest(folder)
    empty.index("euclidean")
    described.clear()
    write_stripes(folder / "a" / "0.png", 1)
    write_stripes(folder / "new.png", 20)
    (folder / "a" / "2.png").touch()
    (folder / "a" / "4.png").unlink()
    report = empty.ingest(folder)
    assert sorted(described) == ["0.png", "new.png"]
    assert (report.added, report.changed, report.unchanged, len(empty.ids)) == (1, 1, 6, 9)
    assert "'a/4.png' are gone" in report.notes[0]
    assert empty.distance("a/0.png", "b/1.png") == 0
    assert empty.ingest(folder / "b").added == 0
    empty.check()


def test_an_interrupted_ingest_shows_nothing_and_resumes(tmp_path, folder, described, monkeypatch):
    def interrupt(stage, done, total):
        if done == 6:
            raise KeyboardInterrupt

    monkeypatch.setattr(images, "STAGING_SECONDS", 0)
    monkeypatch.setattr(describe, "JOBS_IN_FLIGHT", 1)
    with pytest.raises(KeyboardInterrupt):
        lamella.connect(tmp_path / "a.duckdb", progress=interrupt).ingest(folder)
    archive = lamella.connect(tmp_path / "a.duckdb")
    assert archive.ids == []
    archive.check()
    described.clear()
    assert (archive.ingest(folder).added, len(described)) == (8, 3)
    assert archive.sql("FROM staged_images").fetchall() == []


def test_a_moved_folder_is_pointed_to_again(empty, folder, tmp_path, described):
    empty.ingest(folder)
    empty.index("euclidean")
    moved = folder.rename(tmp_path / "moved")
    with pytest.raises(lamella.NotFoundError, match="If its folder has moved"):
        empty.nearest("a/0.png", region=(0, 0, 96, 80))
    described.clear()
    assert (empty.ingest(moved).unchanged, described) == (8, [])
    assert empty.nearest("a/0.png", 1, region=(0, 0, 96, 80)).ids == ["a/0.png"]


@pytest.mark.parametrize("first_is_gone", [False, True])
def test_another_folders_file_never_takes_over_an_id(empty, folder, tmp_path, first_is_gone):
    empty.ingest(folder)
    before = empty.sql("FROM features").fetchall()
    if first_is_gone:
        shutil.rmtree(folder)
    write_stripes(tmp_path / "june" / "a" / "0.png", 30)
    (tmp_path / "sheet.csv").write_text("file,month\na/0.png,June\n")
    empty.ingest(tmp_path / "june", sheet=tmp_path / "sheet.csv")
    write_stripes(tmp_path / "june" / "a" / "9.png", 31)
    assert empty.ingest(tmp_path / "june").added == 1
    assert empty.ids[8:] == ["june/a/0.png", "june/a/9.png"]
    assert empty.sql("SELECT id FROM items WHERE month = 'June'").fetchall() == [("june/a/0.png",)]
    assert empty.sql("FROM features LIMIT 8").fetchall() == before


def test_a_sheet_never_lands_on_the_other_folders_image(empty, folder, tmp_path):
    write_stripes(tmp_path / "june" / "a" / "0.png", 30)
    empty.ingest(folder)
    empty.ingest(tmp_path / "june")
    (tmp_path / "sheet.csv").write_text("file,month\na/0.png,May\n")
    with pytest.raises(lamella.InputError, match="could also mean 'june/a/0"):
        empty.ingest(sheet=tmp_path / "sheet.csv")
    (tmp_path / "sheet.csv").write_text("file,month\na/0.png,May\njune/a/0.png,June\n")
    empty.ingest(sheet=tmp_path / "sheet.csv")
    assert empty.sql("SELECT id FROM items WHERE month = 'June'").fetchall() == [("june/a/0.png",)]


def test_one_shared_image_does_not_make_another_folder_the_same(empty, tmp_path):
    for day, seed in (("mon", 1), ("tue", 2)):
        write_stripes(tmp_path / day / "reference.png", 0)
        write_stripes(tmp_path / day / "1.png", seed)
        empty.ingest(tmp_path / day)
        shutil.rmtree(tmp_path / day)
    assert empty.ids == ["1.png", "reference.png", "tue/1.png"]


def test_an_image_that_changes_subfolder_takes_its_attributes_along(empty, folder):
    empty.ingest(folder)
    empty.index("euclidean")
    empty.annotate("verdict", {"a/0.png": "cracked"})
    (folder / "a" / "0.png").rename(folder / "b" / "zero.png")
    assert empty.ingest(folder / "b").changed == 1
    assert empty.nearest("b/1.png", where="verdict = 'cracked'").ids == ["b/zero.png"]
    assert len(empty.ids) == 8
    empty.check()


def test_bad_files_are_listed_and_the_rest_goes_in(folder, tmp_path):
    (folder / "cut.png").write_bytes((folder / "a" / "0.png").read_bytes()[:500])
    (folder / "notes.docx").write_text("not an image")
    result = run("ingest", tmp_path / "a.duckdb", folder)
    assert (result.returncode, result.stdout) == (3, "")
    assert "8 added, 1 skipped" in result.stderr
    assert f"Skipped {folder / 'cut.png'}: " in result.stderr
    with pytest.warns(UserWarning, match="cut.png"):
        lamella.connect(tmp_path / "a.duckdb").ingest(folder)


def test_a_sheet_or_an_option_supplies_the_pixel_size(empty, folder, tmp_path):
    sizes = "SELECT pixel_size_nm, pixel_size_source, detector FROM items WHERE id[3] < '2' ORDER BY id"
    empty.ingest(folder)
    assert empty.sql(sizes).fetchall() == [(None, None, None)] * 2
    (tmp_path / "sheet.csv").write_text("file,um_per_px,Detector\n0.png,0.25,SE\n")
    empty.ingest(sheet=tmp_path / "sheet.csv")
    empty.ingest(folder / "b", pixel_size_nm=3, databar_px=10)
    write_stripes(folder / "a" / "0.png", 40)
    empty.ingest(folder)
    assert empty.sql(sizes).fetchall() == [(250, "sheet", "SE"), (3, "user", None)]
    assert empty.sql("SELECT sum(databar_px) FROM items").fetchone() == (40,)


def test_features_of_another_extractor_are_never_compared(empty, folder, monkeypatch):
    empty.ingest(folder)
    empty.index("euclidean")
    first, *others = settings.BUILT_IN_GROUPS
    monkeypatch.setattr(
        settings, "BUILT_IN_GROUPS", (type(first)(first.name, first.width, version="next"), *others)
    )
    assert len(empty.nearest("a/0.png")) == 7
    for call in (lambda: empty.nearest(folder / "a" / "0.png"), lambda: empty.ingest(folder)):
        with pytest.raises(lamella.InputError, match="--replace"):
            call()
    assert empty.ingest(folder, replace=True).changed == 8
    empty.index("euclidean")
    assert empty.nearest(folder / "a" / "0.png", 1).ids == ["a/0.png"]


def test_a_failed_first_ingest_leaves_no_file(empty, folder, tmp_path):
    (tmp_path / "sheet.csv").write_text("file,x\nother.png,1\n")
    (tmp_path / "bare").mkdir()
    for arguments, sheet in [
        ([folder], tmp_path / "sheet.csv"),
        ([tmp_path / "bare"], None),
        (["nowhere"], None),
    ]:
        with pytest.raises(lamella.LamellaError):
            empty.ingest(*arguments, sheet=sheet)
    assert not list(tmp_path.glob("*duckdb*"))


def test_a_script_needs_no_main_guard(folder, tmp_path):
    code = "import sys, lamella; print(lamella.connect(sys.argv[1]).ingest(sys.argv[2]).added)"
    assert python(code, tmp_path / "a.duckdb", folder).communicate()[0] == "8\n"


def test_pictures_belong_to_the_archive(folder, tmp_path):
    (tmp_path / "project" / "db").mkdir(parents=True)
    with lamella.connect(tmp_path / "project" / "db" / "a.duckdb") as archive:
        archive.ingest(folder.rename(tmp_path / "project" / "images"))
        archive.index("euclidean")
        assert archive.sql(
            "SELECT count(*), max(octet_length(jpeg)) < 12000 FROM item_previews"
        ).fetchone() == (8, True)
    moved = lamella.connect((tmp_path / "project").rename(tmp_path / "moved") / "db" / "a.duckdb")
    assert moved.nearest("a/0.png", 1, region=(0, 0, 96, 80)).ids == ["a/0.png"]
    shutil.rmtree(tmp_path / "moved" / "images")
    assert moved.contact_sheet("a/0.png", moved.nearest("a/0.png")).count("data:image/jpeg") == 8
