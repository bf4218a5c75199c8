"""The constants that placing an item reads. A model stores them, so tuning one leaves built indexes alone.

The defaults belong to `FORMAT_1`.
"""

from math import inf
from typing import NamedTuple


class Constants(NamedTuple):
    farthest: float
    """Standardised values are held within this, so that squared distances fit in float32."""
    grid: float
    """Standardised values are rounded to multiples of its inverse."""
    blind_tolerance: float
    """A value departs from a constant column's if it differs by more than this share."""
    blind_step: float
    """The least that such a departure counts, in standard deviations."""
    span_ratio: float
    """A step out of the rows' span counts if it is this many times the step within the span, or more."""
    least_distance: float
    """Between items that differ, but fall on one point."""

    solver: str
    """The flow's fixed-step method, by its name in torchdiffeq."""
    largest_stretch: float
    """Singular values are held within this ratio, so that a tensor stays positive definite in float32."""
    shortest: float
    longest: float
    """An edge's length is held between these two."""

    tensor_axes: float
    """A flow of up to this many axes has full weight. It is fitted well in few and roughly in many."""
    scale_power: float
    """0 would leave density its whole effect on a length, and 1/2 none."""
    heat_channels: int
    affinity_decay: float
    affinity_reach: float
    """An affinity falls no further beyond this squared length, which keeps outliers attached."""

    scanned_points: int
    """Up to here a new point is compared with every node. Beyond, its candidates come from a walk."""
    walk_entries: int
    walk_beam: int
    walk_hop: int
    """A walk follows this many of a node's edges, the shortest. More only matters at hubs."""

    jaccard_power: float = 1.0
    """An edge's local cost is divided by this power of the Jaccard index of its ends' neighbours."""
    most_heat: float = inf
    """A squared difference of heat counts up to this. Beyond, it only tells how the noise was drawn."""
    gap_reach: float = 8.0
    """In filling a gap, the other values are held within so many standard deviations."""
    gap_grid: float = 2.0**12
    """Filled values are rounded to steps of its inverse."""
    variance_share: float = 0.65
    variance_growth: float = 1.5
    """The variance of a row's filled values is multiplied by share + growth x its part of the whole variance.
    With less, rows with gaps would find one another; with more, nothing would find them."""
    empty_variance: float = 2.0**27
    """The imputation variance of a row with no value, which puts it beyond all others."""
    vague_share: float = 0.34
    vague_variance: float = 0.5
    """A query is compared on what it gives if that is no more than this share of the columns, or if its
    imputation variance is above this share of the squared distance between usual neighbours."""
    partial_links: int = 2000
    """The number of nodes that such a query links to."""
    walk_slack: float = 1.0
    """See `graph.walk.BeamParameters`."""


FORMAT_1 = Constants(
    farthest=1e12,
    grid=2.0**36,
    blind_tolerance=1e-10,
    blind_step=10.0,
    span_ratio=1e3,
    least_distance=1e-6,
    solver="classical_rk4",
    largest_stretch=1e3,
    shortest=1e-30,
    longest=1e30,
    tensor_axes=2.0,
    scale_power=0.25,
    heat_channels=16,
    affinity_decay=4.0,
    affinity_reach=4.0,
    scanned_points=5000,
    walk_entries=1000,
    walk_beam=64,
    walk_hop=32,
)
"""For a model that does not store a constant. Never change these values."""

CURRENT = FORMAT_1._replace(span_ratio=0.0, most_heat=0.5, walk_beam=10, walk_slack=1.35)
"""For new models. Tune here."""
