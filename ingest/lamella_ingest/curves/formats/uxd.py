"""Bruker's and Siemens's text, with settings such as _STEPSIZE=0.02."""

from __future__ import annotations

import re

from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.curve_file import (
    CurveFile,
)
from lamella_ingest.curves.formats._powders import powder_scans
from lamella_ingest.curves.text.settings import settings_in

NAME = "Bruker UXD"


def is_mine(file: CurveFile) -> bool:
    return file.opening.startswith((";", "_")) and bool(
        re.search(r"(?m)^_(2THETA)?(COUNTS|CPS)\b", file.opening)
    )


def read(file: CurveFile) -> list[Curve]:
    text = file.text.content
    return powder_scans(text.encode(), ".uxd", settings_in(re.findall(r"(?m)^_.*", text)))
