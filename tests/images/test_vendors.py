import csv
import struct
import tempfile
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lamella_ingest.errors import IngestError
from lamella_ingest.images.micrograph import read_micrograph

PICTURE = np.random.default_rng(0).integers(40, 200, (96, 128), dtype=np.uint8)


def text_tag(code, text, encoding="cp1252"):
    content = text.replace("\n", "\r\n").encode(encoding)
    return {"extratags": [(code, "B", len(content), content, True)]}


def fei(scan="[Scan]\nPixelWidth=2.5e-009\n", width=128, height=96):
    return text_tag(
        34682,
        f"[Beam]\nHV=5000\nBeam=IBeam\n[IBeam]\nHFW=6.4e-007\n{scan}[Detectors]\nName=ETD\n"
        f"[Image]\nResolutionX={width}\nResolutionY={height}\nMagCanvasRealWidth=0.128\n",
    )


def zeiss(entries=""):
    return text_tag(
        34118, f"0\n0\n0\n1.5e-009\n2000\n6\n1800\nDP_DETECTOR_CHANNEL\nSignal A = SE2\n{entries}"
    )


def olympus(metres):
    """The tag points to a header, which points to the calibration: both are appended to the file."""

    def write(path):
        tifffile.imwrite(path, PICTURE, extratags=[(33560, "I", 1, 8, True)])
        start = path.stat().st_size
        header = struct.pack("<4s6x5h6x32sH", b"SIS0", 0, 0, 1, 0, 120, b"", 1) + struct.pack(
            "<hhI", 1, 1, start + 68
        )
        with tifffile.TiffFile(path) as file:
            entry = file.pages[0].tags[33560].offset
        content = bytearray(path.read_bytes() + header)
        content += struct.pack("<10xhdd8xd2x34s32s", 0, metres, metres, 5000, b"", b"")
        content[entry + 8 : entry + 12] = struct.pack("<I", start)
        path.write_bytes(content)

    return write


def tvips(path):
    header = np.zeros((), tifffile.TIFF.TVIPS_HEADER_V2)
    header["Magic"], header["PixelSizeX"], header["TemHighTension"] = 0xAAAAAAAA, 1.5, 120e3
    old = np.zeros((), tifffile.TIFF.TVIPS_HEADER_V1)
    old["Version"] = 2
    content = old.tobytes() + header.tobytes()
    tifffile.imwrite(path, PICTURE, extratags=[(37706, "B", len(content), content, True)])


def sightx(mode):
    return {
        "description": "<TemReporter><AccelerationVoltage>200000</AccelerationVoltage>"
        "<EosMode>eosTEM</EosMode>"
        f"<ImageFormingSystem><ModeString>{mode}</ModeString><SelectorValue>50000</SelectorValue>"
        "</ImageFormingSystem></TemReporter>",
        "resolution": (254, 254),
    }


def imagej(unit):
    return {"description": f"ImageJ=1.54\nunit={unit}\n", "resolution": (40, 40)}


def ome(unit="µm", size=0.3, width=128, height=96, quote='"'):
    pixels = f'SizeX="{width}" SizeY="{height}" PhysicalSizeX="{size}" PhysicalSizeXUnit="{unit}"'
    return {"description": f"<OME><Image><Pixels {pixels}/></Image></OME>".replace('"', quote).encode()}


def fei_xl(proportions=1.333, image_type=1):
    return text_tag(
        34680,
        f"[DatabarData]\nflAccV = 5000.0\niImageType = {image_type}\n[ImageDevice]\nSizeY = 96.0\n"
        f"RatioXY = {proportions}\n[Vector]\nMagnification = 10000.0\nHighTension = 5000.0\n",
    )


def gatan_tiff(unit):
    return {"extratags": [(65003, "s", 0, unit, True), (65009, "d", 1, 0.25, True)]}


