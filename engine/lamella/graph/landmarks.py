"""Path lengths to a few far-flung nodes, whose differences bound every other path length from below."""

from collections.abc import Callable

import numpy as np

from lamella.arrays import Floats, Ints
from lamella.graph.csr import Graph
from lamella.parallel import map_slices

LANDMARKS = 16
AT_ONCE = 4
SMALLEST_GRAPH = 5000
"""A smaller one is crossed in a millisecond without them."""
FARTHEST = 1e4
"""Times the median length. From a landmark farther out, rounding would blur all other differences."""


def measure_landmarks(node_count: int, lengths_from: Callable[[int], Floats]) -> Floats:
    """A row a node and a column a landmark, or nothing. Each is about the farthest from those before it."""
    if node_count < SMALLEST_GRAPH:
        return np.empty((0, 0))
    start = lengths_from(int(np.argsort(lengths_from(0))[node_count // 2]))  # Node 0 may be an outlier.
    gaps = np.where(start <= FARTHEST * np.median(start), start, 0)
    chosen: list[int] = []
    columns: list[Floats] = []
    while len(columns) < LANDMARKS:
        # Within a round, a lower bound stands in for the length, so that its searches run side by side.
        likely = gaps
        for _ in range(AT_ONCE):
            chosen.append(node := int(likely.argmax()))
            bound = np.abs(start - start[node])
            for column in columns:
                np.maximum(bound, np.abs(column - column[node]), out=bound)
            likely = np.minimum(likely, bound)
        columns += map_slices(lambda one: lengths_from(chosen[one.start - AT_ONCE]), AT_ONCE, 1)
        gaps = np.minimum.reduce([gaps, *columns[-AT_ONCE:]])
    return np.stack(columns, axis=1)


def update_landmarks(measured: Floats, graph: Graph, shorten: Callable[..., None]) -> Floats:
    """The table for a graph that has gained nodes since. `shorten` is the kernel of that name."""
    table = np.full((graph.node_count, measured.shape[1]), np.inf)
    table[: len(measured)] = measured
    heap = heap_for(graph)
    for column in table.T:
        shorten(*graph, column, len(measured), graph.node_count, *heap)
    return table


def heap_for(graph: Graph) -> tuple[Floats, Ints]:
    """The keys and entries that `shorten` may need. Untouched pages cost nothing."""
    room = len(graph.targets) + graph.node_count
    return np.empty(room), np.empty(room, np.int64)
