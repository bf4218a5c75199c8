"""The parts of many images, side by side in memory."""

import numpy as np

from lamella.arrays import Ints
from lamella_ingest.images.parts.codebook import PLANES, Codebook, Codes
from lamella_ingest.images.parts.grid import cell_count


class Atlas:
    """Room for pictures of these `shapes`: rows and columns of pixels, or 0 for one that has no parts."""

    def __init__(self, zoom: float, codebook: Codebook, shapes: Ints) -> None:
        self.zoom, self.codebook, self.shapes = zoom, codebook, shapes
        sides, slots = np.unique(shapes, return_inverse=True)
        counts = np.array([cell_count(side, zoom) if side else 0 for side in sides], np.int64)
        self.grids = counts[slots].reshape(-1, 2)
        """Each picture's rows and columns of cells."""
        self.cell_counts = self.grids.prod(axis=1)
        self.starts = PLANES * (self.cell_counts.cumsum() - self.cell_counts)
        self.buffer = np.zeros(PLANES * self.cell_counts.sum(), np.uint8)

    def codes(self, image: int) -> Codes:
        start, size = self.starts[image], PLANES * self.cell_counts[image]
        return self.buffer[start : start + size].reshape(PLANES, *self.grids[image])
