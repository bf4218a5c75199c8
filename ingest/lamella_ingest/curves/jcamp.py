"""JCAMP-DX: XYDATA in all its compressed forms, XYPOINTS, peak tables, NTUPLES and compound files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lamella_ingest.curves.curve import Curve, Floats, NoCurveError, Technique
from lamella_ingest.curves.labels import Label, parse_label
from lamella_ingest.curves.peak_lists import listed
from lamella_ingest.curves.symbols import usual_spelling
from lamella_ingest.errors import IngestError

_TABLES = ("XYDATA", "XYPOINTS", "PEAKTABLE", "DATATABLE")
_STRUCTURE = re.compile(
    r"\$.*|(FIRST|LAST|MIN|MAX|DELTA)[XY]?|[XY]?(FACTOR|UNITS|LABEL)|NPOINTS|JCAMP.*|VAR.*|SYMBOL|NTUPLES"
    r"|DATACLASS|BLOCK.*|END.*|PEAKASSIGNMENTS?|"
)
_PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]\d+)?"
_TOKEN = re.compile(rf"([@A-Za-s%])(\d*\.?\d*)|({_PLAIN}|\?)|([^\s,;])")
_SQUEEZED = {letter: digit for digit, letter in enumerate("ihgfedcba@ABCDEFGHI", -9)}
_DIFFERENCES = {letter: digit for digit, letter in enumerate("rqponmlkj%JKLMNOPQR", -9)}
_REPEATS = {letter: digit for digit, letter in enumerate("STUVWXYZs", 1)}
_TECHNIQUES: dict[str, Technique] = {
    "RAMAN": "raman",
    "INFRARED": "infrared",
    "NMR": "nmr",
    "MASS": "mass",
    "UV": "optical",
}
_MOST_POINTS = 1 << 24


def is_jcamp(text: str) -> bool:
    return text.lstrip().startswith("##") and re.search(r"(?im)^\s*##\s*JCAMP", text[:5000]) is not None


def read_jcamp(source: str, text: str) -> list[Curve]:
    curves: list[Curve] = []
    stated: dict[str, str] = {}
    fields: dict[str, str] = {}
    for name, value in _records(text):
        key = re.sub(r"[\s/_-]", "", name).upper()
        if key == "TITLE":
            stated, fields = {}, {}
        if key in _TABLES:
            try:
                curves += _table(value, stated, dict(fields), is_list=key == "PEAKTABLE")
            except (ValueError, LookupError, ArithmeticError) as error:
                reason = f"it lacks ##{error.args[0]}" if isinstance(error, KeyError) else error
                raise IngestError(f"{source} is damaged JCAMP-DX: {reason}. Export it again.") from None
        else:
            stated[key] = value.strip()
            if not _STRUCTURE.fullmatch(key) and stated[key]:
                fields[name.lstrip(".")] = " ".join(value.split())
    if not curves:
        raise NoCurveError(f"{source} holds no curve: it has no XYDATA, XYPOINTS, PEAK TABLE or DATA TABLE.")
    return curves


def _records(text: str) -> Iterator[tuple[str, str]]:
    for record in re.split(r"(?m)^[ \t]*##", re.sub(r"\$\$.*|\x1a", "", text))[1:]:
        name, _, value = record.partition("=")
        yield name.strip(), value


def _table(record: str, stated: dict[str, str], fields: dict[str, str], *, is_list: bool) -> list[Curve]:
    form, _, data = record.partition("\n")
    symbols = re.findall(r"[A-Z]\d?", form.upper().split(",")[0])
    if "SYMBOL" in stated:
        if symbols[-1] == "I":  # The imaginary half of a complex spectrum.
            return []
        stated = _page(stated, symbols[0], symbols[1])

    def number(key: str, default: float | None = None) -> float:
        given = stated.get(key) or default
        if given is None:
            raise KeyError(key)
        return float(re.sub(r"(?<=[-+]) +", "", str(given)).split()[0].replace(",", "."))

    if "++" in form:
        y = _ordinates(data)
        x = np.linspace(number("FIRSTX"), number("LASTX"), len(y))
    else:
        width = len(symbols) // 2 if ".." in form else len(symbols)
        numbers = re.findall(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\?", data)
        table = np.array([np.nan if n == "?" else float(n) for n in numbers]).reshape(-1, width)
        x, y = table[:, 0] * number("XFACTOR", 1), table[:, 1]
    if len(y) != number("NPOINTS", len(y)):
        raise ValueError(f"it has {len(y):,} points where NPOINTS says {stated['NPOINTS']}")
    name = stated.get("PAGE") or stated.get("TITLE", "")
    x_label, y_label, kind = _label(stated, "X"), _label(stated, "Y"), stated.get("DATATYPE", "").upper()
    technique: Technique = next(
        (own for word, own in _TECHNIQUES.items() if word in kind and x_label.unit != "s"), "unknown"
    )
    y_label = listed(y_label) if is_list or "PEAKS" in form.upper() else y_label
    curve = Curve(x, y * number("YFACTOR", 1), x_label, y_label, name, fields, technique=technique)
    if (
        technique == "nmr"
        and x_label.unit == "Hz"
        and (megahertz := number("$SF", 0) or number(".OBSERVEFREQUENCY", 0))
    ):
        at, shift = _reference(stated, len(x)) or (0, number("$OFFSET", x[0] / megahertz))
        curve = replace(curve, to_ppm=(1 / megahertz, shift - x[at] / megahertz))
    return [curve]


def _reference(stated: dict[str, str], count: int) -> tuple[int, float] | None:
    """A point's position and its chemical shift, from (kind, compound, number of the point, shift)."""
    parts = stated.get(".SHIFTREFERENCE", "").strip("() ").split(",")
    try:
        number, shift = round(float(parts[-2])), float(parts[-1])
    except (ValueError, IndexError):
        return None
    return (number - 1, shift) if 1 <= number <= count else None