PHENOM = (
    '<FeiImage><pixelWidth unit="um">0.07</pixelWidth><highVoltage unit="V">-10000</highVoltage></FeiImage>'
)
THERMO = (
    "<Metadata><Optics><AccelerationVoltage>300000</AccelerationVoltage></Optics><BinaryResult>"
    '<PixelSize><X unit="{}">4E-11</X></PixelSize></BinaryResult></Metadata>'
)
TESCAN = "PixelSizeX=27.5e-9\nMagnification=10.000e3\n\0\3\0Detector=In-Beam SE\nHV=20.000e3\n"
HITACHI = "PixelSize=9.921875\nSignalName=SE(U)\nCondition=Vacc=3.0kV Mag=x10.0k WD=8mm\n"
JEOL = "$CM_ACCEL_VOLT 15\n$CM_MAG 900\n$CM_SIGNAL SEI\n$CM_FULL_SIZE 128 96\n"

# Pixel size, detector, voltage and magnification.
TAGS = {
    "FEI": (fei(), (2.5, "ETD", 5, 200_000)),
    "FEI, field width only": (fei(scan=""), (5, "ETD", 5, 200_000)),
    "FEI, resized copy": (fei(width=256, height=192), (None, "ETD", 5, 200_000)),
    "FEI, cropped copy": (fei(width=256, height=96), (2.5, "ETD", 5, 200_000)),
    "FEI, stretched copy": (fei(width=64, height=24), (None, "ETD", 5, 200_000)),
    "FEI XL": (fei_xl(), (99.975, None, 5, 10_000)),
    "FEI XL, cropped copy": (fei_xl(proportions=1.6), (None, None, 5, 10_000)),
    "FEI XL, other beam": (fei_xl(image_type=2), (None,) * 4),
    "Thermo": (text_tag(34683, THERMO.format("m")), (0.04, None, 300, None)),
    "Thermo, diffraction": (text_tag(34683, THERMO.format("1/m")), (None, None, 300, None)),
    "Phenom": (text_tag(34683, PHENOM), (70, None, 10, None)),
    "Zeiss, old": (zeiss("AP_PIXEL_SIZE\nPixel Size = 1.5 nm\n"), (12, "SE2", 1.8, 2000)),
    "Zeiss": (zeiss("AP_IMAGE_PIXEL_SIZE\nImage Pixel Size = 1.2 µm\n"), (1200, "SE2", 1.8, 2000)),
    "Atlas": (text_tag(51023, "<Scan><Ux>0.003</Ux><Uy>-0.004</Uy></Scan>"), (5, None, None, None)),
    "TESCAN": (text_tag(50431, "\xff\xd9\0" + TESCAN), (27.5, "In-Beam SE", 20, 10_000)),
    "Hitachi": (text_tag(40092, HITACHI, "utf-16-le"), (9.921875, "SE(U)", 3, 10_000)),
    "SightX": (sightx("MAG"), (2, None, 200, 50_000)),
    "SightX, diffraction": (sightx("DIFF"), (None, None, 200, None)),
    "Olympus": (olympus(4e-8), (40, None, None, 5000)),
    "Olympus, uncalibrated": (olympus(1.0), (None, None, None, 5000)),
    **{
        f"Olympus, {dpi} dpi": (olympus(0.0254 / dpi), (None, None, None, 5000))
        for dpi in (72, 96, 150, 200, 300, 600, 1200)
    },
    "Olympus, macro lens": (olympus(1e-4), (100_000, None, None, 5000)),
    "TVIPS": (tvips, (1.5, None, 120, None)),
    "Gatan": (gatan_tiff("nm"), (0.25, None, None, None)),
    "Gatan, diffraction": (gatan_tiff("1/nm"), (None,) * 4),
    "ImageJ": (imagej("microns"), (25, None, None, None)),
    "ImageJ, escaped": (imagej("\\u00B5m"), (25, None, None, None)),
    "ImageJ, inches": (imagej("inch"), (None,) * 4),
    "ImageJ, pixels": (imagej("pixel"), (None,) * 4),
    "OME": ({"ome": True, "metadata": {"PhysicalSizeX": 0.3}}, (300, None, None, None)),
    **{
        f"OME, {unit}": (ome(unit), (300, None, None, None))
        for unit in ("µm", "&#181;m", "&#xB5;m", "&#956;m", "&micro;m", "&amp;#181;m", "Âµm", "Î¼m")
    },
    "OME, &#197;": (ome("&#197;"), (0.03, None, None, None)),
    "OME, cm": (ome("cm", 0.001), (10_000, None, None, None)),
    "OME, single quotes": (ome("nm", quote="'"), (0.3, None, None, None)),
    "OME, shrunk copy": (ome(width=256, height=193), (None,) * 4),
    "OME, enlarged copy": (ome(width=64, height=48), (None,) * 4),
    "OME, cropped copy": (ome(width=256, height=96), (300, None, None, None)),
    "OME, 72 dpi": (ome(size=352.8), (None,) * 4),
    "ImageJ, 96 dpi": (imagej("mm") | {"resolution": (3.78, 3.78)}, (None,) * 4),
    "ImageJ, centimetres": (imagej("cm"), (None,) * 4),
    "Phenom, entity": (text_tag(34683, PHENOM.replace("um", "&#xb5;m")), (70, None, 10, None)),
    "camera resolution": ({"resolution": (5e6, 5e6), "resolutionunit": 3}, (2, None, None, None)),
    "print resolution": ({"resolution": (118, 118), "resolutionunit": 3}, (None,) * 4),
}
SIDECARS = {
    "Hitachi": ("a.txt", "utf-16", f"[SemImageFile]\n{HITACHI}", (9.921875, "SE(U)", 3, 10_000)),
    "Hitachi, Japanese": (
        "a.txt",
        "cp932",
        f"[SemImageFile]\nSampleName=鉄の断面\n{HITACHI}AcceleratingVoltage=3040 Volt\n",
        (9.921875, "SE(U)", 3.04, 10_000),
    ),
    "Hitachi, resized": ("a.txt", "ascii", "[SemImageFile]\nPixelSize=5\nDataSize=1280x960\n", (None,) * 4),
    "JEOL": ("a.TXT", "ascii", f"{JEOL}$$SM_MICRON_BAR 80\n$$SM_MICRON_MARKER 10um\n", (125, "SEI", 15, 900)),
    "JEOL, Windows": (
        "a.txt",
        "cp1252",
        f"{JEOL}$$SM_MICRON_BAR 80\n$$SM_MICRON_MARKER 10µm\n",
        (125, "SEI", 15, 900),
    ),
    "JEOL, new": ("a.txt", "utf-8-sig", f"{JEOL}$CM_FIELD_OF_VIEW 12.8µm 9.6µm\n", (100, "SEI", 15, 900)),
    **{
        f"JEOL, {field}": ("a.txt", "utf-8", f"{JEOL}$CM_FIELD_OF_VIEW {field}\n", (20_000, "SEI", 15, 900))
        for field in ("2.560 1.920mm", "2,56 1,92 mm", "2.56 mm 1.92 mm", "2.56x1.92mm", "2.56mm 1920µm")
    },
    "JEOL, no unit": ("a.txt", "ascii", f"{JEOL}$CM_FIELD_OF_VIEW 2.56 1.92\n", (None, "SEI", 15, 900)),
    **{
        f"JEOL, {encoding}, {unit}": (
            "a.txt",
            encoding,
            f"$CM_TITLE {title}\n{JEOL}$CM_FIELD_OF_VIEW 12.8{unit} 9.6{unit}\n",
            (100, "SEI", 15, 900),
        )
        for encoding, title, unit in [
            ("cp932", "", "μm"),
            ("cp932", "鉄の断面", "μm"),
            ("cp932", "表面", "μ\N{FULLWIDTH LATIN SMALL LETTER M}"),
            ("euc_jp", "鉄の断面", "μm"),
            ("gbk", "样品", "μm"),
            ("cp949", "시료", "μm"),
            ("cp1251", "шлиф", "µm"),
            ("cp1252", "Gefüge", "µm"),
            ("utf-8", "", "㎛"),
            ("utf-16-le", "鉄の断面", "μm"),
        ]
    },
    "JEOL, no scale": ("a.txt", "ascii", JEOL, (None, "SEI", 15, 900)),
    "TESCAN": (
        "a-png.hdr",
        "ascii",
        "[MAIN]\n" + TESCAN.replace("\0\3\0", ""),
        (27.5, "In-Beam SE", 20, 10_000),
    ),
    "a note": ("a.txt", "ascii", "PixelSize=5\nMagnification=3\n", (None,) * 4),
}


