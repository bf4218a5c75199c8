"""Spectra on one grid, in a form that is free of the baseline and still adds up."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, median_filter

from lamella.arrays import Floats, Mask
from lamella_ingest.curves.peaks import at_half_steps, linear_views
from lamella_ingest.curves.sampling import Sampling

Singles = NDArray[np.float32]
FEWEST_CELLS = 8
_BLUR = 2.0
"""In steps."""
_GAP = 3
"""A step of x is a gap if it is so many times the steps around it, and those of the grid."""


def gaps_of(x: Floats, grid: Sampling) -> Floats:
    """A row for each stretch that an ascending x leaves out: the last x before it, and the first after."""
    x = np.unique(x)
    steps = np.diff(x)
    at = np.flatnonzero(steps > _GAP * np.maximum(median_filter(steps, 9, mode="mirror"), grid.step))
    return np.column_stack([x[at], x[at + 1]])


def in_gaps(x: Floats, gaps: Floats, margin: float = 0.0) -> Mask:
    return np.asarray(
        np.searchsorted(gaps[:, 0] - margin, x) > np.searchsorted(gaps[:, 1] + margin, x, "right")
    )


class Trace:
    """A spectrum at the half steps of a grid, over the cells that it reaches, scaled to a height of 1."""

    def __init__(self, x: Floats, y: Floats, grid: Sampling) -> None:
        self.grid, self.cells = grid, grid.within(x[0], x[-1])
        places = grid.places[self.cells]
        values, noise = np.zeros(max(2 * len(places) - 1, 0)), np.zeros(len(places))
        self.height = 0.0
        """In the unit of y. It is 0 for a straight line, and for a spectrum that is off the grid."""
        if len(places) >= FEWEST_CELLS:
            values, noise = at_half_steps(x, y, places, grid.step)
            bent = np.ptp(values - np.linspace(values[0], values[-1], len(values)))
            self.height = float(bent) if bent > 1e-9 * np.abs(values).max() else 0.0
        self.values, self.noise = (part / (self.height or np.inf) for part in (values, noise))

    @cached_property
    def view(self) -> Singles:
        return self._viewed(self.values)

    @staticmethod
    def forms_of(values: Floats) -> Floats:
        """The spectrum itself, broader, and half a step to either side.

        A sum of these with no negative weight is the same substance at another resolution or strain.
        """
        padded = np.pad(values, 1, "edge")
        blurred = gaussian_filter1d(values, 2 * _BLUR, mode="nearest")
        return np.stack([values, blurred, padded[2:], padded[:-2]])

    @cached_property
    def form_views(self) -> Singles:
        return self._viewed(self.forms_of(self.values))

    def laid_out(self, views: Floats) -> Singles:
        """Crests and flanks over the trace's own cells, as one row over the whole grid.

        The flanks are smooth, so every second one is enough.
        """
        whole = np.zeros((*views.shape[:-1], self.grid.cells), np.float32)
        whole[..., self.cells] = views
        return np.concatenate([whole[..., 0, :], whole[..., 1, ::2]], axis=-1)

    def _viewed(self, values: Floats) -> Singles:
        if not self.height:
            return self.laid_out(np.zeros((*values.shape[:-1], 2, len(self.noise))))
        return self.laid_out(linear_views(values)[0])
