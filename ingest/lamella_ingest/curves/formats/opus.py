"""Bruker's infrared and Raman files, through the library brukeropus."""

from __future__ import annotations

import numpy as np

from lamella_ingest.curves.curve import Curve, Technique
from lamella_ingest.curves.curve_file import (
    CurveFile,
)
from lamella_ingest.curves.labels import Label

NAME = "Bruker OPUS"
_RESULTS = ("a", "atr", "t", "ra", "km", "logr", "r", "pas", "e", "sm")
"""A file also holds the interferograms and the reference. The first of these that it has is its spectrum."""
_X = {"WN": Label("wavenumber", "cm-1"), "MI": Label("wavelength", "μm")}


def is_mine(file: CurveFile) -> bool:
    return file.head.startswith(b"\n\n\xfe\xfe")


def read(file: CurveFile) -> list[Curve]:
    from brukeropus import OPUSFile
    from brukeropus.file.utils import get_param_label

    opus = OPUSFile(str(file.path))
    key = next((key for key in _RESULTS if key in opus.all_data_keys), None)
    if key is None:
        return []
    fields = {get_param_label(key): str(value) for key, value in opus.params.items()}
    data = getattr(opus, key)
    x, rows = np.array(data.x, np.float64), np.atleast_2d(np.array(data.y, np.float64))
    labels = _X.get(data.params.dxu, Label()), Label(data.label.lower())
    technique: Technique = "raman" if key == "ra" else "infrared"
    return [Curve(x, y, *labels, fields=fields, technique=technique) for y in rows]
