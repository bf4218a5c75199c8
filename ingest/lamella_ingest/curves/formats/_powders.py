"""What the formats of powder diffractometers share. The library geddes reads their scans."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.curve_file import DamageError, numbers_in
from lamella_ingest.curves.labels import Label

_MOST_SCANS = 1000
"""The library parses the whole file for each."""
_MOST_UNPACKED = 1 << 30


def powder_scans(data: bytes, suffix: str, fields: Mapping[str, str]) -> list[Curve]:
    import geddes

    curves: list[Curve] = []
    while len(curves) <= _MOST_SCANS:
        try:
            scan = geddes.read_bytes(data, f"scan{suffix}", index=len(curves))
        except (ValueError, OSError) as error:
            if curves and any(end in str(error) for end in ("out of range", "index must be 0")):
                return curves
            raise DamageError(str(error).removeprefix("Parse error: ")) from None
        x, y = (np.array(values, np.float64) for values in (scan.x, scan.y))
        curves.append(Curve(x, y, Label("2θ", "°"), Label("intensity"), fields=fields))
    raise DamageError(f"it has more than {_MOST_SCANS:,} scans")


def unattenuated(curve: Curve, profile: str) -> Curve:
    """Rigaku's third column is the factor of an attenuator, which moves in for the strongest peaks."""
    rows = [cells for line in profile.lstrip("\ufeff").split("\n") if len(cells := line.split()) == 3]
    if len({cells[2] for cells in rows}) < 2:
        return curve
    x, _, factors = numbers_in([cell for cells in rows for cell in cells]).reshape(-1, 3).T
    if len(x) != len(curve.x) or not (factors > 0).all():
        raise DamageError("its attenuator's factors do not fit its points")
    factors = factors[np.argsort(x)][np.argsort(np.argsort(curve.x))]
    # Counts that were corrected before they were saved go on smoothly where the factor changes.
    moves = np.diff(factors) != 0
    as_saved, corrected = (
        np.abs(np.diff(np.log1p(np.abs(y))))[moves].sum() for y in (curve.y, curve.y * factors)
    )
    return replace(curve, y=curve.y * factors) if corrected < as_saved else curve


def member(data: bytes, part_of_name: str) -> str:
    """The text of the first such file in a zip archive, or none."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > _MOST_UNPACKED:
            raise DamageError("it unpacks to more than 1 GB")
        name = next((name for name in archive.namelist() if part_of_name in name), None)
        return archive.read(name).decode("utf-8", "replace") if name else ""
