"""Joins new points to a built index, by the rule that built it and with no retraining."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from lamella.arrays import Floats, Floats32, Ints, Ints32
from lamella.compiling import fixed_to
from lamella.graph.csr import NO_EDGES, Edges, Graph
from lamella.graph.joining import symmetric_graph
from lamella.graph.lengths import euclidean_lengths
from lamella.graph.neighbours import nearest_neighbours
from lamella.graph.walk import Pace, Terrain, nearest_stored, terrain
from lamella.index.nodes import doubts_of, join, located, plain, search_space, take
from lamella.index.records import Extension, Links, Model, Nodes
from lamella.index.residual import Residual
from lamella.index.space import distinct_rows, locate, row_keys, rows_differ
from lamella.metrics.geodesic import edges, settling
from lamella.metrics.geodesic.partial import is_vague, partial_links
from lamella.metrics.geodesic.rule import rule_of, sites_of
from lamella.metrics.geodesic.twins import Hosts, find_hosts, hosts_among, least_length, split_twins
from lamella.parallel import map_slices

LINKED_AT_ONCE = 256
_NO_DOUBTS = np.zeros(LINKED_AT_ONCE, np.float32)


class Placer:
    def __init__(
        self, model: Model, nodes: Nodes, graph: Graph, load_items: Callable[[], tuple[Floats, Ints32]]
    ) -> None:
        """`load_items` gives the features and the nodes of the items in the index. Most rows need neither."""
        self._model, self._nodes, self._graph = model, nodes, graph
        self._load_items, self._residual = load_items, Residual(model)
        self._columns = settling.column_table(model)

    def link(self, features: Floats) -> list[Links]:
        """For each row, its edges to stored nodes."""
        if len(features) > LINKED_AT_ONCE:
            blocks = map_slices(lambda part: self.link(features[part]), len(features), LINKED_AT_ONCE)
            return [links for block in blocks for links in block]
        points = self._whole_points(features)
        is_whole = len(points) == len(features)
        points, doubts = (points, _NO_DOUBTS[: len(points)]) if is_whole else locate(self._model, features)
        hosts, targets, lengths = self._link(points, doubts)
        linked = [Links(targets[row], lengths[row]) for row in range(len(points))]
        if is_whole and not self._has_residuals and hosts.tolist().count(-1) == len(hosts):
            return linked

        equals, least = self._equals(features, hosts), np.array([least_length(self._model)])
        for row in np.flatnonzero(hosts >= 0).tolist():
            linked[row] = Links(hosts[row : row + 1], least)
        for row in np.flatnonzero(doubts).tolist():
            if is_vague(self._model, self._nodes, features[row], doubts[row]):
                linked[row] = partial_links(self._model, self._nodes, features[row], *self._items)
                equals[row] = -1 if doubts[row] >= self._model.constants.empty_doubt else equals[row]
        if self._residual.exists:
            for row, own in enumerate(self._residual(features)):
                linked[row] = self._lengthened(linked[row], points[row], own)
        for row in np.flatnonzero(equals >= 0).tolist():
            linked[row] = Links(equals[row : row + 1], np.zeros(1))
        return linked

    def extend(self, features: Floats, room: Nodes | None = None) -> Extension:
        """The nodes and edges that add these rows. Equal rows, stored or new, share a node.

        `room`, if given, starts with the stored nodes and has a spare one for each row.
        """
        points, doubts = locate(self._model, features)
        if self._model.kind == "euclidean":
            return self._extend_plain(points)
        stored, node_of_row = len(self._nodes.points), find_hosts(self._hosts, points)
        equals, free = self._equals(features, node_of_row), np.flatnonzero(node_of_row < 0)
        firsts, numbers = distinct_rows(points[free])
        nodes, chosen = self._grow(take(located(points, doubts, self._model), free[firsts]), room)

        empty = doubts >= self._model.constants.empty_doubt
        equals[empty] = -1
        is_twin = equals < 0
        is_twin[free] = rows_differ(features[free], features[free[firsts][numbers]]) | empty[free]
        is_twin[free[firsts]] = False
        node_of_row[free] = stored + numbers
        node_of_row = np.where(equals < 0, node_of_row, equals)
        twins, twin_rows = split_twins(self._model, nodes, features, node_of_row, np.flatnonzero(is_twin))
        nodes = join(nodes, twins.nodes, room=room)
        new_edges = symmetric_graph(len(nodes.points), *chosen, twins.edges).edges()
        if self._residual.exists and len(new_edges.sources):
            residuals = np.vstack([self._residuals, self._residual(features[np.r_[free[firsts], twin_rows]])])
            new_edges = edges.lengthened(self._model, nodes, new_edges, self._residual, residuals)
        return Extension(take(nodes, slice(stored, None)), new_edges, twins.node_of_row)

    @cached_property
    def _hosts(self) -> Hosts:
        return hosts_among(self._nodes.points)

    @cached_property
    def _terrain(self) -> Terrain:
        constants, stored = self._model.constants, len(self._nodes.points)
        stride = 1 if stored <= constants.scanned_points else stored // constants.walk_entries
        pace = Pace(stride, constants.walk_beam, float(constants.walk_slack), constants.walk_hop)
        listed = self._nodes.extras.get("neighbours", np.empty((0, 0), np.int32))
        return terrain(search_space(self._nodes), doubts_of(self._nodes), self._graph, listed, pace)

    @cached_property
    def _ground(self) -> settling.Ground:
        rule, weights = rule_of(self._model, self._nodes), self._model.parameters["term_weights"]
        return rule, weights, sites_of(self._nodes), self._terrain, self._hosts, self._candidate_count

    @cached_property
    def _compiled_link(self) -> Callable[..., tuple[Ints32, Ints32, Floats]]:
        return fixed_to(settling.link, self._ground, np.empty((0, 0), np.float32), np.empty(0, np.float32))

    @property
    def _candidate_count(self) -> int:
        return int(min(self._model.settings["candidates"], len(self._nodes.points)))

    @cached_property
    def _has_residuals(self) -> bool:
        """Whether a row that keeps to the constant columns may still be set apart by residuals."""
        return self._residual.has_span or (self._residual.exists and bool(self._residuals.any()))

    @cached_property
    def _items(self) -> tuple[Floats, Ints32]:
        features, node_of_item = self._load_items()
        return features.reshape(len(node_of_item), len(self._model.parameters["gain"])), node_of_item

    @cached_property
    def _residuals(self) -> Floats:
        """A row a node. One whose items were removed counts as a node of the build."""
        features, node_of_item = self._items
        of_items = self._residual(features)
        residuals = np.zeros((len(self._nodes.points), of_items.shape[1]))
        residuals[node_of_item[::-1]] = of_items[::-1]
        return residuals

    @cached_property
    def _items_by_place(self) -> tuple[Ints, Floats32]:
        """In order of their nodes' first coordinate."""
        places = self._nodes.points[self._items[1], 0]
        order = places.argsort()
        return order, places[order]

    def _equals(self, features: Floats, hosts: Ints32) -> Ints32:
        """For each row, the node of a stored item with the same features, or -1."""
        equals, rows = np.full(len(hosts), -1, np.int32), np.flatnonzero(hosts >= 0)
        if len(rows):
            (stored, node_of_item), (order, places) = self._items, self._items_by_place
            near = self._nodes.points[np.unique(hosts[rows])]
            slack = 1e-6 * np.linalg.norm(near, axis=1) + 1e-12  # Rounding may have picked another host.
            spans = map(
                slice,
                places.searchsorted(near[:, 0] - slack),
                places.searchsorted(near[:, 0] + slack, "right"),
            )
            items = np.concatenate([order[span] for span in spans])
            node_of = dict(zip(row_keys(stored[items]).tolist(), node_of_item[items], strict=True))
            equals[rows] = [node_of.get(key, -1) for key in row_keys(features[rows]).tolist()]
        return equals

    def _whole_points(self, features: Floats) -> Floats32:
        """See `project_whole`. It is given a plain copy, since any other layout would compile it anew."""
        columns, constants = self._columns, self._model.constants
        if columns is None or features.shape[1:] != columns.shape[:1]:
            return self._nodes.points[:0]
        limits = constants.farthest, constants.grid, constants.blind_tolerance
        return settling.project_whole(
            columns, self._model.parameters["axes"], *limits, np.array(features, np.float64, order="C")
        )

    def _link(self, points: Floats32, doubts: Floats32) -> tuple[Ints32, Ints32, Floats]:
        """See `settling.link`."""
        if (
            "candidate_recall" not in self._model.settings
        ):  # It was built on one point, on which all rows fall.
            return (
                find_hosts(self._hosts, points),
                np.empty((len(points), 0), np.int32),
                np.empty((len(points), 0)),
            )
        if self._model.kind == "adaptive":
            return self._compiled_link(self._ground, points, doubts)
        new, targets = self._describe(plain(points))
        lengths = edges.measure(self._model, new, self._nodes, targets)
        return find_hosts(self._hosts, points), targets, lengths.astype(np.float64)

    def _lengthened(self, links: Links, point: Floats32, residual: Floats) -> Links:
        gap = np.linalg.norm(self._nodes.points[links.targets] - point, axis=1).min(keepdims=True)
        steps = self._residual.steps(residual - self._residuals[links.targets], gap)
        return Links(links.targets, links.lengths + edges.residual_lengths(self._model, self._nodes, steps))

    def _grow(self, new: Nodes, room: Nodes | None) -> tuple[Nodes, list[Edges]]:
        """All nodes, with the new ones, and the edges of those."""
        if not len(new.points):
            return self._nodes, []
        parts = map_slices(lambda part: self._describe(take(new, part)), len(new.points), LINKED_AT_ONCE)
        nodes = join(self._nodes, *(described for described, _ in parts), room=room)
        added = slice(len(self._nodes.points), None)
        new = take(nodes, added)  # a view, so that what is written to it below reaches `nodes`
        targets = self._all_candidates(nodes, new, np.concatenate([candidates for _, candidates in parts]))
        lengths = edges.measure(self._model, new, nodes, targets)
        if self._model.kind == "adaptive":
            targets, lengths = edges.choose(self._model, nodes, targets, lengths)
            new.extras["neighbours"][:] = targets
        return nodes, edges.connect(self._model, nodes, added.start, targets, lengths)

    def _describe(self, new: Nodes) -> tuple[Nodes, Ints32]:
        """The new nodes with their tensors and extras, and their candidates, among the stored ones."""
        if self._model.kind == "laminar":
            from lamella.metrics.geodesic.geometry import describe  # Nothing else here needs torch.

            new = describe(self._model, new.points)
            return new, nearest_stored(self._terrain, search_space(new), self._candidate_count)
        rule, _, nodes, land, _, count = self._ground
        sites, _, candidates = settling.settle(rule, nodes, land, count, new.points, sites_of(new).doubt)
        extras = {name: getattr(sites, name) for name in self._nodes.extras}
        return Nodes(new.points, sites.tensors, extras), candidates

    def _all_candidates(self, nodes: Nodes, new: Nodes, stored: Ints32) -> Ints32:
        """The nearest among the `stored` candidates and the other new nodes."""
        if len(new.points) == 1:
            return stored
        count = self._model.settings["candidates"]
        most = min(count, len(new.points) - 1)
        others = nearest_neighbours(search_space(new), most, handicaps=doubts_of(new)).indices
        both = np.hstack([stored, others + len(self._nodes.points)])
        gaps = euclidean_lengths(search_space(new), search_space(nodes), both)
        if len(doubts := doubts_of(nodes)):
            gaps = np.square(gaps) + doubts[both]
        return np.take_along_axis(both, gaps.argsort(axis=1)[:, :count], axis=1)

    def _extend_plain(self, points: Floats32) -> Extension:
        """Twins share a node here, since `EuclideanIndex` tells them apart."""
        stored = self._nodes.points
        # Only a node that shares a new row's first coordinate can equal it, so few nodes need sorting.
        suspects = np.flatnonzero(np.isin(stored[:, 0], points[:, 0]))
        firsts, numbers = distinct_rows(np.concatenate([stored[suspects], points]))
        known, fresh = firsts[firsts < len(suspects)], firsts[firsts >= len(suspects)] - len(suspects)
        node_of_distinct = np.append(suspects[known], len(stored) + np.arange(len(fresh))).astype(np.int32)
        return Extension(plain(points[fresh]), NO_EDGES, node_of_distinct[numbers[len(suspects) :]])
