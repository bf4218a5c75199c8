import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lamella_ingest.errors import IngestError
from lamella_ingest.images.folder import find_images, is_image


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"123")


def ids(*sources):
    return [image.id for image in find_images(sources).files]


def test_a_lab_folder_is_sorted_into_images_strays_and_unreadable_formats(tmp_path):
    touch(tmp_path, "b.TIF", "a.png", "sub/c.jpg", "notes.docx", "lone.txt", "scan.emd")
    touch(tmp_path, "b.txt", "a-png.hdr", "._a.png", ".cache/d.png", "__MACOSX/a.png", "Thumbs.db")
    listing = find_images([tmp_path])
    assert [image.id for image in listing.files] == ["a.png", "b.TIF", "sub/c.jpg"]
    assert [path.name for path in listing.ignored] == ["lone.txt", "notes.docx"]
    assert [(each.path.name, "TIFF" in each.reason) for each in listing.skipped] == [("scan.emd", True)]
    assert {(image.root, image.size) for image in listing.files} == {(tmp_path, 3)}


def test_a_newer_sidecar_counts_as_a_change(tmp_path):
    touch(tmp_path, "a.tif", "a.txt")
    os.utime(tmp_path / "a.tif", ns=(10**9, 10**9))
    os.utime(tmp_path / "a.txt", ns=(10**9, 5 * 10**9))
    assert find_images([tmp_path]).files[0].modified_ns == 5 * 10**9


def test_relative_sources_give_absolute_paths(tmp_path, monkeypatch):
    touch(tmp_path, "run/a.png")
    monkeypatch.chdir(tmp_path)
    (image,) = find_images([Path("run/a.png")]).files
    assert (image.id, image.path, image.root) == ("a.png", tmp_path / "run/a.png", tmp_path / "run")


def test_folder_names_are_added_only_to_tell_ids_apart(tmp_path):
    touch(tmp_path, "may/sem/1.png", "june/sem/1.png", "tem/1.png", "other/2.png")
    assert ids(tmp_path / "tem", tmp_path / "other") == ["1.png", "2.png"]
    assert ids(tmp_path / "may/sem", tmp_path / "tem") == ["sem/1.png", "tem/1.png"]
    assert ids(tmp_path / "may/sem", tmp_path / "june/sem") == ["may/sem/1.png", "june/sem/1.png"]


def test_names_that_differ_only_in_unicode_form_do_not_overwrite_each_other(tmp_path):
    touch(tmp_path, "e\u0301.png", "\u00e9.png")
    if len(list(tmp_path.iterdir())) == 1:
        pytest.skip("this file system normalises names")
    listing = find_images([tmp_path])
    assert [image.id for image in listing.files] == ["\u00e9.png"]
    assert "same id" in listing.skipped[0].reason


def test_links_neither_loop_nor_escape_upwards(tmp_path):
    touch(tmp_path, "lab/real/a.png", "beside.png", "elsewhere/b.png")
    for name, target in {"alias": "lab/real", "real/loop": "lab", "up": ".", "more": "elsewhere"}.items():
        (tmp_path / "lab" / name).symlink_to(tmp_path / target)
    assert ids(tmp_path / "lab") == ["real/a.png", "more/b.png"]


def test_dangling_links_and_pipes_are_skipped(tmp_path):
    (tmp_path / "gone.png").symlink_to(tmp_path / "nothing")
    os.mkfifo(tmp_path / "pipe.png")
    listing = find_images([tmp_path])
    assert not listing.files
    assert [each.path.name for each in listing.skipped] == ["gone.png", "pipe.png"]


def test_a_missing_source_is_an_error(tmp_path):
    with pytest.raises(IngestError, match="does not exist"):
        find_images([tmp_path / "typo"])


def test_is_image_goes_by_suffix():
    assert [is_image(name) for name in ("a.TIFF", "b.dm4", "c.csv", "tif")] == [True, True, False, False]


@given(st.sets(st.lists(st.sampled_from("ab"), max_size=3).map(tuple), min_size=1), st.data())
def test_every_file_below_any_sources_gets_one_id_of_its_own(folders, data):
    with tempfile.TemporaryDirectory() as name:
        files = sorted(Path(name, *folder, "1.png") for folder in folders)
        touch(Path(name), *files)
        choices = st.sampled_from([*files, *(path.parent for path in files)])
        sources = data.draw(st.lists(choices, min_size=1, max_size=4))
        found = find_images(sources).files
    expected = [path for path in files if any(path.is_relative_to(source) for source in sources)]
    assert sorted(image.path for image in found) == expected
    assert len({image.id for image in found}) == len(expected)
