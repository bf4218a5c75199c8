"""Thermo's OMNIC: a spectrum (.spa) or a group of them (.spg).

A directory lists the blocks, each with its kind, place and length. A spectrum has one of each kind below.
"""

from __future__ import annotations

import struct

import numpy as np

from lamella_ingest.curves.curve import Curve, Technique
from lamella_ingest.curves.curve_file import (
    CurveFile,
    DamageError,
    require_count,
    string_in,
)
from lamella_ingest.curves.labels import Label

NAME = "OMNIC"
_COUNT_AT, _DIRECTORY_AT, _ENTRY = 294, 304, struct.Struct("<BxII6x")
_HEADER, _VALUES, _TITLE = 2, 3, 107
_X = {
    **{1: Label("wavenumber", "cm-1"), 2: Label("", "point"), 3: Label("wavelength", "nm")},
    **{4: Label("wavelength", "μm"), 32: Label("Raman shift", "cm-1")},
}
_Y = {
    **{11: "reflectance", 12: "log(1/R)", 15: "single beam intensity", 16: "transmittance", 17: "absorbance"},
    **{20: "Kubelka-Munk", 21: "reflectance", 22: "interferogram", 31: "Raman intensity"},
}


def is_mine(file: CurveFile) -> bool:
    return file.head.startswith(b"Spectral Data File") and file.is_binary


def read(file: CurveFile) -> list[Curve]:
    data = memoryview(file.data)
    (count,) = struct.unpack_from("<H", data, _COUNT_AT)
    entries = list(_ENTRY.iter_unpack(data[_DIRECTORY_AT : _DIRECTORY_AT + _ENTRY.size * count]))
    headers, values, titles = (
        [data[at : at + size] for kind, at, size in entries if kind == wanted]
        for wanted in (_HEADER, _VALUES, _TITLE)
    )
    if sum(map(len, values)) > len(data):
        raise DamageError("its spectra overlap")
    return [_spectrum(*blocks) for blocks in zip(headers, values, titles or [data[30:]], strict=True)]


def _spectrum(header: memoryview, values: memoryview, title: memoryview) -> Curve:
    count, x_code, y_code, first, last = struct.unpack_from("<4xIB3xB3xff", header)
    require_count(len(values) // 4, count, "its header")
    name = string_in(bytes(title[:256]))
    technique: Technique = (
        "raman" if x_code == 32 or y_code == 31 else "infrared" if x_code == 1 else "unknown"
    )
    y, labels = (
        np.frombuffer(values, "<f4").astype(np.float64),
        (_X.get(x_code, Label()), Label(_Y.get(y_code, ""))),
    )
    return Curve(np.linspace(first, last, count), y, *labels, name, {"title": name}, technique=technique)
