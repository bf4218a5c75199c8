"""Galactic's SPC: a header, perhaps a shared x, and then each spectrum under a header of its own."""

from __future__ import annotations

import struct

import numpy as np

from lamella_ingest.curves.curve import Curve, Floats
from lamella_ingest.curves.curve_file import (
    CurveFile,
    DamageError,
    string_in,
)
from lamella_ingest.curves.labels import Label

NAME = "SPC"
_NEW, _NEW_BIG_ENDIAN, _OLD = b"KLM"
_SHORT_Y, _SEVERAL, _OWN_X, _LISTED_X = 1, 4, 64, 128
_FLOATS = -128
"""In place of the exponent by which whole numbers are scaled."""
_X = {
    **{1: ("wavenumber", "cm-1"), 2: ("wavelength", "μm"), 3: ("wavelength", "nm"), 4: ("time", "s")},
    **{5: ("time", "min"), 6: ("frequency", "Hz"), 7: ("frequency", "kHz"), 8: ("frequency", "MHz")},
    **{9: ("", "m/z"), 10: ("", "ppm"), 13: ("Raman shift", "cm-1"), 14: ("energy", "eV"), 16: ("", "pixel")},
    **{17: ("", "channel"), 18: ("angle", "°"), 20: ("temperature", "°C"), 21: ("temperature", "K")},
    **{22: ("", "point"), 23: ("time", "ms"), 30: ("time", "h")},
}
_Y = {
    2: "absorbance",
    3: "Kubelka-Munk",
    4: "counts",
    10: "log(1/R)",
    128: "transmittance",
    129: "reflectance",
}


def is_mine(file: CurveFile) -> bool:
    """Other makers use the suffix too."""
    return file.suffix == ".spc" and file.head[1:2] in (b"K", b"L", b"M") and b"\0" in file.head


class _Reader:
    """Takes one part after the other, and never more than the file has."""

    def __init__(self, data: bytes) -> None:
        self._data, self.at = data, 0
        self.flags, self.version = data[:2]
        self._order = ">" if self.version == _NEW_BIG_ENDIAN else "<"

    def fields(self, layout: str) -> tuple[int, ...]:
        start, self.at = self.at, self.at + struct.calcsize(f"<{layout}")
        return struct.unpack_from(self._order + layout, self._data, start)

    def array(self, kind: str, count: int) -> Floats:
        values = np.frombuffer(self._data, self._order + kind, count, self.at)
        self.at += values.nbytes
        return values.astype(np.float64)

    def y(self, count: int, exponent: int) -> Floats:
        if exponent == _FLOATS:
            return self.array("f4", count)
        if self.flags & _SHORT_Y:
            return self.array("i2", count) * 2.0 ** (exponent - 16)
        if self.version != _OLD:
            return self.array("i4", count) * 2.0 ** (exponent - 32)
        high, low = self.array("i2", 2 * count).reshape(-1, 2).T  # The old format swaps the two halves.
        return (high * 65536 + low % 65536) * 2.0 ** (exponent - 32)


def read(file: CurveFile) -> list[Curve]:
    reader, fields = _Reader(file.data), {}
    if reader.version == _OLD:
        exponent, count, first, last, x_code, y_code = reader.fields("2xhfffBB206x")
        size = 32 + int(count) * (2 if reader.flags & _SHORT_Y else 4)
        spectra = (len(file.data) - reader.at) // size
    else:
        exponent, count, first, last, spectra, x_code, y_code, log_at = reader.fields("3xbIddIBB218xI260x")
        fields = _log(file.data, reader.version, log_at)
    spectra = spectra if reader.flags & _SEVERAL else 1
    has_own_x = bool(reader.flags & _OWN_X)
    # With an x for each spectrum, the count is the place of a directory instead.
    if not 0 <= count <= len(file.data) or not 0 <= spectra * 32 <= len(file.data):
        raise DamageError("it states more points than it has")
    x = np.zeros(0) if has_own_x else _shared_x(reader, int(count), first, last)
    labels, curves = (Label(*_X.get(x_code, ())), Label(_Y.get(y_code, ""))), []
    for number in range(spectra):
        if has_own_x and count:
            reader.at = _after(reader, count + 12 * number)
        own_exponent, z, own_count = reader.fields("xb2xf8xI12x")
        x = reader.array("f4", own_count) if has_own_x else x
        y = reader.y(len(x), own_exponent if reader.flags & _SEVERAL and exponent != _FLOATS else exponent)
        curves.append(Curve(x, y, *labels, fields=fields | {"z": f"{z:g}"} if spectra > 1 else fields))
    return curves


def _shared_x(reader: _Reader, count: int, first: float, last: float) -> Floats:
    return reader.array("f4", count) if reader.flags & _LISTED_X else np.linspace(first, last, count)


def _after(reader: _Reader, entry_at: int) -> int:
    """The place that a directory's entry gives. It may skip bytes, but not go back over those read."""
    earliest, reader.at = reader.at, entry_at
    (place,) = reader.fields("I")
    if place < earliest:
        raise DamageError("its spectra overlap")
    return place


def _log(data: bytes, version: int, at: int) -> dict[str, str]:
    """Settings as KEY=value."""
    if not 0 < at <= len(data) - 12:
        return {}
    (offset,) = struct.unpack_from(">8xI" if version == _NEW_BIG_ENDIAN else "<8xI", data, at)
    parts = (line.partition("=") for line in string_in(data[at + offset :]).splitlines())
    return {key.strip(): value.strip() for key, is_setting, value in parts if is_setting}
