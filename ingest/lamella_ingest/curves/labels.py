"""What the name of a column says: its quantity and its unit."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from lamella_ingest.curves.symbols import converts, is_unit, usual_spelling

TIME = r"time|zeit|temps\b|tiempo|dauer|duration|elapsed|^(?-i:t) "
TWO_THETA = r"(?<!\d)(2|two)[- *]?(theta|θ|th\b)|\btth\b"
PLACE_OF_A_PEAK = r"^d\b|^peak(?! ?(height|area|int))|ppm|cm-1"
_WIDE_BRACKETS = str.maketrans("\uff08\uff09\uff3b\uff3d", "()[]")
_LONGEST_HEADER = 200
_BRACKETED = re.compile(r"(.*?)[ /]*[(\[]([^()\[\]]*(?:\([^()]*\))?)[)\]]((?: [^()\[\]]*)?)")
_AXIS = re.compile(
    r"(x|(?-i:t)|time|zeit|seconds|wave ?(lengths?|numbers?)?|lambda|raman ?shift|freq|frequency"
    r"|(2|two)?[- ]?(theta|θ)|angle|strain|channel|pixels?|m/z)\b",
    re.IGNORECASE,
)
_UNITS_OF_NAMES = {
    r"wave ?numbers?|raman ?shift": "cm-1",
    r"(2|two)[- *]?(theta|θ|th)|tth": "°",
    r"(pixel|px)s?( ?(no|number|index|#)\.?)?": "pixel",
    r"channels?( ?(no|number|index|#)\.?)?": "channel",
}


class Label(NamedTuple):
    name: str = ""
    unit: str = ""
    """In its usual spelling, where one is known."""

    def __str__(self) -> str:
        return f"{self.name} ({self.unit})" if self.name and self.unit else self.name or self.unit

    def says(self, pattern: str) -> bool:
        return _says(self, pattern)


@lru_cache(maxsize=4096)
def _says(label: Label, pattern: str) -> bool:
    return re.search(pattern, f"{label.name} {label.unit}".replace("_", " "), re.IGNORECASE) is not None


@lru_cache(maxsize=4096)
def parse_label(header: str) -> Label:
    """From `Time (s)`, `Time [s]`, `time/s`, `time_s`, `Time in s`, or a unit alone."""
    label = _split(" ".join(header.translate(_WIDE_BRACKETS).split())[:_LONGEST_HEADER])
    if not label.unit and label.says("strain") and re.search(r"[(\[]-[)\]]", header):
        return label._replace(unit="mm/mm")
    if label.unit == "C" and not label.says(r"charge|capacit|\bq"):
        return label._replace(unit="°C")
    if label.unit == "A" and label.says(r"^d\b|spacing|wavelength|lambda"):
        return label._replace(unit="Å")
    return label


def _split(header: str) -> Label:
    if match := _BRACKETED.fullmatch(header):
        if _stands_for_a_unit(match[2]):
            return Label((match[1] + match[3]).strip(), usual_spelling(match[2]))
        if not match[3]:
            return Label(header)
    for name, unit in _UNITS_OF_NAMES.items():
        if re.fullmatch(name, header.replace("_", " "), re.IGNORECASE):
            return Label(header, unit)
    # A letter is more often a quantity or a sample, as in `T/K` and `A`.
    if is_unit(header) and not re.fullmatch(r"[^sV%°Å]|(?i:counts|cps|point)|[^AWSNJ%1°](?!/z)/.*", header):
        return Label("", usual_spelling(header))
    for cut in re.finditer(r" in | ?[/,] ?|[_ ]", header):
        name, unit = header[: cut.start()], header[cut.end() :]
        if name and is_unit(unit) and _ends_in_a_unit(Label(name), cut[0], unit):
            return Label(name, usual_spelling(unit))
    return Label("" if re.fullmatch(r"(?i)[xy]|x\d+|column_\d+", header) else header)


def _stands_for_a_unit(text: str) -> bool:
    """In brackets. One that is not known is kept as it is, and converts to no other."""
    from lamella_ingest.tables import header  # It needs Arrow, which a query by points does not.

    return is_unit(text) or header.is_unit(text) or re.fullmatch(r"[^\s\d/]+/[^\s/]+", text) is not None


def _ends_in_a_unit(name: Label, separator: str, unit: str) -> bool:
    if separator.strip() == "/" and converts(usual_spelling(unit), "s"):
        return name.says(TIME)  # `Flow/min` is a rate.
    # "sample A" and "run_m" have no units, though "I/A" and "time_s" do.
    return separator not in "_ " or unit in "sKVN%" or (len(unit) > 1 and unit not in ("point", "channel"))


def is_axis_name(name: str) -> bool:
    return _AXIS.match(name.replace("_", " ")) is not None
