"""Symbols of units: their usual spelling, and the conversions that follow from them."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

_PREFIXES = {"p": 1e-12, "n": 1e-9, "μ": 1e-6, "m": 1e-3, "c": 1e-2, "": 1.0, "k": 1e3, "M": 1e6, "G": 1e9}
_PREFIXED = {
    **{base: (1.0, base) for base in ("m", "s", "g", "V", "A", "N", "J", "Pa", "Hz", "eV", "Ω", "S", "F")},
    **{base: (1.0, base) for base in ("W", "mol", "T", "Oe", "emu", "rad")},
    **{"L": (1e-3, "m m m"), "bar": (1e5, "Pa"), "Ah": (3600.0, "A s"), "Wh": (3600.0, "W s")},
}
_SYMBOLS = {
    **{
        prefix + symbol: (scale * factor, bases)
        for symbol, (factor, bases) in _PREFIXED.items()
        for prefix, scale in _PREFIXES.items()
        if prefix + symbol not in ("Mg", "Gg", "Ms", "Gs", "cs", "MA", "GA")  # More often words.
    },
    **{"Å": (1e-10, "m"), "min": (60.0, "s"), "h": (3600.0, "s"), "°": (math.pi / 180, "rad")},
    **{"K": (1.0, "K"), "°C": (1.0, "K"), "°F": (5 / 9, "K"), "C": (1.0, "A s"), "mC": (1e-3, "A s")},
    **{"psi": (6894.757293168, "Pa"), "ksi": (6894757.293168, "Pa"), "kgf": (9.80665, "N")},
    # Gas is metered at standard or at normal conditions, and neither is a plain volume.
    **{"smL": (1e-3, "sL"), "sL": (1.0, "sL"), "NmL": (1e-3, "NL"), "NL": (1.0, "NL")},
    **dict.fromkeys(("pixel", "channel", "point"), (1.0, "index")),
    **{word: (1.0, word) for word in ("%", "ppm", "ppb", "rpm", "dB", "Torr", "counts", "cps")},
}
"""A value times the factor is in the product of these base units."""
_ZEROS = {"°C": 273.15, "°F": 459.67 * 5 / 9}
_SAME_AS = {"%": (0.01, "m/m"), "sccm": (1.0, "smL/min"), "slpm": (1.0, "sL/min"), "cps": (1.0, "counts/s")}
_SPELLINGS = {
    "cm-1": r"(rel\.? ?)?(1/cm|/cm|cm ?\^?[({]?-1[)}]?|cm[ _]1)|wave ?numbers?",
    "1/Å": r"1/(Å|(?-i:A)|ang(stroms?)?)|(Å|(?-i:A)|ang(stroms?)?) ?\^?[({]?-1[)}]?",
    "1/nm": r"1/nm|nm ?\^?[({]?-1[)}]?",
    "Å": r"ang(\.|str[oö]ms?)?|ångströms?",
    "nm": "nm|nanomet(er|re)s?",
    "μm": "[uμ]m|microns?|micromet(er|re)s?",
    "mm": "millimet(er|re)s?",
    "s": "secs?|seconds?",
    "ms": "msec|milliseconds?",
    "min": "mins?|minutes?",
    "h": "hrs?|hours?",
    "Hz": "hz|hertz",
    "eV": "ev",
    "keV": "kev",
    "ppm": "ppm",
    "m/z": "m/z",
    "°": r"°|deg|degrees?|(°|deg\.? ?) ?2 ?(θ|th(eta)?\.?)",
    "°C": r"(°|º|o|deg\.? ?) ?c|celsius",
    "°F": r"(°|deg\.? ?) ?f",
    "K": "kelvin",
    "V": "volts?",
    "Ω": "ohms?",
    "MPa": r"n/mm\^?2",
    "mm/mm": "m/m|in/in",
    "pixel": "px|pixels?",
    "": r"a\.? ?u\.?|arb(itrary|\.)?( ?u(nits?|\.))?|-+|#",
}
_PARTS = {r"^u(?=\w)": "μ", r"(?i)ohms?$": "Ω", r"^([μmsN]|sm|Nm)?l$": r"\1L", "^sec$": "s", "^hr$": "h"}
_POWER = re.compile(r"([^\d^-]+)(?:\^?(-[1-4]|(?<=[mÅ])[23]|(?<=\^)[23]))?")


class Measure(NamedTuple):
    factor: float
    bases: tuple[tuple[str, int], ...]
    """Those above and below the line are kept apart, so that mg/g is no mL/L."""


@lru_cache(maxsize=4096)
def usual_spelling(unit: str) -> str:
    unit = unicodedata.normalize("NFKC", unit.strip(" []").replace("º", "°")).replace("\N{MINUS SIGN}", "-")
    unit = unit[:-1] if re.fullmatch(r"(nm|deg|sec|min|cm-1)\.", unit) else unit
    known = (usual for usual, pattern in _SPELLINGS.items() if re.fullmatch(pattern, unit, re.IGNORECASE))
    return unit if unit in _SYMBOLS else next(known, re.sub("^u(?=[sgVAN]$)", "μ", unit))


@lru_cache(maxsize=4096)
def measure_of(unit: str) -> Measure | None:
    """Of a symbol, or a product or quotient such as `mA/cm2` or `mA cm-2`. None if a part is not known."""
    factor, unit = _SAME_AS.get(unit, (1.0, unit))
    bases: Counter[tuple[str, int]] = Counter()
    for side, product in enumerate(unit.split("/")):
        for part in [] if (side, product) == (0, "1") else re.split(r"[ .·*]", product.strip("()")):
            match = _POWER.fullmatch(part)
            if not match or (symbol := _SYMBOLS.get(_plain(match[1]))) is None:
                return None
            power = int(match[2] or 1) * (-1 if side else 1)
            factor *= symbol[0] ** power
            bases.update([(base, 1 if power > 0 else -1) for base in symbol[1].split()] * abs(power))
    return Measure(factor, tuple(sorted(bases.elements()))) if bases and 0 < factor < math.inf else None


def _plain(symbol: str) -> str:
    for pattern, usual in _PARTS.items():
        symbol = re.sub(pattern, usual, symbol)
    return symbol


def is_unit(text: str) -> bool:
    """Symbols with only a space between them are more often words, as in `A nm`."""
    usual = usual_spelling(text)
    is_words = " " in usual and not re.search(r"\d", usual)
    return bool(text) and (usual in _SPELLINGS or (not is_words and measure_of(usual) is not None))


def conversion(unit: str, wanted: str) -> tuple[float, float] | None:
    """The factor and offset that turn values in `unit` into `wanted`. An unstated unit is taken to fit."""
    if unit == wanted or not (unit and wanted):
        return 1.0, 0.0
    given, target = measure_of(unit), measure_of(wanted)
    if given is None or target is None or given.bases != target.bases:
        return None
    return given.factor / target.factor, (_ZEROS.get(unit, 0) - _ZEROS.get(wanted, 0)) / target.factor


def converts(unit: str, wanted: str) -> bool:
    """Whether the unit is stated, and measures the same as `wanted`."""
    return bool(unit) and conversion(unit, wanted) is not None
