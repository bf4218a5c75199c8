"""The sparse graph that searches run on."""

from typing import NamedTuple

import numpy as np

from lamella.arrays import Floats32, Ints, Ints32


class Edges(NamedTuple):
    """A list of directed edges."""

    sources: Ints32
    targets: Ints32
    lengths: Floats32

    def joined(self, other: "Edges") -> "Edges":
        return Edges._make(map(np.concatenate, zip(self, other, strict=True)))


NO_EDGES = Edges(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))


class Graph(NamedTuple):
    """Compressed rows: node i's edges are `starts[i]:starts[i + 1]`, shortest first.

    Every edge stands in both directions with the same finite, positive length.
    """

    starts: Ints
    targets: Ints32
    lengths: Floats32

    @property
    def node_count(self) -> int:
        return len(self.starts) - 1

    def edges(self) -> Edges:
        sources = np.repeat(np.arange(self.node_count, dtype=np.int32), np.diff(self.starts))
        return Edges(sources, self.targets, self.lengths)

    def lengths_between(self, sources: Ints, targets: Ints) -> Floats32:
        """The length of the edge from each source to its target, which must exist."""
        degrees = self.starts[sources + 1] - self.starts[sources]
        pair = np.repeat(np.arange(len(sources)), degrees)
        edges = self.starts[sources][pair] + np.arange(len(pair)) - (np.cumsum(degrees) - degrees)[pair]
        hits = self.targets[edges] == targets[pair]
        return np.asarray(self.lengths[edges[hits][np.unique(pair[hits], return_index=True)[1]]])

    @classmethod
    def from_edges(cls, edges: Edges, node_count: int) -> "Graph":
        """Arrange edges that are already symmetric. Nearly linear when most are in order."""
        sources, targets, lengths = edges
        # Positive floats order as their bit patterns do, so one integer key sorts by source, then length.
        keys = sources.astype(np.int64) << 32 | lengths.view(np.int32)
        if not np.all(keys[:-1] <= keys[1:]):
            order = np.argsort(keys, kind="stable")
            targets, lengths = targets[order], lengths[order]
        starts = np.zeros(node_count + 1, np.int64)
        np.cumsum(np.bincount(sources, minlength=node_count), out=starts[1:])
        return cls(starts, targets, lengths)
