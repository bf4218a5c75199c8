"""What the name of a column says: its quantity and its unit."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

_PREFIXES = {"p": 1e-12, "n": 1e-9, "μ": 1e-6, "m": 1e-3, "c": 1e-2, "": 1.0, "k": 1e3, "M": 1e6, "G": 1e9}
_SCALES = {
    **{
        prefix + base: (base, factor, 0.0)
        for base in ("m", "s", "g", "V", "A", "N", "W", "Pa", "Hz", "eV", "Ω")
        for prefix, factor in _PREFIXES.items()
    },
    "Å": ("m", 1e-10, 0.0),
    "min": ("s", 60.0, 0.0),
    "h": ("s", 3600.0, 0.0),
    "K": ("K", 1.0, 0.0),
    "°C": ("K", 1.0, 273.15),
    "°F": ("K", 5 / 9, 459.67 * 5 / 9),
    "psi": ("Pa", 6894.757293168, 0.0),
    "ksi": ("Pa", 6894757.293168, 0.0),
    "bar": ("Pa", 1e5, 0.0),
    "%": ("1", 0.01, 0.0),
    "mm/mm": ("1", 1.0, 0.0),
}
"""A value times the factor, plus the offset, is in the base unit."""
_SPELLINGS = {
    "cm-1": r"(rel\.? ?)?(1/cm|/cm|cm ?\^?[({]?-1[)}]?|cm[ _]1)|wave ?numbers?",
    "nm": "nm|nanomet(er|re)s?",
    "μm": "[uμ]m|microns?|micromet(er|re)s?",
    "mm": "millimet(er|re)s?",
    "s": "secs?|seconds?",
    "ms": "msec|milliseconds?",
    "min": "mins?|minutes?",
    "h": "hrs?|hours?",
    "Hz": "hz|hertz",
    "eV": "ev",
    "ppm": "ppm",
    "m/z": "m/z",
    "°": "°|deg|degrees?",
    "°C": r"(°|o|deg\.? ?) ?c|celsius|(?-i:C)",
    "°F": r"(°|deg\.? ?) ?f",
    "K": "kelvin",
    "V": "volts?",
    "Ω": "ohms?",
    "MPa": r"n/mm\^?2",
    "mm/mm": "m/m|in/in",
    "": r"a\.? ?u\.?|arb(itrary|\.)?( ?u(nits?|\.))?|-+|#",
}
_WIDE_BRACKETS = str.maketrans("\uff08\uff09\uff3b\uff3d", "()[]")
_AXIS = re.compile(
    r"(x|(?-i:t)|time|zeit|seconds|wave ?(lengths?|numbers?)?|lambda|raman ?shift|freq|frequency"
    r"|(2|two)?[- ]?(theta|θ)|angle|strain|channel)\b",
    re.IGNORECASE,
)


class Label(NamedTuple):
    name: str = ""
    unit: str = ""
    """In its usual spelling, where one is known."""

    def __str__(self) -> str:
        return f"{self.name} ({self.unit})" if self.name and self.unit else self.name or self.unit

    def says(self, pattern: str) -> bool:
        return re.search(pattern, f"{self.name} {self.unit}".replace("_", " "), re.IGNORECASE) is not None


@lru_cache(maxsize=4096)
def parse_label(header: str) -> Label:
    """From `Time (s)`, `Time [s]`, `time/s`, `time_s`, `Time in s`, or a unit alone."""
    header = " ".join(header.translate(_WIDE_BRACKETS).split())
    if match := re.fullmatch(r"(.*?)[ /]*[(\[]([^()\[\]]*(?:\([^()]*\))?)[)\]]", header):
        return Label(match[1], usual_spelling(match[2])) if _is_known(match[2]) else Label(header)
    if re.fullmatch(r"(?i)(?!wave).{2,}", header) and usual_spelling(header) in _SPELLINGS:
        return Label("", usual_spelling(header))
    for cut in re.finditer(r" in | ?[/,] ?|[_ ]", header):
        unit = header[cut.end() :]
        # "sample A" and "run_m" have no units, though "I/A" and "time_s" do.
        if cut.start() and _is_known(unit) and (cut[0] not in "_ " or len(unit) > 1 or unit in "sKVN%"):
            return Label(header[: cut.start()], usual_spelling(unit))
    if re.fullmatch(r"(?i)wave ?numbers?|raman ?shift", header.replace("_", " ")):
        return Label(header, "cm-1")
    return Label("" if re.fullmatch(r"(?i)[xy]|x\d+|column_\d+", header) else header)


def usual_spelling(unit: str) -> str:
    unit = unicodedata.normalize("NFKC", unit.strip(" []")).replace("\N{MINUS SIGN}", "-")
    unit = unit[:-1] if re.fullmatch(r"(nm|deg|sec|min|cm-1)\.", unit) else unit
    known = (usual for usual, pattern in _SPELLINGS.items() if re.fullmatch(pattern, unit, re.IGNORECASE))
    return unit if unit in _SCALES else next(known, re.sub("^u(?=[sgVAN]$)", "μ", unit))


def _is_known(unit: str) -> bool:
    from lamella_ingest.tables.header import is_unit  # It needs Arrow, which a query by points does not.

    usual = usual_spelling(unit)
    return bool(unit) and (usual in _SCALES or usual in _SPELLINGS or is_unit(unit))


def conversion(unit: str, wanted: str) -> tuple[float, float] | None:
    """The factor and offset that turn values in `unit` into `wanted`. An unstated unit is taken to fit."""
    if unit == wanted or not (unit and wanted):
        return 1.0, 0.0
    given, target = _SCALES.get(unit), _SCALES.get(wanted)
    if given is None or target is None or given[0] != target[0]:
        return None
    return given[1] / target[1], (given[2] - target[2]) / target[1]


def is_axis_name(name: str) -> bool:
    return _AXIS.match(name.replace("_", " ")) is not None