def _page(stated: dict[str, str], x: str, y: str) -> dict[str, str]:
    """NTUPLES list each variable's properties in one record. Restates them as a simple file does."""

    def entry(key: str, symbol: str) -> str:
        at = [name.strip().upper() for name in stated["SYMBOL"].split(",")].index(symbol)
        return [*stated.get(key, "").split(","), *[""] * at][at].strip()

    restated = {"FIRSTX": entry("FIRST", x), "LASTX": entry("LAST", x)}
    for axis, symbol in (("X", x), ("Y", y)):
        restated |= {axis + key: entry(key, symbol) for key in ("FACTOR", "UNITS")}
    return {"NPOINTS": entry("VARDIM", x)} | stated | restated


def _label(stated: dict[str, str], axis: str) -> Label:
    """What JCAMP calls a unit is often the quantity, such as ABSORBANCE."""
    given, label = stated.get(f"{axis}UNITS", ""), parse_label(stated.get(f"{axis}LABEL", ""))
    unit = parse_label(f"{axis} ({given})").unit if given.upper() != "COUNTS" else ""
    return Label(
        label.name or ("" if unit or not usual_spelling(given) else given.lower()), unit or label.unit
    )


def _ordinates(data: str) -> Floats:
    """The y values of (X++(Y..Y)). Each line starts with an x, which FIRSTX and LASTX give more precisely."""
    values: list[float] = []
    check = False
    # Without other letters, E is an exponent and no squeezed 5.
    spaced = (
        re.sub(r"(?<=\.\d)(\d*)[eE](?=\d)", r"\1E+", data)
        if not re.search("[@A-DF-Za-df-s%]", data)
        else data
    )
    for line in spaced.split("\n"):
        tokens = _TOKEN.findall(line)[1:]
        row: list[float] = []
        difference: float | None = None
        for letter, digits, plain, stray in tokens:
            if plain or letter in _SQUEEZED:
                row.append(float("nan" if plain == "?" else plain or f"{_SQUEEZED[letter]}{digits}"))
                difference = None
            elif letter in _DIFFERENCES and (row or values):
                difference = float(f"{_DIFFERENCES[letter]}{digits}")
                row.append((row or values)[-1] + difference)
            elif letter in _REPEATS and row and len(values) + len(row) + int(f"1{digits}") < _MOST_POINTS:
                last, times = row[-1], int(f"{_REPEATS[letter]}{digits}")
                row += (last + step * (difference or 0) for step in range(1, times))
            else:
                raise ValueError(f"{letter + digits + stray!r} makes no sense in the line {line[:20]!r}")
        # A line that ends in a difference is followed by its last value once more, as a check.
        if check and row and tokens[0][0] not in _DIFFERENCES:
            repeated = row.pop(0)
            if row and abs(repeated - values[-1]) > 1:
                raise ValueError(f"the line {line[:20]!r} fails its check")
        values += row
        check = difference is not None if tokens else check
    return np.array(values, np.float64)
