"""Shortest paths between two places."""

from collections.abc import Callable

import numpy as np

from lamella.arrays import Floats, Ints, Ints32
from lamella.graph.csr import Graph

SLACK = 1e-12
"""As a share of the lengths to the landmarks. It is ten thousand times their rounding."""


class PairSearch:
    def __init__(self, graph: Graph, landmarks: Floats) -> None:
        self._graph, self._landmarks = graph, landmarks
        sample = graph.lengths[:: len(graph.lengths) // 1000 + 1]
        self._usual_edge = float(np.sort(sample)[len(sample) // 2]) if len(sample) else 0.0
        self._scratch: list[tuple[Floats, Ints32, Ints32, Floats, Ints]] = []

    def route(
        self, meet: Callable[..., int], doors: tuple[Ints32, Ints32], door_lengths: tuple[Floats, Floats]
    ) -> tuple[Ints, Floats, float]:
        """`GraphSearch.route`, by the kernel `meet`."""
        graph, scratch = self._graph, self._scratch_memory()
        slack = SLACK * float(self._landmarks[np.concatenate(doors)].max(initial=0))
        meeting = -1
        if slack < 100 * self._usual_edge:  # Else the rounding of some vast gap has drowned the edges.
            meeting = int(meet(*graph, self._landmarks, slack, doors, door_lengths, *scratch))
        if meeting < 0:
            meeting = int(meet(*graph, np.empty((0, 0)), 0.0, doors, door_lengths, *scratch))
        halves = [meeting], [meeting]
        for half, parents in zip(halves, scratch[1], strict=True):
            while (parent := parents.item(half[-1])) >= 0:
                half.append(parent)
        self._scratch.append(scratch)

        nodes = np.array(halves[0][::-1] + halves[1][1:])
        first, last = door_lengths[0][doors[0] == nodes[0]], door_lengths[1][doors[1] == nodes[-1]]
        # Summed from the source, as a search for neighbours does, so that both round alike.
        sums = np.concatenate([first, graph.lengths_between(nodes[:-1], nodes[1:]), last]).cumsum(dtype=float)
        return nodes, sums[:-1], float(sums[-1])

    def _scratch_memory(self) -> tuple[Floats, Ints32, Ints32, Floats, Ints]:
        try:
            return self._scratch.pop()
        except IndexError:
            nodes, pushes = (
                (2, self._graph.node_count),
                (2, 2 * len(self._graph.targets) + self._graph.node_count),
            )
            parents, touched = np.empty(nodes, np.int32), np.empty(nodes, np.int32)
            return np.full(nodes, np.inf), parents, touched, np.empty(pushes), np.empty(pushes, np.int64)
