"""Each feature group against SciPy, scikit-image or a picture whose answer is known."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage import draw, measure

from lamella_ingest.images.features import built_in_features
from lamella_ingest.images.features.blobs import CLASS_AREAS, SMALLEST_AREA, measure_blobs, patch_sums
from lamella_ingest.images.features.filters import blur, jet, scale_space
from lamella_ingest.images.features.frame import LONGEST_SIDE, even_contrast, resample
from lamella_ingest.images.features.lines import measure_straightness
from lamella_ingest.images.features.spectrum import FINEST_FREQUENCY, measure_spectrum
from lamella_ingest.images.features.texture import measure_texture
from lamella_ingest.images.settings import BUILT_IN_GROUPS

SIDE = 192
ROWS, COLUMNS = np.mgrid[:SIDE, :SIDE]
seeds, sides = st.integers(0, 2**32 - 1), st.integers(1, 40)


def noise(seed=0, shape=(SIDE, SIDE), sigma=0.0):
    return ndimage.gaussian_filter(np.random.default_rng(seed).random(shape, np.float32), sigma)


def wave(length, degrees=0.0):
    along = COLUMNS * math.cos(math.radians(degrees)) + ROWS * math.sin(math.radians(degrees))
    return np.cos(2 * np.pi * along / length).astype(np.float32)


def ellipses(half_height, half_width, pitch=32):
    picture = np.zeros((SIDE, SIDE), np.float32)
    for y in range(pitch // 2, SIDE, pitch):
        for x in range(pitch // 2, SIDE, pitch):
            picture[draw.ellipse(y, x, half_height, half_width, rotation=0.1 * x)] = 1
    return picture


@given(seeds, sides, sides, st.floats(0.5, 12))
def test_blur_equals_scipys(seed, rows, columns, sigma):
    plane = noise(seed, (rows, columns))
    expected = ndimage.gaussian_filter(plane.astype(float), sigma, radius=math.ceil(3 * sigma))
    np.testing.assert_allclose(blur(plane, sigma), expected, atol=1e-5)


def test_levels_are_blurred_as_much_as_they_say():
    point = np.zeros((257, 257), np.float32)
    point[128, 128] = 1
    for level in scale_space(point):
        for plane, sigma in ((level.fine, level.sigma), (level.coarse, 2 * level.sigma)):
            offsets = np.arange(len(plane)) - len(plane) // 2
            spread = math.sqrt(np.average(offsets**2, weights=plane.sum(axis=0)))
            assert spread == pytest.approx(sigma, rel=0.21)


def test_jet_of_a_polynomial():
    y, x = np.mgrid[-1:2, -1:2]
    found = jet((1.5 * x + 2 * y + 4 * x * x + y * y + 4 * x * y).astype(np.float32), 1, 1, 1.0)
    assert found == pytest.approx((3, 4, 10, 6, 8, 5, 10, 15))


@given(seeds, sides, sides, st.floats(0, 1))
def test_patch_sums_equal_scikit_images_moments(seed, rows, columns, share):
    mask = noise(seed, (rows, columns)) < share
    expected = [
        (len(x), x.sum(), y.sum(), x @ x, y @ y, x @ y)
        for y, x in (region.coords.T for region in measure.regionprops(measure.label(mask, connectivity=1)))
        if len(x) >= SMALLEST_AREA
    ]
    assert sorted(map(tuple, patch_sums(mask).round(6))) == sorted(expected)


@pytest.mark.parametrize(("half_height", "half_width"), [(4, 4), (7, 7), (4, 13)])
def test_blobs_have_the_size_spacing_and_shape_that_were_drawn(half_height, half_width):
    picture = ellipses(half_height, half_width)
    blobs = measure_blobs(picture)
    size_class = blobs.cover[0].argmax()
    assert CLASS_AREAS[size_class] == pytest.approx(math.pi * half_height * half_width, rel=0.25)
    assert (blobs.cover[0] ** 2).sum() == pytest.approx(picture.mean())
    assert math.exp(blobs.spacing[0]) == pytest.approx(32)
    assert math.exp(blobs.elongation[0, size_class]) == pytest.approx(half_width / half_height, rel=0.08)
    np.testing.assert_allclose(measure_blobs(-picture).cover[1], blobs.cover[0])


@pytest.mark.parametrize("ring", [1, 3, 5])
@pytest.mark.parametrize("degrees", [0, 30, 90])
def test_a_wave_puts_its_variance_in_its_ring(ring, degrees):
    spectrum = measure_spectrum(0.2 * wave(2 ** (ring / 2) / FINEST_FREQUENCY, degrees))
    assert spectrum.amplitude.argmax() == ring
    assert math.exp(spectrum.amplitude[ring]) == pytest.approx(0.2 / math.sqrt(2), rel=0.03)
    assert spectrum.anisotropy[0, ring // 2] > 0.97


@pytest.mark.parametrize(
    ("directions", "expected"), [((10,), (1, 1, 1)), ((10, 100), (0, 1, 0)), ((10, 70, 130), (0, 0, 1))]
)
def test_anisotropy_tells_stripes_squares_and_hexagons_apart(directions, expected):
    anisotropy = measure_spectrum(sum(wave(7, degrees) for degrees in directions)).anisotropy
    np.testing.assert_allclose(anisotropy[:, 1] ** 2, expected, atol=0.03)


def test_shapes_run_from_bright_spots_to_dark_spots():
    spots = np.zeros((SIDE, SIDE), np.float32)
    spots[9::17, 9::17] = 1
    ridges = np.maximum(wave(17, 20), 0) ** 9
    pictures = (spots, ridges, -ridges, -spots)
    textures = [measure_texture(scale_space(picture)) for picture in pictures]
    assert textures[0].shapes[2, 0] > 0.2 > textures[1].shapes[2, 0]
    assert textures[3].shapes[2, -1] > 0.2 > textures[2].shapes[2, -1]
    # A ridge bends down at its crest as much as up at its feet: at 1/4 and 3/4 of the way along the bins.
    np.testing.assert_allclose(textures[1].shapes[2] ** 2, np.array([0, 1, 3, 0, 0, 3, 1, 0]) / 8, atol=0.05)
    assert [np.sign(texture.polarity[2, 0]) for texture in textures] == [-1, -1, 1, 1]


def test_nesting_of_a_ramp_and_a_bowl():
    radius_squared = (ROWS - 95.5) ** 2 + (COLUMNS - 95.5) ** 2
    ramp, bowl = (plane.astype(np.float32) for plane in (ROWS + COLUMNS, radius_squared))
    np.testing.assert_allclose(measure_texture(scale_space(ramp)).nesting[0], np.eye(10)[0], atol=0.02)
    assert measure_texture(scale_space(bowl)).polarity[0, 3] > 0.5


@pytest.mark.parametrize("degrees", [0, 19, 45, 90, 131])
@pytest.mark.parametrize("dark", [False, True])
def test_straight_lines_keep_their_votes_and_circles_lose_them(degrees, dark):
    circles = np.cos(2 * np.pi * np.hypot(ROWS % 48 - 24, COLUMNS % 48 - 24) / 11).astype(np.float32)
    straight, bent = (
        np.exp(measure_straightness(blur(np.maximum(picture, 0) ** 5 * (-1 if dark else 1), 1)))[int(dark)]
        for picture in (wave(23, degrees), circles)
    )
    assert straight[0, 0] > 0.85
    assert straight[-1, 0] > 0.55 > bent[-1, 0]


def test_evened_contrast_ignores_gain_offset_and_shading():
    picture = noise(sigma=1.5)
    shaded = (picture - 0.5) * (0.5 + COLUMNS / SIDE) * 0.3 + 0.2 + 0.05 * ROWS / SIDE
    assert np.corrcoef(even_contrast(picture).ravel(), even_contrast(np.float32(shaded)).ravel())[0, 1] > 0.97


def test_an_oversized_frame_is_cut_to_its_centre():
    strip = np.tile(np.arange(3 * LONGEST_SIDE, dtype=np.float32), (40, 1))
    np.testing.assert_allclose(resample(strip, 1.0), strip[:, LONGEST_SIDE : 2 * LONGEST_SIDE])


def test_features_have_the_declared_layout():
    layout = [(name, len(values)) for name, values in built_in_features(noise()).items()]
    assert layout == [(group.name, group.width) for group in BUILT_IN_GROUPS]


@pytest.mark.parametrize("turn", [np.rot90, np.fliplr, np.transpose])
def test_quarter_turns_and_mirrors_change_no_group(turn):
    # With sides of 8 n + 1 pixels, every octave samples the same points either way round.
    picture = noise(1, (161, 225), (1, 3)) + noise(2, (161, 225), 2)
    turned = built_in_features(turn(picture).copy())
    for name, values in built_in_features(picture).items():
        np.testing.assert_allclose(turned[name], values, atol=0.01, err_msg=name)


@given(seeds, sides, sides, st.sampled_from([0, 1e-9, 1e-4, 1]), st.floats(0, 1), st.floats(0.5, 2))
def test_features_are_finite_and_repeatable(seed, rows, columns, contrast, sparseness, zoom):
    frame = resample(np.float32(0.3 + contrast * (noise(seed, (rows, columns)) > sparseness)), zoom)
    first, second = (np.concatenate(list(built_in_features(frame).values())) for _ in range(2))
    assert np.isfinite(first).all()
    np.testing.assert_array_equal(first, second)
