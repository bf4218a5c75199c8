"""The EMSA/MAS format of EDS and EELS spectra: keywords, then y alone or pairs, any number to a line."""

from __future__ import annotations

import re

import numpy as np

from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.curve_file import (
    CurveFile,
    number_in,
    numbers_in,
    require_count,
)
from lamella_ingest.curves.labels import Label, parse_label

NAME = "EMSA"
_STRUCTURE = ("FORMAT", "VERSION", "NPOINTS", "NCOLUMNS", "DATATYPE", "XPERCHAN", "OFFSET", "CHOFFSET")


def is_mine(file: CurveFile) -> bool:
    return re.match(r"(?i)#FORMAT *: *EMSA", file.opening) is not None


def read(file: CurveFile) -> list[Curve]:
    return [_spectrum(text) for text in re.split(r"(?im)^(?=#FORMAT)", file.text.content.lstrip())[1:]]


def _spectrum(text: str) -> Curve:
    head, body = re.split(r"(?im)^#SPECTRUM.*", text, maxsplit=1)
    parts = (line.lstrip("#").partition(":") for line in head.split("\n"))
    # A keyword may carry its unit, as in BEAMKV   -kV.
    stated = {key.partition("-")[0].strip().upper(): value.strip() for key, _, value in parts}
    values = numbers_in(body.partition("#")[0].replace(",", " ").split())
    if stated.get("DATATYPE", "Y").upper() == "XY":
        x, y = values.reshape(-1, 2).T
    else:
        x, y = number_in(stated["OFFSET"]) + number_in(stated["XPERCHAN"]) * np.arange(len(values)), values
    require_count(len(y), number_in(stated["NPOINTS"]), "NPOINTS")
    x_unit = parse_label(stated.pop("XUNITS", "")).unit
    labels = Label(parse_label(stated.pop("XLABEL", "")).name, x_unit), parse_label(stated.pop("YUNITS", ""))
    fields = {key: value for key, value in stated.items() if key not in _STRUCTURE}
    return Curve(x, y, *labels, stated.get("TITLE", ""), fields)
