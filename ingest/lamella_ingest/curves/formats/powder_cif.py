"""Crystallographic information files. Each data block may hold a measured pattern."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import takewhile

import numpy as np

from lamella_ingest.curves.curve import Curve, NoCurveError
from lamella_ingest.curves.curve_file import CurveFile, DamageError, numbers_in
from lamella_ingest.curves.formats._powders import powder_scans

NAME = "powder CIF"
_PATTERN = re.compile(r"(?i)_pd_(meas|proc)[._](intensity_(total|net)|counts_total)")
_TIMES, _COUNTS = "_pd_meas_step_count_time", "_pd_meas_counts_total"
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
        scans = powder_scans(block.encode(), ".cif", fields)
        curves += [replace(_over_counting_times(scan, block), name=name) for scan in scans]
    return curves


def _over_counting_times(curve: Curve, block: str) -> Curve:
    """Where the times vary, and y is the bare counts of the same loop."""
    for loop in re.sub(r"#.*", "", block).lower().split("loop_")[1:]:
        words = loop.split()
        names = [word.replace(".", "_") for word in takewhile(lambda word: word[0] == "_", words)]
        if not {_TIMES, _COUNTS} <= set(names):
            continue
        cells = [word.partition("(")[0] for word in takewhile(lambda w: w[0] != "_", words[len(names) :])]
        times, counts = (cells[names.index(name) :: len(names)] for name in (_TIMES, _COUNTS))
        if len(set(times)) < 2:
            continue
        seconds, raw = numbers_in(times), numbers_in(counts)
        if len(seconds) != len(curve.y) or not (seconds > 0).all():
            raise DamageError("its counting times do not fit its points")
        for way in (1, -1):  # The library puts a falling scan in order.
            if np.array_equal(raw[::way], curve.y):
                return replace(curve, y=curve.y / seconds[::way])
    return curve
