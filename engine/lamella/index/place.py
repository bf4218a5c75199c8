"""Joins new points to a built index, by the rule that built it and with no retraining."""

from functools import cached_property

import numpy as np
from numba import njit

from lamella.arrays import Floats, Floats32, Ints, Ints32
from lamella.graph.csr import NO_EDGES, Graph
from lamella.graph.lengths import euclidean_lengths
from lamella.graph.neighbours import nearest_neighbours
from lamella.graph.walk import nearest_stored
from lamella.index import adaptive, edges
from lamella.index.geometry import Geometry, search_space
from lamella.index.nodes import join, plain, take
from lamella.index.records import Extension, Links, Model, Nodes
from lamella.index.space import distinct_rows, project
from lamella.parallel import map_slices

_NO_LISTS = np.empty((0, 0), np.int32)


class Placer:
    def __init__(self, model: Model, nodes: Nodes, graph: Graph) -> None:
        self._model, self._nodes, self._graph = model, nodes, graph

    def link(self, features: Floats) -> list[Links]:
        """For each row, its edges to stored nodes."""
        points = project(self._model, features)
        if len(self._nodes.points) == 1:  # no column varies, so every row is at that node
            return [_at_node(0) for _ in points]
        blocks = map_slices(lambda part: self._link(points[part]), len(points), 256)
        return [links for block in blocks for links in block]

    def extend(self, features: Floats) -> Extension:
        """The nodes and edges that add these rows. A row that equals a node, stored or new, shares it."""
        points = project(self._model, features)
        if self._model.kind == "euclidean" or len(self._nodes.points) == 1:
            return self._extend_plain(points)
        firsts, distinct_of_row = distinct_rows(points)
        new = self._geometry.describe(points[firsts])
        candidates = self._stored_candidates(search_space(new))
        node_of_distinct = self._twins(new.points)
        fresh = np.flatnonzero(node_of_distinct < 0)
        node_of_distinct[fresh] = len(self._nodes.points) + np.arange(len(fresh))
        node_of_row = node_of_distinct[distinct_of_row]
        if len(fresh) == 0:
            return Extension(take(self._nodes, fresh), NO_EDGES, node_of_row)

        new, _, _ = self._settle(take(new, fresh), candidates[fresh])
        nodes = join(self._nodes, new)
        added = slice(len(self._nodes.points), None)
        new = take(nodes, added)  # a view, so that what is written to it below reaches `nodes`
        targets = self._all_candidates(nodes, new, candidates[fresh])
        lengths = edges.measure(self._model, new, nodes, targets)
        if self._model.kind == "adaptive":
            k = self._model.settings["neighbours"]
            new.extras["scale"][:] = adaptive.scales(lengths, k)
            targets, lengths = adaptive.keep(nodes, targets, lengths, k)
            new.extras["neighbours"][:] = targets
        return Extension(new, edges.connect(self._model, nodes, added.start, targets, lengths), node_of_row)

    @cached_property
    def _geometry(self) -> Geometry:
        return Geometry(self._model)

    @cached_property
    def _by_first_axis(self) -> tuple[Ints, Floats]:
        firsts = self._nodes.points[:, 0].astype(np.float64)
        order = firsts.argsort()
        return order, firsts[order]

    def _twins(self, points: Floats32) -> Ints32:
        """The stored node that each point equals, to the rounding of float32; -1 where there is none."""
        return _find_twins(points, self._nodes.points, *self._by_first_axis)

    def _link(self, points: Floats32) -> list[Links]:
        if self._model.kind == "laminar":
            new = self._geometry.describe(points)
            candidates = self._stored_candidates(search_space(new))
        else:
            # The flow was trained on blurred points, so the nearest node's tensor is as good as a new one.
            candidates = self._stored_candidates(points)
            new = Nodes(points, self._nodes.tensors.take(candidates[:, 0], axis=0), {})
        new, targets, lengths = self._settle(new, candidates)
        weights = edges.weigh(self._model, new, self._nodes, targets, lengths)
        rows = zip(self._twins(points).tolist(), targets, weights, strict=True)
        return [_at_node(twin) if twin >= 0 else Links(to, by) for twin, to, by in rows]

    def _settle(self, new: Nodes, candidates: Ints32) -> tuple[Nodes, Ints32, Floats32]:
        """The new nodes with their extras, and their neighbours and local distances, among stored nodes."""
        lengths = edges.measure(self._model, new, self._nodes, candidates)
        if self._model.kind == "laminar":
            return new, candidates, lengths
        new, kept = adaptive.settle(new, self._nodes, candidates, lengths, self._model.settings["neighbours"])
        return new, new.extras["neighbours"], kept

    def _stored_candidates(self, places: Floats32) -> Ints32:
        count = min(self._model.settings["candidates"], len(self._nodes.points))
        listed = self._nodes.extras.get("neighbours", _NO_LISTS)
        return nearest_stored(places, search_space(self._nodes), self._graph, listed, count)

    def _all_candidates(self, nodes: Nodes, new: Nodes, stored: Ints32) -> Ints32:
        """The nearest among the `stored` candidates and the other new nodes."""
        if len(new.points) == 1:
            return stored
        count = self._model.settings["candidates"]
        others = nearest_neighbours(search_space(new), min(count, len(new.points) - 1)).indices
        both = np.hstack([stored, others + len(self._nodes.points)])
        gaps = euclidean_lengths(search_space(new), search_space(nodes), both)
        return np.take_along_axis(both, gaps.argsort(axis=1)[:, :count], axis=1)

    def _extend_plain(self, points: Floats32) -> Extension:
        stored = self._nodes.points
        # Only a node that shares a new row's first coordinate can equal it, so few nodes need sorting.
        suspects = np.flatnonzero(np.isin(stored[:, 0], points[:, 0]))
        firsts, numbers = distinct_rows(np.concatenate([stored[suspects], points]))
        known, fresh = firsts[firsts < len(suspects)], firsts[firsts >= len(suspects)] - len(suspects)
        node_of_distinct = np.append(suspects[known], len(stored) + np.arange(len(fresh))).astype(np.int32)
        return Extension(plain(points[fresh]), NO_EDGES, node_of_distinct[numbers[len(suspects) :]])


@njit(cache=True, nogil=True, fastmath=True)
def _find_twins(points: Floats32, stored: Floats32, order: Ints, firsts: Floats) -> Ints32:
    twins = np.empty(len(points), np.int32)
    for row, point in enumerate(points):
        twins[row], least = -1, 1e-28
        for value in point:
            least += (1e-7 * value) ** 2
        slot, last = np.searchsorted(firsts, point[0] - least**0.5), point[0] + least**0.5
        while slot < len(firsts) and firsts[slot] <= last:
            node, slot = order[slot], slot + 1
            square = 0.0
            for axis in range(len(point)):
                square += (np.float64(point[axis]) - stored[node, axis]) ** 2
            if square < least:
                twins[row], least = node, square
    return twins


def _at_node(node: int) -> Links:
    return Links(np.array([node], np.int32), np.zeros(1, np.float32))
