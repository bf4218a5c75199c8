"""Exact neighbours under a sum of non-negative parts, from as few whole distances as possible."""

from collections.abc import Callable

import numpy as np

from lamella.arrays import Floats, Ints, Mask

Guide = Callable[[int, Mask, float], tuple[Ints, Floats]]
"""Given a count, the allowed items and a limit: the nearest by one part of the sum, and that part."""

_FIRST_BATCH = 32
_GROWTH = 8
_LADDER = 2048
_SLACK = 1 + 1e-9  # Bounds and totals add the parts in different orders.


class Search:
    """One query. An item is dropped only once a lower bound on its total exceeds the k-th best total."""

    def __init__(
        self,
        totals: Callable[[Ints, Floats | None], Floats],
        floor: Callable[[], Floats],
        candidates: Mask,
        k: int,
        within: float,
    ) -> None:
        """`totals` takes items and, if known, their guiding part. `floor` bounds the rest, for all items."""
        self._totals, self._floor, self._candidates, self._k = totals, floor, candidates, k
        self._items, self._distances = np.zeros(0, np.int64), np.zeros(0)
        self._limit = within

    def scan(self) -> tuple[Ints, Floats]:
        """Go through the items from the lowest floor up."""
        floor = self._floor()
        # A sorted sample tells how high a floor lets about so many items through, without sorting them all.
        step = len(floor) // _LADDER + 1
        ladder, batch, top = np.sort(floor[::step][self._candidates[::step]]), self._k + _FIRST_BATCH, -np.inf
        while top < self._limit * _SLACK:
            top = min(
                self._limit * _SLACK, float(ladder[batch // step]) if batch // step < len(ladder) else np.inf
            )
            items = np.flatnonzero(self._candidates & (floor <= top))
            self._consider(items, None)
            batch *= _GROWTH
        return self._items, self._distances

    def follow(self, guide: Guide) -> tuple[Ints, Floats]:
        """Go outwards along the geodesic part, and stop once it alone rules out all who are left."""
        batch, floor, least_rest = 2 * self._k + _FIRST_BATCH, None, 0.0
        while left := int(np.count_nonzero(self._candidates)):
            wanted = min(batch, left)
            items, guided = guide(wanted, self._candidates, max(self._limit * _SLACK - least_rest, 0.0))
            self._consider(items, guided)
            if len(items) < wanted or guided[-1] > self._limit * _SLACK:
                break
            floor = self._floor() if floor is None else floor
            self._candidates &= floor <= self._limit * _SLACK - guided[-1]
            least_rest, batch = float(floor[self._candidates].min(initial=np.inf)), batch * _GROWTH
        return self._items, self._distances

    def _consider(self, items: Ints, guided: Floats | None) -> None:
        if not len(items):
            return
        self._candidates[items] = False
        distances = np.concatenate([self._distances, self._totals(items, guided)])
        items = np.concatenate([self._items, items])
        close = np.flatnonzero(distances <= self._limit)
        best = close[np.lexsort((items[close], distances[close]))[: self._k]]
        self._items, self._distances = items[best], distances[best]
        if len(best) == self._k:
            self._limit = float(self._distances[-1])
