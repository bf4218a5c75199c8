"""Thermo's VISION, for ultraviolet and visible spectra: a value a line, and y alone below #DATA."""

from __future__ import annotations

import numpy as np

from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.curve_file import (
    CurveFile,
    number_in,
    numbers_in,
    require_count,
)
from lamella_ingest.curves.labels import Label, parse_label

NAME = "Thermo DSP"
_Y = {"A": "absorbance", "%T": "transmittance", "%R": "reflectance"}


def is_mine(file: CurveFile) -> bool:
    return file.opening.startswith("sinacsa")


def read(file: CurveFile) -> list[Curve]:
    head, body = file.text.content.lstrip().split("#DATA")
    title, unit, first, last, _, count, quantity = (line.strip() for line in head.split("\n")[3:10])
    y = numbers_in(body.split())
    require_count(len(y), number_in(count), "its header")
    x, labels = (
        np.linspace(number_in(first), number_in(last), len(y)),
        (parse_label(unit), Label(_Y.get(quantity, ""))),
    )
    return [Curve(x, y, *labels, fields={"title": title})]
