"""Crystallographic information files. Each data block may hold a measured pattern."""

from __future__ import annotations

import re
from dataclasses import replace

from lamella_ingest.curves.curve import Curve, NoCurveError
from lamella_ingest.curves.curve_file import (
    CurveFile,
)
from lamella_ingest.curves.formats._powders import powder_scans

NAME = "powder CIF"
_PATTERN = re.compile(r"(?i)_pd_(meas|proc)[._](intensity_(total|net)|counts_total)")
_WAVELENGTH = re.compile(r"(?i)_diffrn_radiation[._]wavelength[ \t]+([\d.]+)")


def is_mine(file: CurveFile) -> bool:
    if file.suffix in (".cif", ".pdcif"):
        return not file.is_binary
    return "data_" in file.opening and bool(re.search(r"(?m)^data_\S+\s+(_\w|loop_)", file.opening))


def read(file: CurveFile) -> list[Curve]:
    blocks = [block for block in re.split(r"(?m)^(?=data_)", file.text.content) if _PATTERN.search(block)]
    if not blocks:
        raise NoCurveError(f"{file} is a CIF without a measured pattern. Compute one from the structure.")
    curves = []
    for block in blocks:
        fields = {"wavelength (Å)": stated[1]} if (stated := _WAVELENGTH.search(block)) else {}
        name = block.split(maxsplit=1)[0].removeprefix("data_")
        curves += [replace(curve, name=name) for curve in powder_scans(block.encode(), ".cif", fields)]
    return curves