def settings(path):
    micrograph = read_micrograph(path)
    assert (micrograph.pixel_size_source is None) == (micrograph.pixel_size_nm is None)
    return micrograph.pixel_size_nm, micrograph.detector, micrograph.voltage_kv, micrograph.magnification


@pytest.mark.parametrize("vendor", TAGS)
def test_tags(tmp_path, vendor):
    how, expected = TAGS[vendor]
    if callable(how):
        how(tmp_path / "a.tif")
    else:
        tifffile.imwrite(tmp_path / "a.tif", PICTURE, **{"metadata": None} | how)
    assert settings(tmp_path / "a.tif") == expected


@pytest.mark.parametrize("vendor", SIDECARS)
def test_sidecars(tmp_path, vendor):
    name, encoding, text, expected = SIDECARS[vendor]
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    (tmp_path / name).write_text(text, encoding, newline="\r\n")
    assert settings(tmp_path / "a.png") == expected


def test_phenom_jpeg(tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "a.jpg", comment=PHENOM)
    assert settings(tmp_path / "a.jpg") == (70, None, 10, None)


def test_the_user_overrules_the_file(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PICTURE, **fei())
    assert read_micrograph(tmp_path / "a.tif").pixel_size_source == "FEI tag"
    micrograph = read_micrograph(tmp_path / "a.tif", pixel_size_nm=7, databar_px=6)
    assert (micrograph.pixel_size_nm, micrograph.pixel_size_source) == (7, "user")
    np.testing.assert_allclose(micrograph.pixels, PICTURE[:90] / 255, atol=1e-6)


