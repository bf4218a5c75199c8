"""From files to descriptions: altered copies, regions, physical scale, and many files at once."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from itertools import count, product

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from scipy.spatial.distance import cdist

from benchmarks.micrographs_altered import ALTERATIONS
from lamella_ingest.errors import IngestError
from lamella_ingest.images.describe import (
    IMAGE_COLUMNS,
    JOBS_IN_FLIGHT,
    Job,
    describe_file,
    describe_files,
    fit_frame,
)
from lamella_ingest.images.folder import Skipped
from lamella_ingest.images.settings import BUILT_IN_GROUPS, ImageSettings

DEFAULT = ImageSettings(ignores_marks=True)
WEIGHTS = np.repeat([group.weight for group in BUILT_IN_GROUPS], [group.width for group in BUILT_IN_GROUPS])


def texture(seed, sigma, cover, shape=(400, 520)):
    """Bright patches of size `sigma` that cover this share of a grainy ground."""
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=shape), sigma, mode="wrap")
    patches = ndimage.gaussian_filter(1.0 * (field > np.quantile(field, 1 - cover)), 1)
    return np.uint8(70 + 110 * patches + rng.normal(0, 5, shape))


def saved(path, pixels):
    Image.fromarray(pixels).save(path, compress_level=0)
    return path


def features(jobs, settings=DEFAULT):
    return np.array([description.features for description in describe_files(jobs, settings)])


def nearest(queries, stored):
    gain = WEIGHTS / (stored.std(axis=0) + 1e-9)
    return cdist(queries * gain, stored * gain).argmin(axis=1).tolist()


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("textures")
    kinds = product((2, 5, (2, 7)), (0.15, 0.8))
    return [saved(folder / f"{seed}.png", texture(seed, *kind)) for seed, kind in enumerate(kinds)]


@pytest.fixture(scope="module")
def stored(paths):
    return features(map(Job, paths))


def test_a_description_has_every_feature_and_column(paths):
    description = describe_file(Job(paths[0], pixel_size_nm=4), DEFAULT)
    assert (description.features.shape, description.features.dtype) == (WEIGHTS.shape, np.float64)
    assert list(description.values) == [column.name for column, _ in IMAGE_COLUMNS]
    assert description.values["pixel_size_nm"] == 4


@pytest.mark.parametrize("alteration", ALTERATIONS)
def test_an_altered_copy_is_nearest_to_its_original(alteration, paths, stored, tmp_path):
    copies = [tmp_path / f"{path.stem}.tif" for path in paths]
    for path, copy in zip(paths, copies, strict=True):
        ALTERATIONS[alteration](Image.open(path)).save(copy)
    assert nearest(features(map(Job, copies)), stored) == list(range(len(paths)))


@pytest.mark.parametrize(
    ("sides", "frame_px"), [((20,), 128), ((200, 30, 200), 144), ((900,), 384), ((), 384)]
)
def test_the_frame_follows_the_usual_image_size(sides, frame_px, tmp_path):
    files = [saved(tmp_path / f"{n}.png", texture(n, 2, 0.3, (side, side))) for n, side in enumerate(sides)]
    assert fit_frame(DEFAULT, [tmp_path / "absent.png", *files]).frame_px == frame_px


def test_a_region_finds_the_texture_that_it_shows(paths, stored, tmp_path):
    left, right = (np.asarray(Image.open(paths[number]))[:, :260] for number in (0, 2))
    path = saved(tmp_path / "both.png", np.hstack([left, right]))
    assert nearest(features(Job(path, region=(x, 100, 240, 260)) for x in (10, 270)), stored) == [0, 2]


def test_the_whole_picture_as_a_region_is_the_picture(paths, stored):
    np.testing.assert_array_equal(features([Job(paths[1], region=(0, 0, 520, 400))])[0], stored[1])


@pytest.mark.parametrize(
    ("region", "message"),
    [
        ((-1, 0, 99, 99), "does not lie inside"),
        ((500, 0, 99, 99), "520 x 360 pixels"),
        ((0, 300, 99, 99), "without its data bar"),
        ((0, 0, 0, 99), "does not lie inside"),
        ((0, 0, 5, 99), "at least 19 x 19"),
    ],
)
def test_a_bad_region_is_explained(region, message, paths):
    with pytest.raises(IngestError, match=message):
        describe_file(Job(paths[0], databar_px=40, region=region), DEFAULT)


def test_physical_scale_matches_across_magnifications(paths, tmp_path):
    """Enlarged 2.5 times, fine patches look like the coarse ones, unless the pixel size is heeded."""
    enlarged = Image.open(paths[0]).resize((520, 400), Image.Resampling.BICUBIC, (0, 0, 208, 160))
    query = [Job(saved(tmp_path / "enlarged.png", np.asarray(enlarged)), pixel_size_nm=4)]
    jobs, physical = [Job(path, pixel_size_nm=10) for path in paths], ImageSettings(physical_scale_nm=10)
    assert nearest(features(query), features(jobs)) == [2]
    assert nearest(features(query, physical), features(jobs, physical)) == [0]


@pytest.mark.parametrize(("pixel_size_nm", "message"), [(None, "give the pixel size"), (1, "below 25 nm")])
def test_physical_scale_names_the_remedy(pixel_size_nm, message, paths):
    with pytest.raises(IngestError, match=message):
        describe_file(Job(paths[0], pixel_size_nm=pixel_size_nm), ImageSettings(physical_scale_nm=100))


@pytest.mark.parametrize("scale", [0, -1, float("nan"), float("inf")])
def test_a_physical_scale_must_be_positive(scale):
    with pytest.raises(IngestError, match="positive"):
        ImageSettings(physical_scale_nm=scale)


@pytest.mark.parametrize("shape", [(2, 2), (2, 9000), (700, 3), (31, 33)])
@pytest.mark.parametrize("greys", [(0, 1), (128, 129), (255, 256), (0, 256)])
def test_odd_and_flat_images_have_finite_features(shape, greys, tmp_path):
    path = saved(tmp_path / "odd.png", np.random.default_rng(0).integers(*greys, shape, np.uint8))
    assert np.isfinite(describe_file(Job(path), DEFAULT).features).all()


def test_an_unreadable_file_is_skipped_in_its_place(paths, stored, tmp_path):
    broken = tmp_path / "broken.png"
    broken.write_bytes(paths[0].read_bytes()[:200])
    first, skipped, last = describe_files(map(Job, [paths[3], broken, paths[1]]), DEFAULT)
    assert isinstance(skipped, Skipped)
    assert skipped.path == broken
    np.testing.assert_array_equal([first.features, last.features], stored[[3, 1]])


def test_other_processes_give_the_same_features(paths, stored):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        described = list(describe_files(map(Job, paths[:2]), DEFAULT, executor))
        assert executor.submit(int).result() == 0  # still open
    np.testing.assert_array_equal([description.features for description in described], stored[:2])


def test_work_in_flight_is_bounded_and_an_interrupt_cancels_it(paths):
    futures = []

    class Interrupted(Executor):
        def submit(self, *_):
            futures.append(Future())
            if len(futures) == 1:
                futures[0].set_exception(KeyboardInterrupt())
            return futures[-1]

    with pytest.raises(KeyboardInterrupt):
        next(describe_files((Job(paths[0]) for _ in count()), DEFAULT, Interrupted()))
    assert len(futures) == JOBS_IN_FLIGHT
    assert all(future.cancelled() for future in futures[1:])


def test_a_script_needs_no_main_guard_and_settings_import_little(paths, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import pathlib, sys\n"
        "from lamella_ingest.images.settings import ImageSettings, feature_groups\n"
        "feature_groups(ImageSettings())\n"
        "print('numpy' in sys.modules)\n"
        "from lamella_ingest.images.describe import Job, describe_files\n"
        "jobs = [Job(pathlib.Path(name)) for name in sys.argv[1:]]\n"
        "print(len([d.features for d in describe_files(jobs, ImageSettings())]), 'torch' in sys.modules)\n"
    )
    assert subprocess.check_output([sys.executable, script, *paths[:3]]).split() == [b"False", b"3", b"False"]


def test_halved_steel_micrographs_are_nearest_to_their_originals(real_data, tmp_path):
    originals = sorted((real_data / "uhcs" / "images").iterdir())[:24]
    copies = [tmp_path / f"{path.stem}.tif" for path in originals[:8]]
    for path, copy in zip(originals, copies, strict=False):
        ALTERATIONS["half size"](Image.open(path)).save(copy)
    assert nearest(features(map(Job, copies)), features(map(Job, originals))) == list(range(8))
