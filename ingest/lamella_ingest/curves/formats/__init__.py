"""Formats that identify themselves, one module each. A file that none of them claims is a text export."""

from __future__ import annotations

from typing import Protocol

from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.curve_file import CurveFile, DamageError
from lamella_ingest.curves.formats import (
    agilent_asp,
    brml,
    bruker_raw,
    emsa,
    ezchrom,
    gsas,
    jcamp,
    mgf,
    msp,
    omnic,
    opus,
    orange,
    powder_cif,
    ras,
    rasx,
    spc,
    ta_instruments,
    uxd,
    vamas,
    vision_dsp,
    wdf,
    xrdml,
)
from lamella_ingest.errors import IngestError
from lamella_ingest.tables.grid import Grid


class Format(Protocol):
    NAME: str

    def is_mine(self, file: CurveFile) -> bool:
        """By a signature in `file.head` or `file.opening`, and by the suffix only where there is none."""

    def read(self, file: CurveFile) -> list[Curve] | Grid:
        """Every curve, on the file's own axes, or a table of them. Raises `DamageError`."""


FORMATS: tuple[Format, ...] = (
    *(opus, wdf, omnic, spc, bruker_raw, brml, rasx),
    *(jcamp, xrdml, emsa, vamas, ras, uxd, gsas, powder_cif, mgf, msp),
    *(ta_instruments, ezchrom, vision_dsp, agilent_asp, orange),
)


def format_of(file: CurveFile) -> Format | None:
    return next((each for each in FORMATS if each.is_mine(file)), None)


def read_as(known: Format, file: CurveFile) -> list[Curve] | Grid:
    try:
        if found := known.read(file):
            return found
        reason = "it holds no curve"
    except (IngestError, OSError):
        raise
    except DamageError as error:
        reason = str(error)
    except Exception:  # Libraries raise anything on a damaged file, and their words help nobody.
        reason = "it ends early, or its parts do not fit together"
    raise IngestError(
        f"{file} cannot be read as {known.NAME}: {reason}. Export it again, as text or JCAMP-DX if you can."
    )
