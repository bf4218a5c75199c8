"""Shortest paths between two nodes."""

from collections.abc import Callable

import numpy as np

from lamella.arrays import Floats, Ints, Ints32
from lamella.graph.csr import Graph

ROUNDING = 1e-12


class PairSearch:
    def __init__(self, graph: Graph, landmarks: Floats) -> None:
        self._graph, self._landmarks = graph, landmarks
        self._scratch: list[tuple[Floats, Ints32, Ints32, Floats, Ints]] = []

    def route(self, meet: Callable[..., int], source: int, target: int) -> tuple[Ints, Floats]:
        """The nodes from the source to the target, and the length up to each."""
        graph, scratch = self._graph, self._scratch_memory()
        slack = ROUNDING * float(self._landmarks[[source, target]].max(initial=0))
        meeting = meet(*graph, self._landmarks, slack, source, target, *scratch)
        halves = [int(meeting)], [int(meeting)]
        for half, parents, end in zip(halves, scratch[1], (source, target), strict=True):
            while half[-1] != end:
                half.append(int(parents[half[-1]]))
        self._scratch.append(scratch)

        nodes = np.array(halves[0][::-1] + halves[1][1:])
        # Summed from the source, as a search for neighbours does, so that both round alike.
        return nodes, np.cumsum(np.r_[0, graph.lengths_between(nodes[:-1], nodes[1:])], dtype=np.float64)

    def _scratch_memory(self) -> tuple[Floats, Ints32, Ints32, Floats, Ints]:
        try:
            return self._scratch.pop()
        except IndexError:
            nodes, pushes = (2, self._graph.node_count), (2, 2 * len(self._graph.targets) + 2)
            parents, touched = np.empty(nodes, np.int32), np.empty(nodes, np.int32)
            return np.full(nodes, np.inf), parents, touched, np.empty(pushes), np.empty(pushes, np.int64)
