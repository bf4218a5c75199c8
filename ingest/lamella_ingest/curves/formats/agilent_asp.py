"""Agilent's portable infrared spectrometers: the count, the ends of x, three more numbers, then y."""

from __future__ import annotations

import re

import numpy as np

from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.curve_file import (
    CurveFile,
    numbers_in,
    require_count,
)
from lamella_ingest.curves.labels import Label

NAME = "Agilent ASP"
_HEADER_NUMBERS = 6


def is_mine(file: CurveFile) -> bool:
    if (first := re.match(r"(\d{2,7}) *\n", file.opening)) is None:
        return False
    lines = file.text.content.strip().count("\n") + 1
    return file.suffix == ".asp" or lines == len(file.text.content.split()) == int(first[1]) + _HEADER_NUMBERS


def read(file: CurveFile) -> list[Curve]:
    numbers = numbers_in(file.text.content.split())
    y = numbers[_HEADER_NUMBERS:]
    require_count(len(y), numbers[0], "its first line")
    return [
        Curve(
            np.linspace(numbers[1], numbers[2], len(y)), y, Label("wavenumber", "cm-1"), technique="infrared"
        )
    ]
