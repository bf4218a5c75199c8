"""A synthetic infrared spectrum and a row of process settings for each of the demo's membranes."""

from pathlib import Path

import numpy as np

from lamella.arrays import Floats
from lamella.demo.alumina import SPECIMENS, Membrane, choose_membrane, specimen_name

# Position and width in 1/cm, and height. The pore walls hold the electrolyte's anions until they are etched.
_OXIDE_BANDS = [(620, 90, 0.8), (910, 70, 1.0), (1640, 35, 0.12)]
_ANION_BANDS = {
    "sulfuric": [(1135, 35, 0.6), (1220, 25, 0.2)],
    "oxalic": [(1475, 25, 0.5), (1570, 30, 0.55), (2340, 10, 0.25)],
    "phosphoric": [(1080, 45, 0.5), (1310, 20, 0.1)],
}
_ANIONS_LEFT = {"none": 1.0, "light": 0.65, "heavy": 0.35}
_VOLTS = {"sulfuric": 27, "oxalic": 40, "phosphoric": 62}


def write_specimens(folder: Path) -> None:
    """Write `spectra`, `samples.csv`, and `unknown.csv`, which is a poor spectrum of the second specimen."""
    (folder / "spectra").mkdir(exist_ok=True)
    random, rows = np.random.default_rng(0), ["specimen,voltage_v,anodising_hours"]
    for number in range(SPECIMENS):
        membrane, name = choose_membrane(number, random), specimen_name(number)
        _write_spectrum(
            folder / "spectra" / f"{name}.csv", membrane, np.arange(500.0, 2600, 4), 0.004, random
        )
        volts, hours = (
            _VOLTS[membrane.electrolyte] + random.integers(-2, 3),
            (16 if membrane.ordered else 2) + random.integers(3),
        )
        rows.append(f"{name},{volts},{hours}")
    _write_spectrum(
        folder / "unknown.csv", choose_membrane(1, random), np.arange(700.0, 2000, 3), 0.015, random
    )
    (folder / "samples.csv").write_text("\n".join([*rows, ""]), encoding="utf-8")


def _write_spectrum(
    path: Path, membrane: Membrane, x: Floats, noise: float, random: np.random.Generator
) -> None:
    left = _ANIONS_LEFT[membrane.etching] * random.uniform(0.93, 1.07)
    bands = [
        *_OXIDE_BANDS,
        *((at, width, left * height) for at, width, height in _ANION_BANDS[membrane.electrolyte]),
    ]
    y = sum(height * np.exp(-(((x - at) / width) ** 2) / 2) for at, width, height in bands)
    baseline = np.polyval(random.uniform(0, 0.15, 3), x / 2600)
    y = random.uniform(0.6, 1.2) * (y + baseline + random.normal(0, noise, len(x)))
    np.savetxt(path, np.c_[x, y], "%.5g", ",", header="Wavenumber (cm-1),Absorbance", comments="")
