"""Makes lists of edges symmetric and finds their components, with no copy but the result."""

import numpy as np
from numba import njit

from lamella.arrays import Floats32, Ints, Ints32
from lamella.graph.csr import Edges, Graph


def symmetric_graph(node_count: int, *lists: Edges) -> Graph:
    """Each joined pair once in each direction, at the length of its first mention."""
    ends = np.zeros(node_count + 1, np.int64)
    for edges in lists:
        _count(edges.sources, edges.targets, ends[1:])
    starts = ends.cumsum(out=ends).copy()
    targets, lengths = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.float32)
    for edges in lists:
        _deal(*edges, ends, targets, lengths)
    _tidy(starts, targets, lengths)
    return Graph(starts, targets[: starts[-1]], lengths[: starts[-1]])


@njit(cache=True, nogil=True)
def _count(sources: Ints32, targets: Ints32, degrees: Ints) -> None:
    for edge in range(len(sources)):
        degrees[sources[edge]] += 1
        degrees[targets[edge]] += 1


@njit(cache=True, nogil=True)
def _deal(
    sources: Ints32, others: Ints32, given: Floats32, ends: Ints, targets: Ints32, lengths: Floats32
) -> None:
    for edge in range(len(sources)):
        for node, other in ((sources[edge], others[edge]), (others[edge], sources[edge])):
            targets[ends[node]], lengths[ends[node]] = other, given[edge]
            ends[node] += 1


@njit(cache=True, nogil=True)
def _tidy(starts: Ints, targets: Ints32, lengths: Floats32) -> None:
    """Drop each node's repeated targets, sort the rest by length, and close the gaps."""
    met_by, bits, filled = np.full(len(starts), -1, np.int32), lengths.view(np.int32), 0
    keys = np.empty(np.diff(starts).max(), np.int64)
    for node in range(len(starts) - 1):
        size = 0
        for edge in range(starts[node], starts[node + 1]):
            if met_by[targets[edge]] != node:
                # Positive floats order as their bit patterns do.
                met_by[targets[edge]], keys[size] = node, np.int64(bits[edge]) << 32 | targets[edge]
                size += 1
        keys[:size].sort()
        for slot in range(size):
            bits[filled + slot], targets[filled + slot] = keys[slot] >> 32, keys[slot] & 0xFFFFFFFF
        starts[node], filled = filled, filled + size
    starts[-1] = filled


@njit(cache=True, nogil=True)
def components(sources: Ints32, targets: Ints32, count: int, joined: int) -> Ints32:
    """The number of each node's connected component. The first `joined` nodes are in one already."""
    roots = np.empty(count, np.int32)
    for node in range(count):
        roots[node] = 0 if node < joined else node
    for edge in range(len(sources)):
        one, other = sources[edge], targets[edge]
        while roots[one] != roots[other]:  # Rem's union-find: a node's root is never after it.
            if roots[one] < roots[other]:
                one, other = other, one
            above, roots[one] = roots[one], roots[other]
            one = above
    found = 0
    for node in range(count):
        is_root = roots[node] == node
        roots[node] = found if is_root else roots[roots[node]]
        found += is_root
    return roots
