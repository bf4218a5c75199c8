"""EZChrom's chromatograms: a column of settings for each detector, then their values in turn."""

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
from lamella_ingest.curves.labels import Label
from lamella_ingest.curves.symbols import usual_spelling
from lamella_ingest.errors import IngestError

NAME = "EZChrom's text"


def is_mine(file: CurveFile) -> bool:
    return file.opening.startswith("Version:") and "\nTotal Data Points:" in file.opening


def read(file: CurveFile) -> list[Curve]:
    lines = [line for line in file.text.content.split("\n") if line.strip()]
    parts = (line.partition(":") for line in lines if ":" in line)
    stated = {key: re.split(r"\t" if "\t" in cells else ",", cells.strip(" \t,")) for key, _, cells in parts}
    values = numbers_in([line for line in lines if ":" not in line])
    counts = [int(cell) for cell in stated["Total Data Points"] if cell.strip().isdecimal()]
    require_count(len(values), sum(counts), "Total Data Points")
    curves = []
    for at, y in enumerate(np.split(values, np.cumsum(counts)[:-1])):
        rate, x_factor, y_factor = (
            number_in(stated[key][at]) for key in ("Sampling Rate", "X Axis Multiplier", "Y Axis Multiplier")
        )
        x_unit, y_unit = (usual_spelling(stated[f"{axis} Axis Title"][at]) for axis in "XY")
        x = np.arange(len(y)) / rate * x_factor
        curves.append(Curve(x, y * y_factor, Label("time", x_unit), Label("", y_unit)))
    return _chosen(curves, file)


def _chosen(curves: list[Curve], file: CurveFile) -> list[Curve]:
    """Detectors with different units cannot be in one collection. --y is one's number or unit."""
    if chosen := [c for at, c in enumerate(curves, 1) if file.options.y in (str(at), c.y_label.unit)]:
        return chosen
    if len({curve.y_label.unit for curve in curves}) > 1:
        units = ", ".join(f"{curve.y_label.unit} (--y {at})" for at, curve in enumerate(curves, 1))
        raise IngestError(f"{file} has detectors with different units. Choose one: {units}.")
    return curves
