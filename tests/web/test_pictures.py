"""Thumbnails, scale bars, overlays, sparklines and contact sheets."""

import io
import re
import shutil

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from PIL import Image

import lamella
from lamella.cli.search import nearest
from lamella.errors import InputError
from lamella.pictures.album import read_picture
from lamella.pictures.overlay import OUTLINE_COLOUR, overlay
from lamella.pictures.scale import scale_bar
from lamella.pictures.sparkline import sparkline
from lamella_ingest.curves.curve import Curve
from lamella_ingest.images.display import thumbnail


@pytest.mark.parametrize(
    ("width", "pixel_size", "share", "label"),
    [(1000, 1.0, 0.2, "200 nm"), (400, 50.0, 0.25, "5 µm"), (1000, 0.002, 0.25, "500 pm"),
     (1000, 4000.0, 0.25, "1 mm"), (200, None, 0.25, "50 px")],
)  # fmt: skip
def test_scale_bars_are_round_and_true(width, pixel_size, share, label):
    assert scale_bar(width, pixel_size) == (pytest.approx(share), label)


@pytest.mark.parametrize(
    ("low", "high", "kind"), [(0, 255, "u1"), (0, 4095, "u2"), (30000, 31000, "u2"), (-2e-9, 5e-9, "f4")]
)
def test_a_ramp_looks_the_same_at_any_bit_depth(tmp_path, low, high, kind):
    tifffile.imwrite(
        path := tmp_path / "ramp.tif", np.tile(np.linspace(low, high, 256), (148, 1)).astype(kind)
    )
    shown = np.asarray(Image.open(io.BytesIO(thumbnail(read_picture(path, 20), 128))))
    assert shown.shape == (64, 128)
    assert np.abs(shown[30] - np.linspace(0, 255, 128)).max() < 4


def test_the_overlay_outlines_discs_and_shades_the_bar(tmp_path):
    y, x = np.mgrid[:260, :320]
    radius = np.hypot(y % 80 - 40, x % 80 - 40)
    pixels = np.where(radius < 18, 200, 60) + np.random.default_rng(0).normal(0, 2, y.shape)
    Image.fromarray(pixels.astype(np.uint8)).save(path := tmp_path / "discs.png")
    rgb = overlay(read_picture(path, 20))
    assert (rgb.shape, rgb.dtype) == ((260, 320, 3), np.uint8)
    outlined = (rgb == OUTLINE_COLOUR).all(axis=2)
    assert outlined.sum() > 12 * 100
    assert np.abs(radius[outlined] - 18).max() < 5
    assert (rgb[240:, :, 0] > rgb[240:, :, 2]).all()
    assert (np.ptp(rgb[:240][~outlined[:240]], axis=1) == 0).all()


def test_a_sparkline_is_small_and_keeps_a_narrow_peak():
    y = np.zeros(100_000)
    y[54_321] = 1
    points = re.findall(r"([\d.]+),([\d.]+)", sparkline(Curve(np.arange(len(y), dtype=float), y)).decode())
    assert len(points) < 700
    assert len({down for _, down in points}) == 2
    assert b"nan" not in sparkline(Curve(np.array([0.0, 1]), np.array([3.0, 3])))


def test_notebook_fragments(image_path, curve_path, table_path, markup):
    def fragment(path, query, k):
        with lamella.connect(path) as archive:
            return archive.nearest(query, k)._repr_html_()

    html = fragment(image_path, "00.png", 23)
    assert html.count("data:image/jpeg") == html.count(">1 µm<") == 23
    assert markup not in html
    assert fragment(curve_path, "0", 3).count("data:image/svg+xml") == 3
    html = fragment(table_path, "0", 40)
    assert html.count("<td>A</td>") == 30
    assert "The first 30 of 40" in html


def test_a_contact_sheet_holds_the_query_and_its_hits(image_path, image_folder, tmp_path):
    sheet = tmp_path / "sheet.html"
    for query in (["03.png"], [str(image_folder / "03.png"), "--region", "0,0,100,100"]):
        result = CliRunner().invoke(nearest, [str(image_path), *query, "-k", "4", "--html", str(sheet)])
        assert result.exit_code == 0
        assert "rank" in result.stdout
        assert sheet.read_text().count('src="data:image/jpeg') == 5
        assert str(image_folder) not in sheet.read_text()


def test_a_contact_sheet_never_replaces_the_archive(curve_path):
    result = CliRunner().invoke(nearest, [str(curve_path), "0", "--html", str(curve_path)])
    assert isinstance(result.exception, InputError)
    assert "another name" in str(result.exception)


def test_an_archive_sent_alone_is_browsed_from_its_previews(serve_copy, image_folder, tmp_path_factory):
    folder = shutil.copytree(image_folder, tmp_path_factory.mktemp("sender") / "own")
    with lamella.connect(path := folder.parent / "sent.duckdb") as archive:
        archive.ingest(folder, databar_px=20)
        archive.index("euclidean")
    shutil.rmtree(folder)
    served = serve_copy(path)
    for card in served.json("nearest", id="03.png", k=3)["items"]:
        shown = np.asarray(Image.open(io.BytesIO(served.get("picture", id=card["id"], side=1400).content)))
        original = np.asarray(Image.open(image_folder / card["id"]))[:120]
        assert np.corrcoef(shown.ravel(), original.ravel())[0, 1] > 0.98
        assert (card["frame"]["width"], card["frame"]["height"]) == (160, 120)
