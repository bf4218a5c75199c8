"""Bruker's and Siemens's binary scans, versions 3 and 4."""

from __future__ import annotations

import struct
from dataclasses import replace

from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.curve_file import (
    CurveFile,
    string_in,
)
from lamella_ingest.curves.formats._powders import powder_scans

NAME = "Bruker RAW"
_FIRST_RECORD, _SOURCE_RECORD, _SCAN_RECORDS = 61, 30, (0, 160)


def is_mine(file: CurveFile) -> bool:
    return file.is_binary and file.head.startswith((b"RAW1.01", b"RAW4.00", b"RAW2", b"RAW "))


def read(file: CurveFile) -> list[Curve]:
    curves = powder_scans(file.data, ".raw", {})
    fields = _version_3(file.data) if file.data.startswith(b"RAW1.01") else _version_4(file.data)
    return [replace(curve, fields=fields) for curve in curves]


def _version_3(data: bytes) -> dict[str, str]:
    (alpha_1,) = struct.unpack_from("<d", data, 624)
    return {
        "sample id": string_in(data[326:386]),
        "anode": string_in(data[608:612]),
        "wavelength (Å)": f"{alpha_1:.7g}",
    }


def _version_4(data: bytes) -> dict[str, str]:
    """Records come before the scans, each with its kind and length. The library has checked them."""
    at = _FIRST_RECORD
    while (record := struct.unpack_from("<II", data, at))[0] not in _SCAN_RECORDS:
        if record[0] == _SOURCE_RECORD and record[1] >= 120:
            (alpha_1,) = struct.unpack_from("<d", data, at + 80)
            return {"anode": string_in(data[at + 116 : at + 120]), "wavelength (Å)": f"{alpha_1:.7g}"}
        at += max(record[1], 8)
    return {}
