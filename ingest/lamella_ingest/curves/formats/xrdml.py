"""PANalytical's XML."""

from __future__ import annotations

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np

from lamella_ingest.curves.curve import Curve, Floats
from lamella_ingest.curves.curve_file import (
    CurveFile,
    DamageError,
    numbers_in,
)
from lamella_ingest.curves.labels import Label
from lamella_ingest.curves.symbols import usual_spelling

NAME = "XRDML"
_TAGS = {"sample id": "sample/{*}id", "wavelength (Å)": "kAlpha1", "anode": "anodeMaterial"}


def is_mine(file: CurveFile) -> bool:
    return file.suffix == ".xrdml" or "<xrdMeasurement" in file.opening[:1000]


def read(file: CurveFile) -> list[Curve]:
    root = ElementTree.fromstring(file.data)
    is_beta = root.find(".//{*}usedWavelength[@intended='K-Beta']") is not None
    tags = _TAGS | ({"wavelength (Å)": "kBeta"} if is_beta else {})
    fields = {name: text for name, tag in tags.items() if (text := root.findtext(f".//{{*}}{tag}"))}
    return [replace(_scan(points), fields=fields) for points in root.iterfind(".//{*}dataPoints")]


def _scan(points: ElementTree.Element) -> Curve:
    y, y_label = _numbers(points, "intensities"), Label("counts")
    if not len(y):
        # Unlike intensities, counts are stored as detected, behind the attenuator.
        factors = _numbers(points, "beamAttenuationFactors")
        y = _numbers(points, "counts") * (factors if len(factors) else 1)
    times = _numbers(points, "countingTimes")
    if len(times) and np.ptp(times):  # With preset counts, the pattern is in the time that each took.
        y, y_label = y / np.where(times > 0, times, np.nan), Label("intensity", "cps")
    for axis in sorted(points.iterfind("{*}positions"), key=lambda axis: axis.get("axis") != "2Theta"):
        ends, x = _numbers(axis, "startPosition", "endPosition"), _numbers(axis, "listPositions")
        if len(x) or (len(ends) == 2 and ends[0] != ends[1]):
            x = x if len(x) else np.linspace(ends[0], ends[1], len(y))
            return Curve(x, y, Label(axis.get("axis", ""), usual_spelling(axis.get("unit", ""))), y_label)
    raise DamageError("no axis moves in one of its scans")


def _numbers(parent: ElementTree.Element, *tags: str) -> Floats:
    return numbers_in([word for tag in tags for word in parent.findtext(f"{{*}}{tag}", "").split()])
