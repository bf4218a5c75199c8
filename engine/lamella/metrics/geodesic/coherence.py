"""Measures, without labels, how far the rows' neighbours can be trusted. The learned steps act that strongly.

Where rows fall into groups or lie along a thin shape, two neighbours have many other neighbours in common. In
one diffuse cloud they have few, and whatever is learned from neighbours is mostly chance.
"""

import numpy as np
from scipy.sparse import csr_array

from lamella.arrays import Floats
from lamella.graph.neighbours import nearest_neighbours

NEIGHBOURS, POINTS = 20, 600
"""It is measured on so many points at most, so that it means the same in an archive of any size."""
DIFFUSE, GROUPED = 0.4, 0.5
"""The coherence at which the strength leaves 0, and at which it reaches 1."""


def coherence(points: Floats) -> float:
    """The share of its neighbours that a point has in common with one of them, beyond what chance gives."""
    points = points[:POINTS]
    count, k = len(points), min(NEIGHBOURS, len(points) // 6)
    if k < 2:
        return 0.0
    found = nearest_neighbours(points.astype(np.float32), k).indices
    chosen = csr_array((np.ones(found.size), found.ravel(), np.arange(0, found.size + 1, k)), (count, count))
    shared = (chosen @ chosen.T).multiply(chosen).sum() / (found.size * k)
    return float((shared - k / count) / (1 - k / count))


def strength_of(coherence: float) -> float:
    """From 0 to 1."""
    return float(np.clip((coherence - DIFFUSE) / (GROUPED - DIFFUSE), 0, 1))
