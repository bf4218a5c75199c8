"""Borders, scale bars and labels inside a picture."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

from benchmarks.instruments import as_jpeg
from lamella_ingest.images.describe import Job, describe_file
from lamella_ingest.images.marks import find_marks, inside_border, without_marks
from lamella_ingest.images.settings import ImageSettings

FIELD = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(240, 320)), 2)
TEXTURE = np.uint8(128 + 70 * np.tanh(FIELD / FIELD.std()))


def scaled(pixels):
    return np.asarray(pixels) / np.float32(255)


def with_scale_bar(ink, panel=None):
    image = Image.fromarray(TEXTURE).convert("RGB")
    draw = ImageDraw.Draw(image)
    if panel:
        draw.rectangle((220, 198, 310, 232), panel)
    draw.rectangle((230, 222, 300, 226), ink)
    draw.text((245, 204), "10 um", ink, font_size=14)
    return image


@given(st.lists(st.integers(0, 30), min_size=4, max_size=4), st.sampled_from([0, 255]))
def test_a_border_is_cut_off_with_at_most_two_more_lines(depths, ink):
    framed = scaled(np.pad(TEXTURE, np.reshape(depths, (2, 2)), constant_values=ink))
    inner = framed[inside_border(framed)]
    assert 0 < inner.min() < inner.max() < 1
    assert (np.subtract(TEXTURE.shape, inner.shape) <= 4).all()


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize(
    ("ink", "panel"),
    [("white", None), ("black", None), ("red", None), ("black", "white"), ("yellow", "black")],
)
def test_a_scale_bar_goes_with_its_label_and_the_rest_stays(ink, panel, turns):
    cleaned = np.rot90(without_marks(np.rot90(np.asarray(with_scale_bar(ink, panel)), turns)), -turns)
    assert TEXTURE.min() <= cleaned.min() < cleaned.max() <= TEXTURE.max()
    assert np.mean(cleaned[..., 0] != TEXTURE) < 0.07


def test_a_compressed_scale_bar_is_found():
    assert find_marks(scaled(as_jpeg(with_scale_bar("white").convert("L"))))


def test_a_specimens_own_black_and_white_stay():
    rows, columns = np.ogrid[:240, :320]
    pore = np.where(np.hypot(rows - 25, columns - 40) < 18, 0, TEXTURE)
    crack = np.where(np.abs(rows - 20 - 8 * np.sin(columns / 9)) < 2, 0, TEXTURE)
    chip = np.where((rows % 40 > 25) & (columns % 60 > 20), 255, TEXTURE)
    shaded = TEXTURE * np.clip((rows - 10) / 60, 0, 1)
    for picture in map(scaled, (pore, crack, chip, shaded, 255 * (FIELD > 0), 0 * TEXTURE)):
        np.testing.assert_array_equal(without_marks(picture[inside_border(picture)]), picture)


def test_a_region_is_described_as_it_is(tmp_path):
    with_scale_bar("white").save(tmp_path / "a.png")
    job = Job(tmp_path / "a.png", 0, region=(100, 100, 220, 140))
    kept, plain = (describe_file(job, ImageSettings(ignores_marks=each)).features for each in (True, False))
    np.testing.assert_array_equal(kept, plain)
