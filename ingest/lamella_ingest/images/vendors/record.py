"""What a vendor's metadata say about an image, and the parsing that the vendors share."""

from __future__ import annotations

import html
import math
import re
import unicodedata
from dataclasses import dataclass

_QUANTITY = re.compile(r"\s*([-+]?(?:\d+[.,]?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(\S*)")
# Micro is the one prefix outside ASCII, so it is known however an encoding has garbled it. Full-width
# letters are ASCII in disguise.
_MICRO = re.compile(r"^[^\0-\x7f\uff01-\uff5e]+(?=m$)")
_NM_PER_UNIT = {
    "pm": 1e-3, "å": 0.1, "angstrom": 0.1, "nm": 1.0, "nanometer": 1.0,
    "um": 1e3, "micron": 1e3, "micrometer": 1e3,
    "mm": 1e6, "millimeter": 1e6, "cm": 1e7, "centimeter": 1e7, "m": 1e9, "meter": 1e9,
}  # fmt: skip


@dataclass(frozen=True)
class Record:
    """None stands for a value that is absent or unreadable."""

    source: str | None = None
    pixel_size_nm: float | None = None
    detector: str | None = None
    voltage_kv: float | None = None
    magnification: float | None = None
    databar_px: float | None = None
    scan_width: float | None = None
    scan_height: float | None = None
    """The size that the calibration refers to, which may leave out an appended data bar."""


def number(value: object, factor: float = 1.0) -> float | None:
    """`factor` times the positive number with which `value` starts: 15000 for "15000 Volt"."""
    match = _QUANTITY.match(str(value))
    amount = float(match[1].replace(",", ".")) * factor if match else 0.0
    return amount if 0 < amount < math.inf else None


def length_nm(value: object, unit: str | None = None) -> float | None:
    """A length such as "10um", or 10 with `unit`. None for other units, such as pixels or 1/nm."""
    if unit is None:
        match = _QUANTITY.match(str(value))
        unit = match[2] if match else ""
    # Twice, since programs that rewrite XML often escape it again.
    spelled = _MICRO.sub("u", html.unescape(html.unescape(unit)).strip())
    name = _MICRO.sub("u", unicodedata.normalize("NFKC", spelled)).lower().replace("metre", "meter")
    factor = _NM_PER_UNIT.get(name.removesuffix("s") if len(name) > 3 else name)
    return number(value, factor) if factor else None


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    return numerator / denominator if numerator and denominator else None


def label(value: object) -> str | None:
    return html.unescape(value).strip() or None if isinstance(value, str) else None


def two_numbers(text: object) -> tuple[float | None, float | None]:
    """Width and height from "1280x960", "1280 960" or "1024 * 768"."""
    found = re.findall(r"\d+", str(text))
    return (number(found[0]), number(found[1])) if len(found) == 2 else (None, None)


def assignments(text: str) -> dict[str, str]:
    """The Key=value lines of a text, which may stand between binary data."""
    return {key: value.strip() for key, value in re.findall(r"\b(\w{1,64})=([^\r\n\0]*)", text)}


def element(xml: str, *path: str) -> str:
    """The content of the first element on `path`, or "". Vendors' XML is often not well-formed."""
    for name in path:
        match = re.search(rf"<{name}(?:\s[^>]*)?(?<!/)>", xml)
        xml = xml[match.end() :].partition(f"</{name}>")[0] if match else ""
    return xml


def attribute(xml: str, tag: str, name: str) -> str | None:
    match = re.search(rf"<(?:\w+:)?{tag}\b[^>]*?\s{name}\s*=\s*([\"'])(.*?)\1", xml)
    return match[2] if match else None
