"""Joins new points to a built index, by the rule that built it and with no retraining."""

from functools import cached_property

import numpy as np

from lamella.arrays import Floats, Floats32, Ints32
from lamella.graph.csr import Edges, Graph
from lamella.graph.neighbours import nearest_neighbours
from lamella.graph.walk import nearest_stored
from lamella.index import rule
from lamella.index.geometry import Geometry, search_space
from lamella.index.records import Extension, Links, Model, Nodes
from lamella.index.space import distinct_rows, project

NO_EDGES = Edges(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))


class Placer:
    def __init__(self, model: Model, nodes: Nodes, graph: Graph) -> None:
        self._model, self._nodes, self._graph = model, nodes, graph

    @cached_property
    def _geometry(self) -> Geometry:
        return Geometry(self._model)

    def link(self, features: Floats) -> list[Links]:
        """For each row, its edges to stored nodes, shortest first."""
        new = self._geometry.describe(project(self._model, features))
        candidates = self._stored_candidates(new)
        twins = self._twins(new.points, candidates)
        new, targets, lengths = rule.choose(self._model, new, self._nodes, candidates)
        weights = rule.weigh(self._model, new, self._nodes, targets, lengths)
        return [
            Links(np.array([twin], np.int32), np.zeros(1, np.float32))
            if twin >= 0
            else Links(row[order], weight[order])
            for twin, row, weight, order in zip(twins, targets, weights, weights.argsort(axis=1), strict=True)
        ]

    def extend(self, features: Floats) -> Extension:
        """The nodes and edges that add these rows. A row that equals a node, stored or new, shares it."""
        stored = len(self._nodes.points)
        points = project(self._model, features)
        if self._model.kind == "euclidean":
            return self._extend_plain(points)
        firsts, distinct_of_row = distinct_rows(points)
        new = self._geometry.describe(points[firsts])
        candidates = self._stored_candidates(new)
        node_of_distinct = self._twins(new.points, candidates)
        fresh = np.flatnonzero(node_of_distinct < 0)
        node_of_distinct[fresh] = stored + np.arange(len(fresh))
        node_of_row = node_of_distinct[distinct_of_row]
        if len(fresh) == 0:
            return Extension(rule.take(self._nodes, fresh), NO_EDGES, node_of_row)

        new, candidates = rule.take(new, fresh), candidates[fresh]
        if len(fresh) > 1:
            count = min(self._model.settings["candidates"], len(fresh) - 1)
            candidates = np.hstack(
                [candidates, stored + nearest_neighbours(search_space(new), count).indices]
            )
        nodes = rule.join(self._nodes, new)
        gaps = np.square(search_space(nodes)[candidates] - search_space(new)[:, None]).sum(axis=2)
        candidates = np.take_along_axis(
            candidates, gaps.argsort(axis=1)[:, : self._model.settings["candidates"]], 1
        )
        new, targets, lengths = rule.choose(self._model, new, nodes, candidates)
        edges = rule.connect(self._model, rule.join(self._nodes, new), stored, targets, lengths)
        return Extension(new, edges, node_of_row)

    def _extend_plain(self, points: Floats32) -> Extension:
        stored = self._nodes.points
        # Only nodes that share a new row's sum can equal it, which spares sorting all the stored rows.
        suspects = np.flatnonzero(np.isin(stored.sum(axis=1), points.sum(axis=1)))
        firsts, numbers = distinct_rows(np.concatenate([stored[suspects], points]))
        fresh = firsts[firsts >= len(suspects)] - len(suspects)
        node_of_distinct = np.append(
            suspects[firsts[firsts < len(suspects)]], len(stored) + np.arange(len(fresh))
        )
        new = Nodes(points[fresh], np.empty((len(fresh), 0), np.float32), {})
        return Extension(new, NO_EDGES, node_of_distinct[numbers[len(suspects) :]].astype(np.int32))

    def _stored_candidates(self, new: Nodes) -> Ints32:
        count = min(self._model.settings["candidates"], len(self._nodes.points))
        return nearest_stored(search_space(new), search_space(self._nodes), self._graph, count)

    def _twins(self, points: Floats32, candidates: Ints32) -> Ints32:
        """The stored node that each point equals, to the rounding of float32; -1 where there is none."""
        nearest = candidates[:, 0]
        gaps = np.abs(self._nodes.points[nearest] - points).max(axis=1)
        return np.where(gaps <= 2e-7 * np.abs(points).max(axis=1), nearest, np.int32(-1))
