"""NIST's text libraries: each spectrum has a name, a count of peaks, and the peaks."""

from __future__ import annotations

import re

from lamella_ingest.curves.curve import Curve, Floats
from lamella_ingest.curves.curve_file import (
    CurveFile,
    number_in,
    numbers_in,
    require_count,
)
from lamella_ingest.curves.formats._mass_spectra import mass_spectra
from lamella_ingest.curves.text.settings import settings_in

NAME = "MSP"
_COUNT = re.compile(r"(?im)^num ?peaks *:")


def is_mine(file: CurveFile) -> bool:
    return file.opening[:5].lower() == "name:" and _COUNT.search(file.opening) is not None


def read(file: CurveFile) -> list[Curve]:
    return mass_spectra(file, map(_entry, re.split(r"(?im)^(?=name:)", file.text.content)[1:]))


def _entry(text: str) -> tuple[dict[str, str], Floats]:
    head, body = _COUNT.split(text)
    stated, *words = re.findall(r"[^\s,;:()\[\]{}]+", re.sub(r'"[^"\n]*"', "", body))
    require_count(len(words) // 2, number_in(stated), "Num Peaks")
    return settings_in(head.split("\n")), numbers_in(words)
