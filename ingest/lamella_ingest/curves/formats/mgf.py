"""Mascot generic format: mass spectra between BEGIN IONS and END IONS."""

from __future__ import annotations

from lamella_ingest.curves.curve import Curve, Floats
from lamella_ingest.curves.curve_file import (
    CurveFile,
    DamageError,
    numbers_in,
)
from lamella_ingest.curves.formats._mass_spectra import mass_spectra

NAME = "MGF"


def is_mine(file: CurveFile) -> bool:
    return "\nBEGIN IONS" in f"\n{file.opening}"


def read(file: CurveFile) -> list[Curve]:
    return mass_spectra(file, map(_entry, file.text.content.split("BEGIN IONS")[1:]))


def _entry(text: str) -> tuple[dict[str, str], Floats]:
    body, end, _ = text.partition("END IONS")
    if not end:
        raise DamageError("a spectrum has no END IONS")
    lines = [line.strip() for line in body.split("\n") if line.strip() and line[0] not in "#;!/"]
    fields = {key: value for key, is_setting, value in (line.partition("=") for line in lines) if is_setting}
    peaks = [line.split()[:2] for line in lines if "=" not in line]  # A charge may follow.
    if any(len(peak) < 2 for peak in peaks):
        raise DamageError("a peak has no height")
    return fields, numbers_in([word for peak in peaks for word in peak])
