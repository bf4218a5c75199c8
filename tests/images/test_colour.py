"""Colour in features, copies, parts and pictures; and collections from before it counted."""

import io
import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

import lamella
from lamella_ingest.images import weights
from lamella_ingest.images.describe import Job, describe_file
from lamella_ingest.images.features.colour import measure_colour
from lamella_ingest.images.micrograph import read_micrograph
from lamella_ingest.images.settings import ImageSettings

STRAW, BLUE, GREY = (0.9, 0.75, 0.4), (0.45, 0.6, 0.95), (0.7, 0.7, 0.7)
TODAY = ImageSettings(frame_px=128).renewed()


def tinted(seed, tint, shape=(96, 128)):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return np.uint8(np.rint((150 + 80 * np.tanh(field / field.std()))[..., None] * tint))


def saved(path, pixels):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def copies(archive):
    return sorted(archive.duplicates().to_arrow()["id"].to_pylist())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each of four textures in two temper colours and in grey."""
    folder = tmp_path_factory.mktemp("tempers")
    for name, tint in {"straw": STRAW, "blue": BLUE, "grey": GREY}.items():
        for seed in range(4):
            saved(folder / f"{name}{seed}.png", tinted(seed, tint))
    return folder


@pytest.fixture(scope="module", params=["model-free", "network"])
def mixed(request, folder, tmp_path_factory):
    if request.param == "network":
        request.getfixturevalue("networks")
    with lamella.connect(tmp_path_factory.mktemp("mixed") / "a.duckdb") as archive:
        archive.ingest(folder, pretrained=request.param == "network")
        archive.index()
        yield archive


def test_two_colours_of_one_field_are_apart_and_no_copies(mixed):
    (distances,) = mixed.distances(["straw0.png"], ["blue0.png", "straw1.png", "straw2.png", "straw3.png"])
    assert distances[0] > distances[1:].min() / 3 > 0
    assert copies(mixed) == []


@pytest.mark.parametrize("gains", [(1.08, 1, 0.92), (0.92, 1, 1.05), (1, 1.08, 1)])
@pytest.mark.parametrize(("name", "tint"), [("straw", STRAW), ("blue", BLUE), ("grey", GREY)])
def test_another_white_balance_finds_the_original(mixed, gains, name, tint, tmp_path):
    query = saved(tmp_path / "query.png", tinted(2, np.multiply(tint, gains)))
    assert mixed.nearest(query, k=1).ids[0] == f"{name}2.png"


def test_a_compressed_copy_with_another_white_balance_is_a_copy(folder, tmp_path):
    shutil.copytree(folder, images := tmp_path / "images")
    saved(images / "warm.jpg", tinted(1, np.multiply(BLUE, (1.08, 1, 0.94))))
    patched = tinted(2, STRAW)
    grey = np.asarray(Image.fromarray(patched).convert("L"))
    patched[20:50, 20:70] = grey[20:50, 20:70, None]
    saved(images / "bleached.png", patched)
    archive = lamella.connect(tmp_path / "a.duckdb")
    archive.ingest(images)
    assert copies(archive) == ["blue1.png", "warm.jpg"]


def test_grey_ignores_false_colour_and_stays_chosen(tmp_path):
    painted = tinted(0, STRAW)
    saved(tmp_path / "images" / "painted.png", painted)
    saved(tmp_path / "images" / "other.png", tinted(1, STRAW))
    archive = lamella.connect(tmp_path / "a.duckdb")
    archive.ingest(tmp_path / "images", colour=False)
    Image.fromarray(painted).convert("L").save(tmp_path / "images" / "plain.png")
    archive.ingest(tmp_path / "images", replace=True)
    archive.index("euclidean")
    assert list(archive.nearest("plain.png", k=1)) == [("painted.png", 0.0)]
    assert copies(archive) == ["painted.png", "plain.png"]
    with pytest.raises(lamella.InputError, match="--replace"):
        archive.ingest(tmp_path / "images", colour=True)


def test_a_grey_collection_measures_a_tint_by_its_size(tmp_path):
    for seed in range(6):
        saved(tmp_path / "images" / f"{seed}.png", tinted(seed, GREY))
    archive = lamella.connect(tmp_path / "a.duckdb")
    archive.ingest(tmp_path / "images")
    archive.index("euclidean")
    faint, strong = (
        archive.nearest(saved(tmp_path / f"{number}.png", tinted(3, tint)), k=2)
        for number, tint in enumerate([(0.71, 0.7, 0.69), STRAW])
    )
    assert faint.ids[0] == "3.png"
    assert faint.distances[0] < archive.nearest("3.png", k=1).distances[0] < strong.distances[0]


def test_a_grey_picture_has_the_same_features_however_it_is_saved(tmp_path):
    pixels = tinted(0, GREY)
    paths = saved(tmp_path / "rgb.png", pixels), saved(tmp_path / "l.png", pixels[..., 0])
    as_rgb, as_grey = (describe_file(Job(path), TODAY).features for path in paths)
    before = describe_file(Job(paths[0]), ImageSettings(frame_px=128)).features
    np.testing.assert_array_equal([as_rgb, as_grey], [np.r_[before, np.zeros(20)]] * 2)


@pytest.mark.parametrize("form", ["16 bits", "12 bits", "float", "planes", "palette", "cmyk", "turned"])
def test_colours_are_the_same_in_every_form_of_file(form, tmp_path):
    pixels, path = tinted(0, (0.05, 0.1, 1)), tmp_path / "a.tif"
    if form in ("palette", "cmyk"):
        image = Image.fromarray(pixels)
        (image.quantize(256) if form == "palette" else image.convert("CMYK")).save(path)
    elif form == "planes":
        tifffile.imwrite(path, np.moveaxis(pixels, 2, 0), photometric="rgb", planarconfig="separate")
    elif form == "turned":
        tifffile.imwrite(path, np.rot90(pixels), photometric="rgb", extratags=[(274, "H", 1, 6)])
    else:
        full, dtype = {"16 bits": (65535, "u2"), "12 bits": (4095, "u2"), "float": (1, "f4")}[form]
        tifffile.imwrite(path, (pixels * (full / 255)).astype(dtype), photometric="rgb")
    colours = read_micrograph(path).picture(in_colour=True)
    np.testing.assert_allclose(colours * (1 if colours.dtype == np.uint8 else 255.0), pixels, atol=2)


def test_the_colour_distance_is_how_far_colours_move():
    frame, shift = tinted(0, STRAW) / np.float32(255), np.float32([0.1, -0.03, -0.07])
    moved = np.linalg.norm(measure_colour(frame + shift) - measure_colour(frame))
    assert moved == pytest.approx(np.linalg.norm(shift), rel=1e-4)


def test_pictures_are_in_colour_with_and_without_the_file(tmp_path):
    path = saved(tmp_path / "images" / "a.png", tinted(0, BLUE))
    archive = lamella.connect(tmp_path / "a.duckdb")
    archive.ingest(path.parent)
    shown = [archive.picture("a.png")]
    path.unlink()
    for picture in [*shown, archive.picture("a.png")]:
        mean = np.asarray(Image.open(io.BytesIO(picture.content))).mean(axis=(0, 1))
        np.testing.assert_allclose(mean, tinted(0, BLUE).mean(axis=(0, 1)), atol=2)


def test_a_place_finds_its_own_colour(tmp_path, networks):
    """The spots have one shape and one grey value."""
    spots = {"red": (255, 40, 40), "green": (0, 178, 0)}
    rows, columns = np.ogrid[:96, :128]
    for number, name in enumerate([*spots] * 2):
        pixels = tinted(number, GREY)
        pixels[np.hypot(rows - 48, columns - 64) < 12] = spots[name]
        saved(tmp_path / "images" / f"{name}{number}.png", pixels)
    archive = lamella.connect(tmp_path / "a.duckdb")
    archive.ingest(tmp_path / "images")
    archive.index("euclidean", regions=True)
    shutil.copy(tmp_path / "images" / "green1.png", query := tmp_path / "query.png")
    box = (50, 34, 28, 28)
    assert archive.locate("red0.png", region=box, k=1).ids[0] == "red2.png"
    found = archive.locate(query, region=box, k=2)
    assert (list(found.ids), found.distances[0] < 0.05) == (["green1.png", "green3.png"], True)


def test_the_earlier_network_gives_the_features_that_it_gave(tmp_path, networks):
    path = saved(tmp_path / "a.png", np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8))
    features = describe_file(Job(path), ImageSettings(network=weights.RESNET_18.name, frame_px=128)).features
    stored = [0.50531, -0.01214, 0.03385, 0.10012, 0.0, 0.09558, 0.0, 0.06152, 0.05871]
    np.testing.assert_allclose(features[::160], stored, atol=1e-4)


@pytest.fixture
def earlier(folder, tmp_path, monkeypatch):
    """A collection from before colour counted."""
    archive = lamella.connect(tmp_path / "a.duckdb")
    with monkeypatch.context() as patch:
        patch.setattr(ImageSettings, "renewed", lambda settings: settings)
        archive.ingest(folder)
    archive.index("euclidean")
    return archive


def has_colour(report):
    return "colour" in {group.name for group in report.groups}


def test_a_stored_collection_keeps_its_features_until_all_are_replaced(earlier, folder, tmp_path):
    query = saved(tmp_path / "new.png", tinted(0, BLUE))
    assert list(earlier.nearest(query, k=1)) == [("blue0.png", 0.0)]
    assert not has_colour(earlier.ingest(folder))
    assert not has_colour(earlier.ingest(folder / "blue0.png", replace=True))
    assert has_colour(earlier.ingest(folder, replace=True))


def test_renewing_drops_a_learned_metric_only_on_request(earlier, folder):
    earlier.sql("ALTER TABLE items ADD tint VARCHAR")
    earlier.sql("UPDATE items SET tint = id[:4]")
    earlier.learn(labels="tint", name="mine")
    assert not has_colour(earlier.ingest(folder, replace=True))
    assert len(earlier.nearest("blue0.png", k=2, metric="mine").ids) == 2
    assert has_colour(earlier.ingest(folder, replace=True, colour=True))
