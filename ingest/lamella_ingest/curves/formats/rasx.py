"""Rigaku's zip archive of profiles and XML."""

from __future__ import annotations

import re

from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.curve_file import (
    CurveFile,
)
from lamella_ingest.curves.formats._powders import member, powder_scans, unattenuated

NAME = "Rigaku RASX"
_TAGS = {"sample id": "SampleName", "anode": "TargetName", "wavelength (Å)": "WavelengthKalpha1"}


def is_mine(file: CurveFile) -> bool:
    return file.suffix == ".rasx"


def read(file: CurveFile) -> list[Curve]:
    conditions = member(file.data, "urementConditions")  # The maker spells it in two ways.
    stated = {name: re.search(f"<{tag}>([^<]+)", conditions) for name, tag in _TAGS.items()}
    scans = powder_scans(file.data, ".rasx", {name: match[1] for name, match in stated.items() if match})
    return [unattenuated(scan, member(file.data, f"/Profile{at}.txt")) for at, scan in enumerate(scans)]
