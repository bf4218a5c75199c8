"""The metadata of scanning electron microscopes: one function a dialect, empty-handed on other files."""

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
    two_numbers,
)

_FEI_OLD_TAG, _FEI_TAG, _FEI_XML_TAG = 34680, 34682, 34683
_ZEISS_TAG, _ATLAS_TAG = 34118, 51023
_TESCAN_TAG = 50431
_WINDOWS_COMMENT_TAG = 40092
_ZEISS_DISPLAY_WIDTH = 1024
_ELECTRON_IMAGE = 1


def fei(file: Decoded) -> Record:
    """FEI and Thermo Fisher: INI sections in SI units."""
    sections = {**file.tiff_tags.get(_FEI_OLD_TAG, {}), **file.tiff_tags.get(_FEI_TAG, {})}
    beam, image = sections.get("Beam", {}), sections.get("Image", {})
    column = sections.get(beam.get("Beam", "EBeam"), {})
    scan = sections.get("Scan") or sections.get(beam.get("Scan", "EScan"), {})
    width, height = number(image.get("ResolutionX")), number(image.get("ResolutionY"))
    field_nm = length_nm(column.get("HFW"), "m")
    return Record(
        "FEI tag",
        length_nm(scan.get("PixelWidth"), "m") or ratio(field_nm, width),
        detector=label(sections.get("Detectors", {}).get("Name")),
        voltage_kv=number(beam.get("HV"), 1e-3) or number(column.get("HV"), 1e-3),
        magnification=ratio(length_nm(image.get("MagCanvasRealWidth"), "m"), field_nm),
        databar_px=number(sections.get("PrivateFei", {}).get("DatabarHeight")),
        scan_width=width,
        scan_height=height,
    )


def fei_xl(file: Decoded) -> Record:
    """Philips XL and early FEI: the magnification refers to an output device, whose size is in mm."""
    sections = file.tiff_tags.get(_FEI_OLD_TAG, {})
    bar, device, beam = (sections.get(name, {}) for name in ("DatabarData", "ImageDevice", "Vector"))
    if bar.get("iImageType", _ELECTRON_IMAGE) != _ELECTRON_IMAGE:
        return Record()
    magnification, proportions = number(beam.get("Magnification")), number(device.get("RatioXY")) or 0
    field_nm = ratio(number(device.get("SizeY"), 1e6 * proportions), magnification)
    height, width = file.samples.shape[:2]
    # A whole scan is 712 x 484, or has the device's proportions. A crop no longer spans the field.
    is_whole = any(math.isclose(width / height, each, rel_tol=0.01) for each in (712 / 484, proportions))
    return Record(
        "FEI tag",
        ratio(field_nm, width) if is_whole else None,
        voltage_kv=number(beam.get("HighTension") or bar.get("flAccV"), 1e-3),
        magnification=magnification,
    )


def thermo_xml(file: Decoded) -> Record:
    """Thermo Fisher's newer XML, in SI units unless it says otherwise."""
    xml = _tag_text(file, _FEI_XML_TAG) or _tag_text(file, _FEI_TAG)
    result = element(xml, "BinaryResult")
    pixel = element(result, "PixelSize")
    return Record(
        "Thermo Fisher XML",
        length_nm(element(pixel, "X"), attribute(pixel, "X", "unit") or "m"),
        detector=label(element(xml, "DetectorName")),
        voltage_kv=number(element(xml, "Optics", "AccelerationVoltage"), 1e-3),
        scan_width=number(element(result, "ImageSize", "X")),
        scan_height=number(element(result, "ImageSize", "Y")),
    )


def phenom(file: Decoded) -> Record:
    """Phenom desktop instruments put the same XML into TIFF and JPEG files."""
    xml = _tag_text(file, _FEI_XML_TAG) or file.content.partition(b"<FeiImage")[2][:65536].decode("latin-1")
    # The voltage is that of the gun, so it may be negative.
    volts = element(xml, "highVoltage").lstrip("-")
    return Record(
        "Phenom XML",
        length_nm(element(xml, "pixelWidth"), attribute(xml, "pixelWidth", "unit") or ""),
        detector=label(element(xml, "detector")),
        voltage_kv=number(volts, 1 if attribute(xml, "highVoltage", "unit") == "kV" else 1e-3),
        databar_px=number(element(xml, "databarHeight")),
    )


