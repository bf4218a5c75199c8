"""Renishaw's Raman spectra, series and maps, through the library renishawWiRE."""

from __future__ import annotations

import struct

import numpy as np

from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.curve_file import (
    CurveFile,
    DamageError,
)
from lamella_ingest.curves.labels import Label
from lamella_ingest.curves.symbols import usual_spelling

NAME = "Renishaw WDF"
_ORIGINS = {"Spatial_X": "stage x", "Spatial_Y": "stage y", "Spatial_Z": "stage z", "Time": "time (s)"}


def is_mine(file: CurveFile) -> bool:
    return file.head.startswith(b"WDF1")


def read(file: CurveFile) -> list[Curve]:
    from renishawWiRE import WDFReader

    _check_blocks(file)
    wdf = WDFReader(file.path)
    wdf.close()
    labels = Label("", usual_spelling(str(wdf.xlist_unit))), Label("intensity")
    common = {"title": wdf.title, "laser (nm)": f"{wdf.laser_length:.2f}"}
    x, rows = np.array(wdf.xdata, np.float64), np.array(wdf.spectra, np.float64).reshape(wdf.count, -1)
    origins = {
        _ORIGINS[kind.name]: values
        for _, kind, _, _, values in getattr(wdf, "origin_list_header", ())
        if kind.name in _ORIGINS and len(rows) > 1
    }
    return [
        Curve(x, y, *labels, fields=common | {name: str(values[at]) for name, values in origins.items()})
        for at, y in enumerate(rows)
    ]


def _check_blocks(file: CurveFile) -> None:
    """The library never returns from a block of length 0, as a file that was cut off by a crash has."""
    with file.path.open("rb") as opened:
        while len(header := opened.read(16)) == 16:
            (size,) = struct.unpack("<8xQ", header)
            if not 16 <= size < 1 << 48:
                raise DamageError("a block has no length")
            opened.seek(size - 16, 1)
