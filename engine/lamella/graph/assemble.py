"""The further edges that make a graph of neighbours connected."""

import numpy as np

from lamella.arrays import Floats, Floats32, Ints, Ints32
from lamella.graph.joining import components
from lamella.graph.neighbours import BLOCK, exact_nearest, squared_distances

REPRESENTATIVES = 3000


def bridges(points: Floats32, labels: Ints32) -> tuple[Ints32, Ints32]:
    """The ends of short edges that join the components `labels` into one.

    Boruvka's rule: every group reaches for the nearest other, until one is left. A large graph is judged by
    evenly spread representatives, and each end then moves to its component's point nearest the other end.
    """
    sizes = np.bincount(labels)
    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
    quota = max(1, REPRESENTATIVES // len(sizes)) if len(points) > REPRESENTATIVES else len(points)
    chosen = np.concatenate([rows[:: -(-len(rows) // quota)] for rows in members])

    def closest(to: int, beside: int) -> int:
        rows = members[labels[beside]]
        return int(rows[exact_nearest(points[to : to + 1], points[rows], 1)[0, 0]])

    pairs = np.empty((0, 2), np.int32)
    groups = np.arange(len(sizes), dtype=np.int32)
    while groups.max() > 0:
        reached = chosen[_reach_out(points[chosen].astype(np.float64), groups[labels[chosen]])]
        for pair in reached:
            pair[1] = closest(pair[0], pair[1])
            pair[0] = closest(pair[1], pair[0])
        pairs = np.concatenate([pairs, reached], dtype=np.int32)
        groups = components(labels[pairs[:, 0]], labels[pairs[:, 1]], len(sizes), 0)
    return pairs[:, 0].copy(), pairs[:, 1].copy()


def _reach_out(points: Floats, groups: Ints32) -> Ints:
    """For each group, its closest pair of a member and an outsider."""
    gaps, partners = np.empty(len(points)), np.empty(len(points), np.int64)
    size = max(8, BLOCK // len(points))
    for start in range(0, len(points), size):
        part = slice(start, start + size)
        squares = squared_distances(points[part], points)
        squares[groups[part, None] == groups] = np.inf
        gaps[part], partners[part] = squares.min(axis=1), squares.argmin(axis=1)
    order = np.argsort(gaps, kind="stable")
    best = order[np.unique(groups[order], return_index=True)[1]]
    return np.column_stack([best, partners[best]])
