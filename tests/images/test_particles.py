import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageDraw
from scipy import ndimage

from benchmarks import particles as benchmark
from lamella_ingest.images import regions
from lamella_ingest.images.particles import PARTICLE_COLUMNS, measure_particles


def expose(signal, noise=0.03, seed=0):
    grey = ndimage.gaussian_filter(0.25 + 0.5 * signal, 0.8)
    return (grey + np.random.default_rng(seed).normal(0, noise, grey.shape)).clip(0, 1).astype(np.float32)


def discs(diameter, pitch, across=8, down=6):
    y, x = np.indices((down * pitch, across * pitch)) % pitch - (pitch - 1) / 2
    return np.hypot(y, x) <= diameter / 2


@given(st.integers(10, 40), st.floats(1.2, 2), st.booleans(), st.sampled_from([0, 0.02, 0.06]))
def test_a_lattice_of_discs_is_measured(diameter, gap, bright, noise):
    pitch = round(diameter * gap) + 2
    mask = discs(diameter, pitch)
    particles = measure_particles(expose(mask == bright, noise))
    assert (particles.count, particles.polarity) == (48, "bright" if bright else "dark")
    assert particles.diameter_px == pytest.approx(diameter, rel=0.06)
    assert particles.spacing_px == pytest.approx(pitch, rel=0.04)
    assert particles.area_fraction == pytest.approx(mask.mean(), rel=0.12)
    assert set(np.unique(particles.labels)) == set(range(49))


@pytest.mark.parametrize("bright", [True, False])
@pytest.mark.parametrize("noise", [0, 0.04])
@pytest.mark.parametrize(("diameter", "pitch"), [(4, 10), (4, 20), (6, 20), (6, 120), (8, 20), (12, 30)])
def test_sparse_dots_are_measured_and_not_their_gaps(diameter, pitch, noise, bright):
    across, down = 720 // pitch, 480 // pitch
    particles = measure_particles(expose(discs(diameter, pitch, across, down) == bright, noise))
    assert (particles.count, particles.polarity) == (across * down, "bright" if bright else "dark")
    assert particles.diameter_px == pytest.approx(diameter, rel=0.1)
    assert particles.spacing_px == pytest.approx(pitch, rel=0.04)


@pytest.mark.parametrize("bright", [True, False])
def test_scattered_dots_of_unequal_brightness_under_uneven_light(bright):
    random, points = np.random.default_rng(0), np.zeros((480, 640))
    points[tuple(random.integers(5, (475, 635), (600, 2)).T)] = random.uniform(0.6, 1, 600)
    dots = ndimage.grey_dilation(points, footprint=discs(5, 5, 1, 1))
    picture = expose(dots + np.linspace(0, 0.4, 640), noise=0.02)
    particles = measure_particles(picture if bright else 1 - picture)
    assert particles.polarity == ("bright" if bright else "dark")
    assert particles.count == pytest.approx(ndimage.label(dots)[1], rel=0.05)
    assert particles.diameter_px == pytest.approx(5, rel=0.1)


def test_hot_pixels_are_no_particles_and_hide_none():
    flat, with_discs = expose(np.zeros((240, 320))), expose(discs(24, 80, 4, 3))
    flat[3::16, 3::16] = with_discs[3::16, 3::16] = 1
    assert measure_particles(flat).count is None
    assert measure_particles(with_discs).diameter_px == pytest.approx(24, rel=0.06)


def test_labels_lie_on_the_particles():
    mask = discs(30, 80)
    labels = measure_particles(expose(mask)).labels
    outlined = np.asarray(Image.fromarray(labels).resize(mask.shape[::-1], Image.Resampling.NEAREST)) > 0
    assert (outlined & mask).sum() / (outlined | mask).sum() > 0.85


def test_touching_spheres_under_uneven_light_are_told_apart():
    y, x = np.indices((240, 320)) % 40 - 19.5
    spheres = np.sqrt(np.maximum(1 - (x * x + y * y) / 20.5**2, 0)) ** 0.5
    particles = measure_particles(expose(spheres * np.linspace(0.5, 1.2, 320), noise=0.015))
    assert (particles.count, particles.polarity) == (pytest.approx(48, abs=2), "bright")
    assert particles.diameter_px == pytest.approx(41, rel=0.08)


