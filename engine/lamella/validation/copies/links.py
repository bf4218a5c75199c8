"""A link says that two items are copies. It is a column of two positions."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lamella.arrays import Floats, Ints, Ints32
from lamella.graph.neighbours import exact_nearest, nearest_neighbours, without_self
from lamella.index.space import distinct_rows

NO_LINKS: Ints = np.zeros((2, 0), np.int64)
_MOST_AXES = 64
_FEWEST_SETS = 16
"""A few tight sets are more likely kinds of item than copies. Below this many, the gap must be wider."""


def joined(count: int, links: list[Ints]) -> Ints:
    """Numbers the sets that the links join."""
    ends = np.hstack([NO_LINKS, *links])
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def equal_rows(rows: Floats) -> Ints:
    first, codes = distinct_rows(rows)
    links = np.array([np.arange(len(rows)), first[codes]])
    return links[:, links[0] != links[1]]


class Surroundings:
    """The nearest others of each distinct point, or of those that the `queries` have."""

    def __init__(self, points: Floats, width: int, queries: Ints | None = None) -> None:
        if points.shape[1] > _MOST_AXES:
            points = points @ np.random.default_rng(0).normal(
                0, _MOST_AXES**-0.5, (points.shape[1], _MOST_AXES)
            )
        first, codes = distinct_rows(points.astype(np.float32)) if points.size else NO_LINKS
        self._equals = np.array([np.arange(len(codes)), first[codes]])
        self._count, width = len(first), min(width, len(first) - 1)
        own = np.arange(len(first)) if queries is None or width < 1 else np.unique(codes[queries])
        found: Ints32 = np.zeros((len(own), 0), np.int32)
        if width > 0 and len(own) == len(first):
            found = nearest_neighbours(points[first].astype(np.float32), width).indices
        elif width > 0:
            found = without_self(exact_nearest(points[first[own]], points[first], width + 1), own.astype(int))
        self.centres, radii = first[own], np.empty(found.shape)
        for rank, some in enumerate(first[found].T):
            radii[:, rank] = np.linalg.norm(points[some] - points[self.centres], axis=1)
        self.others = first[np.take_along_axis(found, radii.argsort(axis=1), axis=1)]
        self._radii = np.maximum(np.sort(radii, axis=1), 1e-12)

    def links(self, reach: Ints | int) -> Ints:
        """From each centre to so many of its nearest."""
        chosen = np.arange(self.others.shape[1]) < np.broadcast_to(reach, len(self.centres))[:, None]
        return np.array([self.centres[np.nonzero(chosen)[0]], self.others[chosen]])

    def before_a_gap(
        self,
        widest_ratio: float,
        false_discoveries: tuple[float, float],
        radius: float | None = None,
        most: int | None = None,
    ) -> Ints:
        """Links each centre to its nearest points, as far as the last gap that is too wide for chance.

        Among random points of d dimensions, the distances r of the m-th and the next neighbour have
        P(r_m / r_m+1 < t) = t^(m d). Real data is clumpier, so m counts up to 2. Benjamini and Hochberg's
        rule sets the limit on P, so that a smaller gap will do where most items have one. `false_discoveries`
        is the share of wrong finds that is put up with where few items have near-copies, and where all do.
        With a `radius`, no link is longer than that, or than a tenth of the usual distance to the last of
        the `most` neighbours that are looked at.
        """
        radii = self._radii[:, :most]
        if (width := radii.shape[1]) < 4:
            return NO_LINKS
        dimensions = np.log(2) / max(np.median(np.log(radii[:, -1] / radii[:, width // 2 - 1])), 1e-3)
        ratios, ranks = radii[:, :-1] / radii[:, 1:], np.arange(1, width)
        widest = widest_ratio * np.minimum(self._count / (_FEWEST_SETS * (ranks + 1)), 1) ** 2
        close = radii[:, :-1] <= (np.inf if radius is None else min(radius, 0.1 * np.median(radii[:, -1])))
        chances = np.where(close & (ratios < widest), ratios ** (np.minimum(ranks, 2) * dimensions), 1)
        least = np.sort(chances.min(axis=1))
        share = np.arange(1, len(least) + 1) / len(least)
        limit = least[least <= share * np.interp(share, (0, 1), false_discoveries)].max(initial=-1)
        reach = np.where(chances <= limit, ranks, 0).max(axis=1)
        equals = self._equals[:, np.isin(self._equals[1], self.centres[reach > 0])]
        return np.hstack([self.links(reach), equals])
