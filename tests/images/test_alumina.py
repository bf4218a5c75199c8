import csv
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage.filters import threshold_minimum
from skimage.segmentation import clear_border

from benchmarks.particles import alumina, diameter_errors
from lamella.demo.alumina import write_alumina


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_alumina(tmp_path_factory.mktemp("alumina"), count=18).parent


@pytest.fixture(scope="module")
def rows(folder):
    with (folder / "sheet.csv").open() as stream:
        return list(csv.DictReader(stream))


def test_the_sheet_names_every_image_and_is_balanced(folder, rows):
    assert [row["file"] for row in rows] == sorted(path.name for path in (folder / "images").iterdir())
    assert set(Counter((row["etching"], row["electrolyte"]) for row in rows).values()) == {2}
    assert len({row["group"] for row in rows}) == 4


def test_the_stated_diameter_is_what_a_plain_threshold_sees(folder, rows):
    for row in rows:
        grey = np.asarray(Image.open(folder / "images" / row["file"]), float)
        is_pore = grey < threshold_minimum(grey)
        half_height = (np.median(grey[is_pore]) + np.median(grey[~is_pore])) / 2
        areas = np.bincount(clear_border(ndimage.label(grey < half_height)[0]).ravel())[1:]
        diameter_px = np.median(np.sqrt(4 / np.pi * areas[areas > 4]))
        assert diameter_px == pytest.approx(
            float(row["pore_diameter_nm"]) / float(row["pixel_size_nm"]), abs=1.5
        )


def test_the_seed_decides_the_images(folder, tmp_path):
    def first_image(root):
        return (root / "images" / "alumina_000.png").read_bytes()

    assert first_image(write_alumina(tmp_path / "same", count=1).parent) == first_image(folder)
    assert first_image(write_alumina(tmp_path / "other", count=1, seed=1).parent) != first_image(folder)


def test_the_pores_are_measured_within_five_percent(tmp_path):
    assert np.median(np.abs(diameter_errors(list(alumina(tmp_path, 18))))) <= 0.05
