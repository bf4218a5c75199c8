"""Rigaku's text, with settings such as *HW_XG_TARGET_NAME "Cu"."""

from __future__ import annotations

import re

from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.curve_file import CurveFile, DamageError
from lamella_ingest.curves.formats._powders import powder_scans, unattenuated

NAME = "Rigaku RAS"
_KEYS = {
    "sample id": "FILE_SAMPLE",
    "anode": "HW_XG_TARGET_NAME",
    "wavelength (Å)": "HW_XG_WAVE_LENGTH_ALPHA1",
}


def is_mine(file: CurveFile) -> bool:
    return file.opening.startswith("*RAS_DATA_START")


def read(file: CurveFile) -> list[Curve]:
    text = file.text.content
    stated = {name: re.search(rf'\*{key} "([^"\n]+)"', text) for name, key in _KEYS.items()}
    scans = powder_scans(text.encode(), ".ras", {name: match[1] for name, match in stated.items() if match})
    profiles = re.findall(r"\*RAS_INT_START([^*]*)", text)
    if len(profiles) != len(scans):
        raise DamageError("not all of its scans can be read")
    return list(map(unattenuated, scans, profiles))
