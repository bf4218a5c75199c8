import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from lamella_ingest.images.micrograph import read_micrograph
from lamella_ingest.images.tones import value_range

FIELD = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(150, 200)), 2)
PICTURE = (FIELD - FIELD.min()) / np.ptp(FIELD)
TWELVE_BITS = (200 + 3600 * PICTURE).astype(np.uint16)

# A clean picture, and a value that does not belong in it.
FAULTS = {
    "12 bits, one too many": (TWELVE_BITS, 4096),
    "12 bits, full scale": (TWELVE_BITS, 65535),
    "12 bits, negative": (TWELVE_BITS.astype(np.int16), -1),
    "12 bits, saturated": (np.minimum(TWELVE_BITS * 2, 4095), 4096),
    "10 bits": (TWELVE_BITS // 4, 30_000),
    "8 in 16 bits": (TWELVE_BITS // 16, 256),
    "16 in 32 bits": (TWELVE_BITS * np.uint32(16), 2**32 - 1),
    "float": (np.float32(0.9 * PICTURE), 1.5),
    "heights, spike": ((PICTURE - 0.5) * 1e-8, 1e-6),
    "heights, no-data mark": (np.float32(PICTURE - 0.5), -3.4e38),
}
PLACES = {
    "one": np.s_[70, 90],
    "corner": np.s_[0, 0],
    "many": np.s_[3::17, 5::13],
    "speck": np.s_[40:43, 50:53],
    "column": np.s_[:, 31],
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("fault", FAULTS)
def test_hot_and_dead_pixels_change_no_other_pixel(tmp_path, fault, place):
    clean, value = FAULTS[fault]
    faulty = clean.copy()
    faulty[PLACES[place]] = value
    pictures = []
    for samples in (clean, faulty):
        tifffile.imwrite(tmp_path / "a.tif", samples)
        pictures.append(read_micrograph(tmp_path / "a.tif").pixels)
    pictures[0][PLACES[place]] = value > 0
    np.testing.assert_array_equal(*pictures)


@given(st.lists(st.integers(4096, 65535), min_size=1, max_size=15), st.randoms())
def test_hot_pixels_of_any_values_in_a_saturated_picture(values, random):
    samples = np.minimum(TWELVE_BITS * 2, 4095)
    samples.flat[random.sample(range(samples.size), len(values))] = values
    assert value_range(samples) == (0, 4095)


def test_small_bright_particles_are_no_hot_pixels():
    points = np.zeros(PICTURE.shape)
    points[30::50, 30::70] = 1
    spots = ndimage.gaussian_filter(points, 1.2)
    assert value_range(np.uint16(TWELVE_BITS // 8 + 40_000 * spots / spots.max())) == (0, 65535)


def test_the_tail_of_the_noise_is_no_fault():
    noise = np.random.default_rng(0).normal(size=(300, 400))
    assert value_range(np.uint16(3000 + 400 * noise)) == (0, 65535)
    assert value_range(noise) == (noise.min(), noise.max())
    counts = np.random.default_rng(0).poisson(0.1, (300, 400))
    assert value_range(counts) == (0, counts.max())