def zeiss(file: Decoded) -> Record:
    """SmartSEM: a header of bare numbers in SI units, then entries of (caption, value, unit)."""
    entries = file.tiff_tags.get(_ZEISS_TAG, {})
    header = dict(enumerate(entries.get("", ())))

    def entry(key: str) -> str:
        return " ".join(map(str, entries.get(key, ())[1:]))

    # The header and "Pixel Size" describe the display, whatever the size of the stored image.
    display_pixel_nm = length_nm(header.get(3), "m") or length_nm(entry("ap_pixel_size"))
    binning = file.samples.shape[1] / _ZEISS_DISPLAY_WIDTH
    width, height = two_numbers(entry("dp_image_store"))
    return Record(
        "Zeiss tag",
        length_nm(entry("ap_image_pixel_size")) or ratio(display_pixel_nm, binning),
        detector=label(entry("dp_detector_channel")) or label(entry("dp_detector_type")),
        voltage_kv=number(header.get(6), 1e-3),
        magnification=number(header.get(4)),
        scan_width=width,
        scan_height=height,
    )


def zeiss_atlas(file: Decoded) -> Record:
    """Atlas gives the step from one pixel to the next as a vector in micrometres."""
    scan = element(_tag_text(file, _ATLAS_TAG), "Scan")
    step = math.hypot(*(float(element(scan, axis) or 0) for axis in ("Ux", "Uy")))
    return Record("Zeiss Atlas tag", length_nm(step, "um"), detector=label(element(scan, "Detector")))


def tescan_tag(file: Decoded) -> Record:
    return _tescan(_tag_text(file, _TESCAN_TAG), "TESCAN tag")


def tescan_sidecar(text: str) -> Record:
    return _tescan(text, "TESCAN sidecar") if "[MAIN]" in text else Record()


def _tescan(text: str, source: str) -> Record:
    values = assignments(text)
    return Record(
        source,
        length_nm(values.get("PixelSizeX"), "m"),
        detector=label(values.get("Detector")),
        voltage_kv=number(values.get("HV") or values.get("AcceleratorVoltage"), 1e-3),
        magnification=number(values.get("Magnification")),
        databar_px=number(values.get("ImageStripSize")),
    )


def hitachi_tag(file: Decoded) -> Record:
    text = _tag_text(file, _WINDOWS_COMMENT_TAG, "utf-16-le")
    return _hitachi(text, "Hitachi tag") if "SignalName=" in text else Record()


def hitachi_sidecar(text: str) -> Record:
    return _hitachi(text, "Hitachi sidecar") if "[SemImageFile]" in text else Record()


def _hitachi(text: str, source: str) -> Record:
    values = assignments(text)
    # The line on the screen, such as "Vacc=15.0kV Mag=x1.20k WD=7.9mm", is all that the tag has.
    condition = values.get("Condition", "")
    shown_kv = re.search(r"Vacc=([\d.]+)kV", condition)
    shown_mag = re.search(r"Mag=x([\d.]+)(k?)", condition)
    width, height = two_numbers(values.get("DataSize"))
    return Record(
        source,
        length_nm(values.get("PixelSize"), "nm"),
        detector=label(values.get("SignalName")),
        voltage_kv=number(values.get("AcceleratingVoltage"), 1e-3) or (shown_kv and number(shown_kv[1])),
        magnification=number(values.get("Magnification"))
        or (shown_mag and number(shown_mag[1], 1e3 if shown_mag[2] else 1)),
        scan_width=width,
        scan_height=height,
    )


def jeol_sidecar(text: str) -> Record:
    """Lines of "$KEY value". The scale is a marker's length over that of its bar in pixels."""
    values = dict(re.findall(r"^\$+(\w+)[ \t=]+([^\r\n]*)", text, re.MULTILINE))

    def first(*keys: str) -> str | None:
        return next((values[key] for key in keys if values.get(key, "").strip()), None)

    width, height = two_numbers(first("CM_FULL_SIZE", "CM_IMAGE_SIZE"))
    by_marker = ratio(length_nm(first("SM_MICRON_MARKER")), number(first("SM_MICRON_BAR")))
    # Width and height, each with a unit or with one for both: "2.560 1.920mm".
    field = first("CM_FIELD_OF_VIEW") or ""
    unit = re.search(r"[^\s\d.,x*\N{MULTIPLICATION SIGN}]+", field)
    return Record(
        "JEOL sidecar",
        ratio(length_nm(field, unit[0] if unit else ""), width) or by_marker,
        detector=label(first("SM_DETECTOR", "CM_SIGNAL", "CM_SIGNAL_NAME", "CM_DETECTOR_NAME")),
        voltage_kv=number(first("CM_ACCEL_VOLT", "CM_ACCEL_VOLTAGE")),
        magnification=number(first("CM_MAG")),
        databar_px=number(first("SM_PNU_HEIGHT")),
        scan_width=width,
        scan_height=height,
    )


def _tag_text(file: Decoded, code: int, encoding: str = "utf-8") -> str:
    value = file.tiff_tags.get(code)
    if isinstance(value, bytes):
        return value.decode(encoding, errors="replace")
    return value if isinstance(value, str) else ""
