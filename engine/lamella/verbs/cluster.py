"""k-medoids under any metric."""

from numbers import Integral

import numpy as np

from lamella.arrays import Ints
from lamella.errors import InputError
from lamella.graph.medoids import robust_medoids
from lamella.metrics.metric import Metric

LARGEST_EXACT = 3000
"""Up to this many items, all distances are computed. Beyond it, a sample chooses the medoids."""
_ALWAYS_EXACT = 100
SAMPLE_SIZE = 2000
MAX_CLUSTERS = 1000


def cluster(metric: Metric, members: Ints, k: int, seed: int = 0) -> tuple[Ints, Ints]:
    """The positions of the medoids, and the cluster of each member."""
    largest = min(len(members), MAX_CLUSTERS)
    if not isinstance(k, Integral) or not 1 <= k <= largest:
        raise InputError(f"The number of clusters must be from 1 to {largest:,}, not {k!r}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed is a whole number of 0 or more, not {seed!r}.")
    # Each member costs a search of the whole archive, however few the members are.
    if len(members) <= max(_ALWAYS_EXACT, LARGEST_EXACT**2 // metric.item_count):
        distances = metric.distances(members.tolist(), members)
        medoids, labels = robust_medoids(distances, k, metric.cluster_exponent, seed)
        return members[medoids], labels
    sample = np.sort(
        np.random.default_rng(seed).choice(members, min(len(members), SAMPLE_SIZE), replace=False)
    )
    distances, cell_sizes = metric.summarise(sample)
    # A cell counts all items, so those outside a subset would pull its medoids towards them.
    weights = cell_sizes if len(members) == metric.item_count else None
    medoids = sample[robust_medoids(distances, k, metric.cluster_exponent, seed, weights)[0]]
    labels = metric.closest_of(medoids)
    labels[medoids] = np.arange(k)
    return medoids, labels[members]
