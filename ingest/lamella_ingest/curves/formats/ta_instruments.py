"""TA Instruments' text for DSC, TGA and their kin: a list of signals, then a column for each."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from lamella_ingest.curves.channels import is_chosen
from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.curve_file import (
    CurveFile,
    DamageError,
    numbers_in,
)
from lamella_ingest.curves.labels import parse_label
from lamella_ingest.curves.pairing import read_channels
from lamella_ingest.curves.points import grid_of
from lamella_ingest.curves.text.settings import settings_in

NAME = "TA Instruments' text"
_MEASURED = ("Heat Flow", "Weight", "Dimension Change")
_ISOTHERMAL = 5
"""In K."""


def is_mine(file: CurveFile) -> bool:
    return "\nSig1" in file.opening and re.search(r"(?m)^Nsig\s+\d", file.opening) is not None


def read(file: CurveFile) -> list[Curve]:
    # The oldest programs write the signs of degree and micro as DOS did.
    head, start, body = file.text.content.replace("øC", "°C").replace("(æ", "(µ").partition("StartOfData")
    if not start:
        raise DamageError("its points are not text")
    fields = settings_in(line for line in head.split("\n") if not re.match(r"Sig\d", line))
    names = [name.strip() for name in re.findall(r"(?m)^Sig\d+[ \t]+(.*)", head)]
    rows = [line.split() for line in body.split("\n") if line.strip()]
    if any(len(row) != len(names) for row in rows):
        raise DamageError(f"a line does not have its {len(names)} signals")
    table = numbers_in([cell for row in rows for cell in row]).reshape(-1, len(names))
    quantities = [parse_label(name).name for name in names]
    if quantities[0] == "Time":
        table = table[table[:, 0] >= 0]  # A negative time marks an event, such as the end of a segment.
    measured = [name for name, quantity in zip(names, quantities, strict=True) if quantity in _MEASURED]
    grid, options = grid_of(str(file), names, table), file.options
    if quantities[:2] == ["Time", "Temperature"] and len(measured) == 1 and not is_chosen(grid, options):
        x = names[int(np.ptp(table[:, 1]) > _ISOTHERMAL)]
        options = replace(options, x=x, y=measured[0], remembered=False)
        file.note(f"x is {x!r}, and y is {measured[0]!r}. To choose other signals, give --x and --y.")
    return [replace(curve, fields=fields) for curve in read_channels(grid, options)]
