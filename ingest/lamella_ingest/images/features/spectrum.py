"""The power spectrum in rings: how much contrast each wavelength has, and how directed it is."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft, sparse

from lamella_ingest.images.features.filters import TINY, Plane, Values

RINGS = 12
"""Half an octave each, from a wavelength of 3 pixels up to 136."""
FINEST_FREQUENCY = 1 / 3
SYMMETRIES = (2, 4, 6)


class Spectrum(NamedTuple):
    amplitude: Values
    """Log of the contrast in each ring."""
    anisotropy: Values
    """Root strength, from 0 to 1, of 2-, 4- and 6-fold order (rows) in each octave (columns)."""


def measure_spectrum(frame: Plane) -> Spectrum:
    window, weights = _geometry(*frame.shape)
    transform = fft.rfft2((frame - frame.mean()) * window, norm="forward")
    power, *harmonics = (weights @ (np.abs(transform) ** 2).ravel()).astype(np.float64).reshape(-1, RINGS)
    by_octave = np.reshape([power, *harmonics], (-1, RINGS // 2, 2)).sum(axis=2)
    order = np.hypot(by_octave[1::2], by_octave[2::2]) / (by_octave[0] + TINY)
    return Spectrum(np.log(power + TINY) / 2, np.sqrt(order))


@lru_cache(maxsize=4)
def _geometry(rows: int, columns: int) -> tuple[Plane, sparse.csr_array]:
    """A window that hides the frame's edges, and the matrix that sums rings: plain, then by cos and sin."""
    window = np.outer(*(np.sin(np.pi * (np.arange(side) + 0.5) / side) for side in (rows, columns)))
    x, y = (part.ravel() for part in np.meshgrid(fft.rfftfreq(columns), fft.fftfreq(rows)))
    ring = np.rint(-2 * np.log2((np.hypot(x, y) + TINY) / FINEST_FREQUENCY)).astype(np.intp)
    inside = np.flatnonzero((ring >= 0) & (ring < RINGS))
    # The real transform holds one of each pair of opposite waves, but both of those with x = 0.
    counted = np.where(x[inside] == 0, 1, 2) / np.mean(window**2)
    angle = np.arctan2(y[inside], x[inside])
    factors = [1, *(wave(fold * angle) for fold in SYMMETRIES for wave in (np.cos, np.sin))]
    blocks = [sparse.csr_array((counted * f, (ring[inside], inside)), (RINGS, len(x))) for f in factors]
    return window.astype(np.float32), sparse.vstack(blocks, "csr", np.float32)
