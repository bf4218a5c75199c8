"""Bruker's zip archive of XML."""

from __future__ import annotations

import re

from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.curve_file import (
    CurveFile,
)
from lamella_ingest.curves.formats._powders import member, powder_scans

NAME = "Bruker BRML"


def is_mine(file: CurveFile) -> bool:
    return file.suffix == ".brml"


def read(file: CurveFile) -> list[Curve]:
    stated = re.search(r'<WaveLengthAlpha1 [^<>]*Value="([\d.]+)"', member(file.data, "RawData"))
    return powder_scans(file.data, ".brml", {"wavelength (Å)": stated[1]} if stated else {})
