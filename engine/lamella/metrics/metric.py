"""What every kind of metric can do. Items are known by their positions in the snapshot."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from lamella.arrays import Floats, Ints, Mask
from lamella.queries import Origin


class Metric(ABC):
    name: str
    item_count: int
    notes: Sequence[str] = ()
    """Reasons to doubt its answers."""
    symmetric = True
    triangular = True
    cluster_exponent = 1.0
    """k-medoids sums the distances raised to this power."""

    @abstractmethod
    def nearest(self, origin: Origin, k: int, allowed: Mask | None, within: float) -> tuple[Ints, Floats]:
        """Up to k allowed items but the origin, and their distances: ascending, ties in item order.

        k is between 1 and `item_count`.
        """

    @abstractmethod
    def distances(self, origins: Sequence[Origin], targets: Ints) -> Floats:
        """A row for each origin, a column for each target."""

    @abstractmethod
    def distance(self, origin: Origin, target: Origin) -> float: ...

    def path(self, origin: Origin, target: Origin) -> tuple[list[Origin], Floats]:
        """The items from the origin to the target, both included, and how far each is from the origin."""
        if origin == target:
            return [origin], np.zeros(1)
        return [origin, target], np.array([0.0, self.distance(origin, target)])

    def nearest_many(
        self, origins: Sequence[Origin], k: int, allowed: Mask | None, within: float
    ) -> tuple[Ints, Floats, Ints]:
        """`nearest` in rows of width k, and how much of each row is used."""
        items, distances = np.zeros((len(origins), k), np.int64), np.zeros((len(origins), k))
        counts = np.zeros(len(origins), np.int64)
        for row, origin in enumerate(origins):
            found, found_distances = self.nearest(origin, k, allowed, within)
            counts[row] = len(found)
            items[row, : len(found)], distances[row, : len(found)] = found, found_distances
        return items, distances, counts

    def explain(self, origin: Origin, targets: Ints) -> dict[str, Floats]:
        """The distances split by component."""
        return {self.name: self.distances([origin], targets)[0]}

    def summarise(self, sample: Ints) -> tuple[Floats, Floats]:
        """For clustering a large archive: the distances within a sample, and each member's weight."""
        return self.distances(sample.tolist(), sample), np.ones(len(sample))

    def closest_of(self, centres: Ints) -> Ints:
        """For every item, the index of the centre from which it is nearest."""
        everyone = np.arange(self.item_count)
        best, owner = np.full(self.item_count, np.inf), np.zeros(self.item_count, np.int64)
        for index, centre in enumerate(centres.tolist()):
            distances = self.distances([centre], everyone)[0]
            owner[distances < best] = index
            best = np.minimum(best, distances)
        return owner
