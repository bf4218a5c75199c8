"""The powder files of GSAS: a title, then banks of counts in fixed columns."""

from __future__ import annotations

import re

from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.curve_file import (
    CurveFile,
)
from lamella_ingest.curves.formats._powders import powder_scans
from lamella_ingest.curves.text.settings import settings_in

NAME = "GSAS"


def is_mine(file: CurveFile) -> bool:
    return "BANK" in file.opening and bool(re.search(r"(?m)^BANK +\d+ +\d+ +\d+ +[A-Z_]{3}", file.opening))


def read(file: CurveFile) -> list[Curve]:
    return powder_scans(
        file.text.content.encode(), ".gsas", settings_in(file.opening.partition("BANK")[0].split("\n"))
    )
