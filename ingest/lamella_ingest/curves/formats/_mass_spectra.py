"""What the libraries of mass spectra share: entries of settings and peaks."""

from __future__ import annotations

from collections.abc import Iterable

from lamella_ingest.curves.curve import Curve, Floats
from lamella_ingest.curves.curve_file import CurveFile
from lamella_ingest.curves.labels import Label
from lamella_ingest.curves.peak_lists import listed
from lamella_ingest.tables.wording import count


def mass_spectra(file: CurveFile, entries: Iterable[tuple[dict[str, str], Floats]]) -> list[Curve]:
    """Each entry's numbers are a mass, its height, the next mass, and so on."""
    curves, short = [], 0
    for fields, numbers in entries:
        masses, heights = numbers.reshape(-1, 2).T
        name = next((value for key, value in fields.items() if key.lower() in ("title", "name")), "")
        if len(set(masses)) < 2:
            short += 1
        else:
            curves.append(Curve(masses, heights, Label("", "m/z"), listed(Label()), name, fields))
    if short:
        file.note(f"left out, with fewer than two peaks: {count(short, 'record')}.")
    return curves
