"""The stored points nearest a new one, found by walking the stored graph: no second index to keep."""

import numpy as np
from numba import njit

from lamella.arrays import Floats32, Ints, Ints32
from lamella.graph.csr import Graph
from lamella.parallel import map_slices

NO_HANDICAPS: Floats32 = np.empty(0, np.float32)


def nearest_stored(
    queries: Floats32,
    points: Floats32,
    graph: Graph,
    listed: Ints32,
    count: int,
    stride: int,
    beam: int,
    hop: int,
    handicaps: Floats32 = NO_HANDICAPS,
) -> Ints32:
    """For each query, about the `count` nearest of `points`, nearest first.

    `listed` has a row of further neighbours for each node, if the graph lacks many; else no columns. The walk
    enters at every `stride`-th point, so 1 is exact. It keeps `beam` nodes, and follows `hop` edges of each.
    A point's handicap is added to the squared distance to it.
    """
    found = np.empty((len(queries), count), np.int32)

    def search(part: slice) -> None:
        edges = graph.starts, graph.targets, listed
        _search(queries[part], points, handicaps, *edges, stride, beam, hop, found[part])

    map_slices(search, len(queries), 256)
    return found


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _square(left: Floats32, i: int, right: Floats32, j: int, handicaps: Floats32) -> np.float32:
    total: np.float32 = handicaps[j] if len(handicaps) else np.float32(0)
    for axis in range(left.shape[1]):
        gap = left[i, axis] - right[j, axis]
        total += gap * gap
    return total


@njit(cache=True, nogil=True, inline="always")
def _gather(starts: Ints, targets: Ints32, listed: Ints32, node: int, around: Ints32) -> int:
    """Put the node's neighbours in `around`, and count them."""
    edges = min(starts[node + 1] - starts[node], len(around) - listed.shape[1])
    for slot in range(edges):
        around[slot] = targets[starts[node] + slot]
    for slot in range(listed.shape[1]):
        around[edges + slot] = listed[node, slot]
    return int(edges + listed.shape[1])


@njit(cache=True, nogil=True, fastmath=True)
def _search(
    queries: Floats32,
    points: Floats32,
    handicaps: Floats32,
    starts: Ints,
    targets: Ints32,
    listed: Ints32,
    stride: int,
    beam: int,
    hop: int,
    found: Ints32,
) -> None:
    """Beam search from every `stride`-th point.

    A walk can end in the wrong cluster, when the right one is too small to hold an entry. It then stops
    further from its best node than all that node's neighbours are, and the search is redone as a scan.
    """
    width = min(max(beam, found.shape[1]), len(points))
    nodes, squares, opened = np.empty(width, np.int32), np.empty(width, np.float32), np.empty(width, np.bool_)
    seen, around = np.empty(len(points) // 8 + 1, np.uint8), np.empty(hop + listed.shape[1], np.int32)
    for query in range(len(queries)):
        for step in (stride, 1):
            seen[:] = 0
            size, offered, entering = 0, (len(points) - 1) // step + 1, True
            while True:
                for position in range(offered):
                    node = position * step if entering else around[position]
                    if seen[node >> 3] & (1 << (node & 7)):
                        continue
                    seen[node >> 3] |= 1 << (node & 7)
                    square = _square(queries, query, points, node, handicaps)
                    if size < width or square < squares[size - 1]:
                        size = min(size + 1, width)
                        slot = size - 1
                        while slot > 0 and squares[slot - 1] > square:
                            nodes[slot], squares[slot] = nodes[slot - 1], squares[slot - 1]
                            opened[slot] = opened[slot - 1]
                            slot -= 1
                        nodes[slot], squares[slot], opened[slot] = node, square, False
                slot = 0
                while slot < size and opened[slot]:
                    slot += 1
                if slot == size or step == 1:
                    break
                opened[slot], entering = True, False
                offered = _gather(starts, targets, listed, nodes[slot], around)
            reach = np.float32(0)
            for position in range(_gather(starts, targets, listed, nodes[0], around)):
                reach = max(reach, _square(points, nodes[0], points, around[position], handicaps))
            if step == 1 or (size == width and squares[0] <= reach):
                break
        for slot in range(found.shape[1]):
            found[query, slot] = nodes[slot]
