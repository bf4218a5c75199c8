import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy import ndimage

from benchmarks.instruments import ALTERATIONS, with_bar
from lamella_ingest.images.databar import find_databar
from lamella_ingest.images.micrograph import read_micrograph


def texture(seed=0):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(300, 400)), 1.5)
    return Image.fromarray((120 + 30 * field / field.std()).clip(0, 255).astype(np.uint8))


def found(image, stated=0):
    return find_databar(np.asarray(image, np.float32) / 255, stated)


@pytest.mark.parametrize("alteration", ALTERATIONS)
@given(seed=st.integers(0, 99), rows=st.integers(28, 80), fill=st.integers(0, 255), text=st.booleans())
def test_a_drawn_bar_is_found(alteration, seed, rows, fill, text):
    image = ALTERATIONS[alteration](with_bar(texture(seed), rows, fill, text))
    assert found(image) == pytest.approx(rows * image.width / 400, abs=4)


def test_a_framed_bar_that_floats_above_the_edge():
    image = texture()
    pen = ImageDraw.Draw(image)
    pen.rectangle((2, 255, 397, 296), fill=255, outline=0, width=2)
    pen.text((20, 265), "EHT = 5.00 kV   Signal A = InLens", 0, font_size=16)
    assert found(image) == 45


@pytest.mark.parametrize(("rows", "stated"), [(40, 40), (40, 12), (40, 70), (40, 4000), (0, 40)])
def test_a_stated_height_is_checked_against_the_picture(rows, stated):
    assert found(with_bar(texture(), rows, 0, text=rows > 0), stated) == rows


def test_a_stated_height_keeps_a_dark_substrate_above_the_bar():
    picture = np.array(texture())
    picture[-40:] = np.random.default_rng(0).integers(2, 9, (40, 400))
    assert found(with_bar(Image.fromarray(picture), 40, 0, text=True), stated=40) == 40


@pytest.mark.parametrize("level", [0, 255])
def test_a_saturated_part_of_the_specimen_is_kept(level):
    picture = np.array(texture())
    y, x = np.indices(picture.shape)
    picture[y > 250 + 15 * np.sin(x / 40)] = level
    assert found(picture) == 0


@given(st.integers(0, 999), st.integers(3, 150))
def test_particles_on_a_noiseless_background_are_kept(seed, count):
    image = Image.new("L", (400, 300))
    for centre in np.random.default_rng(seed).uniform((0, 0), (400, 260), (count, 2)):
        ImageDraw.Draw(image).circle(tuple(centre), 9, 200)
    assert found(image) == 0


def test_a_scale_bar_within_the_picture_is_kept():
    image = texture()
    ImageDraw.Draw(image).rectangle((0, 260, 110, 299), fill=255)
    assert found(image) == 0


@given(st.integers(1, 70), st.integers(1, 70), st.floats(0, 1))
def test_flat_pictures_of_any_size_have_no_bar(height, width, level):
    assert find_databar(np.full((height, width), level, np.float32)) == 0


def test_white_text_does_not_dim_a_twelve_bit_picture(tmp_path):
    whole = np.asarray(with_bar(texture(), 40, 0, text=True)).astype(np.uint16)
    whole[:300] *= 16
    whole[300:] *= 257
    tifffile.imwrite(tmp_path / "a.tif", whole)
    np.testing.assert_allclose(
        read_micrograph(tmp_path / "a.tif").pixels, np.asarray(texture()) / 255, atol=0.004
    )


@pytest.mark.parametrize("name", ["uhcs", "neu", "nanofiber"])
def test_real_pictures_without_a_bar_are_not_cropped(real_data, name):
    paths = sorted((real_data / name / "images").rglob("*.jpg"))
    assert paths
    assert [path.name for path in paths if read_micrograph(path).databar_px] == []