def test_rods_stay_whole():
    y, x = np.indices((300, 400))
    rods = (np.abs(y % 50 - 24.5) < 7) & (np.abs(x % 80 - 39.5) < 25)
    particles = measure_particles(expose(~rods))
    assert particles.count == 30
    assert particles.diameter_px == pytest.approx(np.sqrt(4 / np.pi * 14 * 50), rel=0.05)


def test_fine_pores_in_a_large_picture():
    particles = measure_particles(expose(~discs(10, 30, across=68, down=50)))
    assert particles.count == pytest.approx(68 * 50, rel=0.02)
    assert particles.diameter_px == pytest.approx(10, rel=0.06)


def test_columns_are_in_pixels_and_where_possible_in_nanometres():
    particles = measure_particles(expose(discs(20, 40)))
    values = particles.columns(2.5)
    assert list(values) == [column.name for column, _ in PARTICLE_COLUMNS]
    assert (values["particle_diameter_nm"], values["particle_spacing_nm"]) == pytest.approx(
        (50, 100), rel=0.04
    )
    assert particles.columns(None) == values | {"particle_diameter_nm": None, "particle_spacing_nm": None}


def test_a_lone_particle_has_no_spacing():
    particles = measure_particles(expose(discs(120, 300, across=1, down=1)))
    assert (particles.count, particles.spacing_px) == (1, None)


def noise(blur):
    field = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(400, 400)), blur)
    return 0.5 + 0.1 * field / field.std()


def lamellae(period, angle):
    y, x = np.indices((400, 400))
    return expose(
        np.sin(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle) + 6 * np.sin(y / 45)) / period) > 0
    )


def fibres(count):
    random, image = np.random.default_rng(2), Image.new("F", (400, 400))
    for centre, angle in zip(
        random.uniform(0, 400, (count, 2)), random.uniform(0, np.pi, count), strict=True
    ):
        reach = 600 * np.array([np.cos(angle), np.sin(angle)])
        ImageDraw.Draw(image).line([*centre - reach, *centre + reach], random.uniform(0.6, 1), width=6)
    return expose(np.asarray(image))


NOTHING = {
    "flat": lambda: np.full((200, 300), 0.4),
    "ramp": lambda: np.tile(np.linspace(0, 1, 300), (200, 1)),
    "one row": lambda: noise(0)[:1],
    **{f"noise, blur {blur}": lambda blur=blur: noise(blur) for blur in (0, 1, 3, 8)},
    **{
        f"lamellae, {period} px at {angle}": lambda period=period, angle=angle: lamellae(period, angle)
        for period in (8, 20, 50)
        for angle in (0, 0.7)
    },
    **{f"{count} fibres": lambda count=count: fibres(count) for count in (8, 25, 60)},
}


@pytest.mark.parametrize("name", NOTHING)
def test_pictures_without_particles_give_null(name):
    particles = measure_particles(NOTHING[name]().astype(np.float32))
    assert set(particles.columns(1.0).values()) == {None}
    assert not particles.labels.any()


def test_values_that_are_not_finite_are_refused():
    with pytest.raises(ValueError, match="not finite"):
        measure_particles(np.full((50, 50), np.nan, np.float32))


@given(arrays(np.float32, (2, 7, 9), elements=st.integers(0, 4), fill=st.nothing()))
def test_every_region_of_the_tree_has_the_sums_of_its_pixels(pictures):
    grey, strength = pictures
    tree = regions.build_tree(grey, strength)
    masks = [tree.basins == region for region in range(len(tree.parents))]
    for region, parent in enumerate(tree.parents):
        masks[parent] = masks[parent] | masks[region]
    assert masks[-1].all()
    for mask, sums, outline in zip(masks, tree.pixel_sums, tree.outline_sums, strict=True):
        y, x = np.nonzero(mask)
        assert list(sums[[regions.AREA, regions.XY, regions.GREY]]) == [len(y), y @ x, grey[mask].sum()]
        crossings = [(np.diff(mask.astype(int), axis=axis), np.diff(grey, axis=axis)) for axis in (0, 1)]
        assert outline[regions.LENGTH] == sum(np.abs(inwards).sum() for inwards, _ in crossings)
        assert outline[regions.STEP] == sum((inwards * rise).sum() for inwards, rise in crossings)


@pytest.mark.parametrize(("name", "limit"), [("tio2", 0.15), ("emps", 0.25)])
def test_real_particles(real_data, name, limit):
    cases = benchmark.tio2(real_data) if name == "tio2" else benchmark.emps(real_data, held_out=True)
    assert np.median(np.abs(benchmark.diameter_errors(list(cases)))) <= limit
