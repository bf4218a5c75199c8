"""Numbers that are written with their unit, such as 39.1 mm."""

from __future__ import annotations

import re
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

from lamella_ingest.tables import cells

_PREFIXED = r"[fpnμumcdhkMGT]?(?:m|g|s|A|K|mol|Hz|N|Pa|J|W|V|Ω|Ohm|ohm|S|F|T|L|l|M|eV|bar|Wh|Ah|Gy|Bq|cal|Da)"
_PLAIN = (
    r"°[CF]?|deg ?[CF]?|(?:wt|at|vol|mol)?\.? ?%|‰|pp[mb]|Å|min|h|hr|sec|days?|rpm|rad|psi|ksi|atm|[Tt]orr"
    r"|dB|px|HV|HB|HR[ABC]|sccm|in|ft|lbs?|oz|cP"
)
_SIGN = "[-+\N{MINUS SIGN}]?"
_FACTOR = rf"(?:{_PREFIXED}|{_PLAIN})(?:\^?{_SIGN}\d)?"
_UNIT = rf"(?:1?/)?{_FACTOR}(?:[/·*. ]{_FACTOR})*"
_CELL = rf"^(?P<number>{_SIGN}[\d.,]*\d(?:[ ']\d{{3}})*(?:[.,]\d*)?(?:[eE][-+]?\d+)?)(?P<unit>.*)$"
_SAMPLE = 200


def is_unit(text: str, *, any_case: bool = False) -> bool:
    return re.fullmatch(_UNIT, spelled(text), re.IGNORECASE if any_case else 0) is not None


def spelled(unit: str) -> str:
    """One spelling for µm, μm and um, or for cm² and cm2."""
    plain = unicodedata.normalize("NFKC", unit.replace("º", "°")).strip().replace("° ", "°")
    return re.sub(r"^u(?=[a-zA-Z]$|mol)", "μ", plain)


def split_units(text: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The cells without their units, and the units. A cell with none stays whole, and its unit is null."""
    parts = pc.extract_regex(text, _CELL)
    numbers, tails = (pc.struct_field(parts, name) for name in ("number", "unit"))
    # 316L and 2A are names, unless a space or a fraction shows a measurement.
    measured = cells.some(pc.match_substring_regex(numbers, r"[.,]\d"))

    def unit_of(tail: str) -> str | None:
        is_name = len(tail) == 1 and tail.isupper() and not measured
        return spelled(tail) if is_unit(tail) and not is_name else None

    units = cells.map_distinct(tails, unit_of, pa.string())
    return pc.if_else(units.is_valid(), numbers, text), units


def mostly_have_units(text: pa.Array) -> bool:
    """By the first cells."""
    if cells.try_cast(text[:_SAMPLE].drop_null(), pa.float64()):
        return False
    sample = cells.without_missing(text).drop_null()[:_SAMPLE]
    return 2 * cells.filled(split_units(sample)[1]) > len(sample)
