"""The metadata of TEM cameras and imaging programs: one function a dialect, empty-handed on other files."""

from __future__ import annotations

import math
import re

from lamella_ingest.images.decoded import Decoded
from lamella_ingest.images.vendors.record import (
    Record,
    assignments,
    attribute,
    element,
    label,
    length_nm,
    number,
    ratio,
)

_DESCRIPTION_TAG, _RESOLUTION_TAG, _RESOLUTION_UNIT_TAG = 270, 282, 296
_OLYMPUS_TAG = 33560
_TVIPS_TAG = 37706
_GATAN_UNIT_TAG, _GATAN_SCALE_TAG = 65003, 65009
_INCH, _CENTIMETRE = 2, 3
_RESOLUTION_UNIT_NM = {_INCH: 2.54e7, _CENTIMETRE: 1e7}
# 12,700 dots an inch: finer than any screen or printer, and than a camera's own sensor.
_COARSEST_TRUSTED_RESOLUTION_NM = 2000
_PRINT_DPI = (
    72, 75, 90, 96, 100, 110, 120, 144, 150, 160, 180, 192, 200, 220, 240, 250, 288, 300, 330, 350, 360, 400,
    450, 480, 500, 600, 720, 800, 1000, 1200, 1440, 2400,
)  # fmt: skip


def own_header(file: Decoded) -> Record:
    return Record(*file.stated_scale)


def gatan(file: Decoded) -> Record:
    tags = file.gatan_tags.get("ImageTags", {})
    microscope, bar = tags.get("Microscope Info", {}), tags.get("DataBar", {})
    x_axis = (file.gatan_tags.get("ImageData", {}).get("Calibrations", {}).get("Dimension") or [{}])[0]
    unit = x_axis.get("Units") or ""
    return Record(
        "Gatan tags",
        length_nm(x_axis.get("Scale"), unit),
        detector=label(bar.get("Signal Name") or bar.get("Device Name")),
        voltage_kv=number(microscope.get("Voltage"), 1e-3),
        # For a diffraction pattern this entry is the camera length.
        magnification=None if unit.startswith("1/") else number(microscope.get("Indicated Magnification")),
    )


def gatan_tiff(file: Decoded) -> Record:
    tags = file.tiff_tags
    return Record("Gatan tags", length_nm(tags.get(_GATAN_SCALE_TAG), str(tags.get(_GATAN_UNIT_TAG))))


def olympus(file: Decoded) -> Record:
    values = file.tiff_tags.get(_OLYMPUS_TAG, {})
    return Record(
        "Olympus SIS tag",
        _unless_print(length_nm(values.get("pixelsizex"), "m")),
        detector=label(values.get("cameraname")),
        magnification=number(values.get("magnification")),
    )


def tvips(file: Decoded) -> Record:
    values = file.tiff_tags.get(_TVIPS_TAG, {})
    return Record(
        "TVIPS tag",
        length_nm(values.get("PixelSizeX"), "nm"),
        detector=label(values.get("CameraType")),
        voltage_kv=number(values.get("TemHighTension"), 1e-3),
        magnification=number(values.get("TemMagnification")),
        scan_width=number(values.get("ImageSizeX")),
        scan_height=number(values.get("ImageSizeY")),
    )


def jeol_sightx(file: Decoded) -> Record:
    """SightX states the resolution on the screen, where the specimen is magnified."""
    xml = element(_description(file), "TemReporter")
    imaging = element(xml, "ImageFormingSystem")
    is_image = element(xml, "EosMode") == "eosTEM" and "MAG" in element(imaging, "ModeString").upper()
    magnification = number(element(imaging, "SelectorValue")) if is_image else None
    return Record(
        "JEOL SightX tag",
        ratio(_dot_nm(file), magnification),
        detector=label(element(xml, "ImageSourceDetector")),
        voltage_kv=number(element(xml, "AccelerationVoltage"), 1e-3),
        magnification=magnification,
    )


def imagej(file: Decoded) -> Record:
    """Inches and centimetres count as no unit: ImageJ takes them over from a print resolution."""
    description = _description(file)
    if not description.startswith("ImageJ="):
        return Record()
    escaped = assignments(description).get("unit", "")
    unit = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), escaped)
    return Record(
        "ImageJ tag", None if unit == "cm" else _unless_print(length_nm(_units_per_pixel(file), unit))
    )


def ome(file: Decoded) -> Record:
    xml = _description(file)
    unit = attribute(xml, "Pixels", "PhysicalSizeXUnit") or "um"
    return Record(
        "OME XML",
        _unless_print(length_nm(attribute(xml, "Pixels", "PhysicalSizeX"), unit)),
        scan_width=number(attribute(xml, "Pixels", "SizeX")),
        scan_height=number(attribute(xml, "Pixels", "SizeY")),
    )


def resolution_tag(file: Decoded) -> Record:
    """Mostly a print resolution, so it counts only in centimetres and where no print could be so fine."""
    size_nm = _dot_nm(file) if file.tiff_tags.get(_RESOLUTION_UNIT_TAG) == _CENTIMETRE else None
    is_trusted = size_nm is not None and size_nm < _COARSEST_TRUSTED_RESOLUTION_NM
    return Record("TIFF resolution", size_nm if is_trusted else None)


def _unless_print(size_nm: float | None) -> float | None:
    """For an uncalibrated picture, imaging programs state the dot of a screen or a printer."""
    dpi = ratio(_RESOLUTION_UNIT_NM[_INCH], size_nm) or 0
    # Wide enough for four digits, and for the whole dots a metre in which PNG and BMP keep a resolution.
    return None if any(math.isclose(dpi, usual, rel_tol=3e-4) for usual in _PRINT_DPI) else size_nm


def _description(file: Decoded) -> str:
    return str(file.tiff_tags.get(_DESCRIPTION_TAG, ""))


def _units_per_pixel(file: Decoded) -> float | None:
    pixels, units = file.tiff_tags.get(_RESOLUTION_TAG, (0, 0))
    return ratio(units, pixels)


def _dot_nm(file: Decoded) -> float | None:
    unit_nm = _RESOLUTION_UNIT_NM.get(file.tiff_tags.get(_RESOLUTION_UNIT_TAG, _INCH), 0)
    return number(_units_per_pixel(file), unit_nm)
