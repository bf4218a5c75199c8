"""Bruker's and Siemens's text, with settings such as _STEPSIZE=0.02."""

from __future__ import annotations

import re
from dataclasses import replace

from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.curve_file import CurveFile, DamageError
from lamella_ingest.curves.formats._powders import powder_scans
from lamella_ingest.curves.text.settings import settings_in

NAME = "Bruker UXD"


def is_mine(file: CurveFile) -> bool:
    return file.opening.startswith((";", "_")) and bool(
        re.search(r"(?m)^_(2THETA)?(COUNTS|CPS)\b", file.opening)
    )


def read(file: CurveFile) -> list[Curve]:
    text = file.text.content
    scans = powder_scans(text.encode(), ".uxd", settings_in(re.findall(r"(?m)^_.*", text)))
    times, time = [], 1.0
    for stated, kind in re.findall(r"(?m)^_(?:STEPTIME *= *(\d+\.?\d*)|(?:2THETA)?(COUNTS|CPS)\b)", text):
        time = float(stated or 0) or time
        times += [time if kind == "COUNTS" else 1.0] * bool(kind)
    if len(set(times)) < 2:
        return scans
    if len(times) != len(scans):
        raise DamageError("not all of its ranges can be read")
    return [replace(scan, y=scan.y / time) for scan, time in zip(scans, times, strict=True)]
