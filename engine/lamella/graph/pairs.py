"""Shortest paths between two nodes, which get quicker once enough have been asked for."""

from collections.abc import Callable

import numpy as np

from lamella.arrays import Floats, Ints, Ints32
from lamella.graph.csr import Graph
from lamella.parallel import map_slices

LANDMARKS = 16
# Landmarks cost a full search each. They are made once pairs have cost this many, so neither way wastes much.
SEARCHES_BEFORE_LANDMARKS = 4


class PairSearch:
    def __init__(self, graph: Graph, lengths_from: Callable[[int], Floats]) -> None:
        self._graph, self._lengths_from = graph, lengths_from
        self._guide: tuple[Floats, float] = np.empty((graph.node_count, 0)), 0.0
        self._touched = 0
        self._scratch: list[tuple[Floats, Ints32, Ints32, Floats, Ints]] = []

    def route(self, meet: Callable[..., tuple[int, int]], source: int, target: int) -> tuple[Ints, Floats]:
        """The nodes from the source to the target, and the length up to each."""
        graph = self._graph
        if self._touched > SEARCHES_BEFORE_LANDMARKS * graph.node_count and not self._guide[0].size:
            self._touched = 0  # Other threads go on without, and do not make them too.
            self.make_landmarks()
        scratch = self._scratch_memory()
        meeting, touched = meet(*graph, *self._guide, source, target, *scratch)
        halves = [int(meeting)], [int(meeting)]
        for half, parents, end in zip(halves, scratch[1], (source, target), strict=True):
            while half[-1] != end:
                half.append(int(parents[half[-1]]))
        self._scratch.append(scratch)
        self._touched += int(touched)

        nodes = np.array(halves[0][::-1] + halves[1][1:])
        # Summed from the source, as a search for neighbours does, so that both round alike.
        return nodes, np.cumsum(np.r_[0, graph.lengths_between(nodes[:-1], nodes[1:])], dtype=np.float64)

    def make_landmarks(self) -> None:
        count = self._graph.node_count
        chosen = np.random.default_rng(0).choice(count, min(LANDMARKS, count), replace=False)
        columns = map_slices(lambda one: self._lengths_from(int(chosen[one.start])), len(chosen), 1)
        table = np.stack(columns, axis=1)
        self._guide = table, 1e-12 * float(table.max())

    def _scratch_memory(self) -> tuple[Floats, Ints32, Ints32, Floats, Ints]:
        try:
            return self._scratch.pop()
        except IndexError:
            nodes, pushes = (2, self._graph.node_count), (2, 2 * len(self._graph.targets) + 2)
            parents, touched = np.empty(nodes, np.int32), np.empty(nodes, np.int32)
            return np.full(nodes, np.inf), parents, touched, np.empty(pushes), np.empty(pushes, np.int64)
