"""Divides a graph among some of its nodes, which lets a sample stand for a large archive."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from lamella.arrays import Floats, Ints, Ints32
from lamella.graph.csr import Graph


def as_matrix(graph: Graph) -> csr_array:
    shape = (graph.node_count, graph.node_count)
    # The searches of SciPy 1.14 take only 32-bit indices.
    starts = graph.starts.astype(np.int32) if len(graph.targets) < 2**31 else graph.starts
    return csr_array((graph.lengths.astype(np.float64), graph.targets, starts), shape)


def is_connected(graph: Graph) -> bool:
    return bool(connected_components(as_matrix(graph), connection="strong")[0] <= 1)


def cells(graph: Graph, centres: Ints32) -> tuple[Ints, Floats]:
    """For every node, the index of its nearest centre and the length of the way there."""
    lengths, _, owners = dijkstra(as_matrix(graph), indices=centres, min_only=True, return_predecessors=True)
    index_of = np.zeros(graph.node_count, np.int64)
    index_of[centres] = np.arange(len(centres))
    return index_of[owners], lengths


def between_cells(graph: Graph, centres: Ints32) -> tuple[Floats, Ints]:
    """Path lengths between the centres, and each node's cell, from one search and not one a centre.

    A path may only hop between the centres of touching cells, so its length is an upper bound.
    """
    cell, depth = cells(graph, centres)
    sources, targets, lengths = graph.edges()
    crossing = cell[sources] != cell[targets]
    sources, targets, lengths = sources[crossing], targets[crossing], lengths[crossing]
    hops = np.full(len(centres) ** 2, np.inf)
    np.minimum.at(
        hops, cell[sources] * len(centres) + cell[targets], depth[sources] + lengths + depth[targets]
    )
    hops[np.isinf(hops)] = 0
    own_cell = cell[centres]  # Equal items share a node, and so a cell.
    return dijkstra(csr_array(hops.reshape(len(centres), -1)))[np.ix_(own_cell, own_cell)], cell