@pytest.mark.parametrize(
    "override", [{"pixel_size_nm": 0}, {"pixel_size_nm": np.nan}, {"databar_px": -1}, {"databar_px": 96}]
)
def test_impossible_overrides_are_refused(tmp_path, override):
    tifffile.imwrite(tmp_path / "a.tif", PICTURE)
    with pytest.raises(IngestError, match="give"):
        read_micrograph(tmp_path / "a.tif", **override)


def test_the_scan_height_finds_a_bar_as_black_as_the_picture(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((110, 128), np.uint8), **fei())
    assert read_micrograph(tmp_path / "a.tif").databar_px == 14


VENDOR_CODES = [33560, 34118, 34680, 34682, 34683, 37706, 40092, 50431, 51023, 65003, 65009]
FRAGMENTS = [
    b"[Scan]\n",
    b"[Beam]\n",
    b"PixelWidth=",
    b"PixelSizeX=",
    b"ImageStripSize=",
    b"HV=",
    b"nan",
    b"1e999",
]


@given(
    st.sampled_from(VENDOR_CODES), st.lists(st.sampled_from(FRAGMENTS) | st.binary(min_size=1), min_size=1)
)
def test_broken_metadata_never_lose_the_picture(code, pieces):
    content = b"".join(pieces)
    with tempfile.TemporaryDirectory() as folder:
        tifffile.imwrite(Path(folder, "a.tif"), PICTURE, extratags=[(code, "B", len(content), content, True)])
        Path(folder, "a.txt").write_bytes(b"[SemImageFile]\n" + content)
        np.testing.assert_allclose(read_micrograph(Path(folder, "a.tif")).pixels, PICTURE / 255, atol=1e-6)


def test_a_real_fei_xl_file_agrees_with_its_scale_bar(real_data):
    # The bar of 2 µm is 126 pixels long.
    assert settings(real_data / "cases" / "fib620eb.tif") == (
        pytest.approx(2000 / 126, rel=0.01),
        None,
        5,
        1e4,
    )


def test_real_instrument_files(real_data):
    with (real_data / "instrument" / "truth.csv").open(encoding="utf-8") as stream:
        for truth in csv.DictReader(stream):
            micrograph = read_micrograph(real_data / "instrument" / truth["file"])
            expected = pytest.approx(float(truth["nm_per_px"]), rel=0.01) if truth["nm_per_px"] else None
            assert micrograph.pixel_size_nm == expected, truth["file"]
            assert abs(micrograph.databar_px - int(truth["databar_px"])) <= 4, truth["file"]
