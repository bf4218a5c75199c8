"""Counts and sizes bright particles or dark pores."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from lamella_ingest.batch import Column

Polarity = Literal["bright", "dark"]

PARTICLE_COLUMNS: tuple[tuple[Column, str], ...] = (
    (Column("particle_count", "measurement", "numeric"), "int64"),
    (Column("particle_diameter_px", "measurement", "numeric"), "float64"),
    (Column("particle_diameter_nm", "measurement", "numeric"), "float64"),
    (Column("particle_spacing_px", "measurement", "numeric"), "float64"),
    (Column("particle_spacing_nm", "measurement", "numeric"), "float64"),
    (Column("particle_area_fraction", "measurement", "numeric"), "float64"),
    (Column("particle_polarity", "measurement", "categorical"), "string"),
)


@dataclass(frozen=True)
class Particles:
    """The particles of one picture. The values are None where there are none to speak of."""

    labels: NDArray[np.int32]
    """0 for background, 1..count for particles. Covers the whole picture, perhaps at a lower resolution."""
    count: int | None = None
    diameter_px: float | None = None
    """Median diameter of the circle of equal area."""
    spacing_px: float | None = None
    """Median distance from a particle's centre to the nearest other. None for a lone particle."""
    area_fraction: float | None = None
    polarity: Polarity | None = None

    def columns(self, pixel_size_nm: float | None) -> dict[str, float | str | None]:
        """The values of `PARTICLE_COLUMNS`."""

        def in_nm(length_px: float | None) -> float | None:
            return None if length_px is None or pixel_size_nm is None else length_px * pixel_size_nm

        return {
            "particle_count": self.count,
            "particle_diameter_px": self.diameter_px,
            "particle_diameter_nm": in_nm(self.diameter_px),
            "particle_spacing_px": self.spacing_px,
            "particle_spacing_nm": in_nm(self.spacing_px),
            "particle_area_fraction": self.area_fraction,
            "particle_polarity": self.polarity,
        }


def measure_particles(pixels: NDArray[np.float32]) -> Particles:
    """Segment and measure a grey picture."""
    smooth = ndimage.uniform_filter(pixels, 3)
    bright = smooth > smooth.mean()
    polarity: Polarity = "bright" if bright.mean() < 0.5 else "dark"
    labels, count = ndimage.label(bright if polarity == "bright" else ~bright)
    if count == 0:
        return Particles(labels)
    areas = np.bincount(labels.ravel())[1:]
    diameter = float(np.sqrt(4 / np.pi * np.median(areas)))
    return Particles(
        labels,
        count,
        diameter,
        float(np.sqrt(pixels.size / count)),
        float(areas.sum() / pixels.size),
        polarity,
    )
