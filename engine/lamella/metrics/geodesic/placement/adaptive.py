"""Places points under `adaptive`: in compiled kernels, and without torch."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from lamella.arrays import Floats, Floats32, Ints32
from lamella.compiling import fixed_to
from lamella.index.nodes import VARIANCE
from lamella.index.records import Nodes
from lamella.metrics.geodesic import edges
from lamella.metrics.geodesic.placement import kernels
from lamella.metrics.geodesic.placement.placer import Placer
from lamella.metrics.geodesic.rule import arrays_of, rule_of


class AdaptivePlacer(Placer):
    def project_quickly(self, features: Floats) -> Floats32 | None:
        columns, constants = self._columns, self.model.constants
        if columns is None or features.shape[1:] != columns.shape[:1]:
            return None
        limits = constants.farthest, constants.grid, constants.blind_tolerance
        rows = np.array(features, np.float64, order="C")  # Any other layout would compile the kernel anew.
        points = kernels.project_whole(columns, self.model.parameters["axes"], *limits, rows)
        return points if len(points) == len(features) else None

    def link_points(self, points: Floats32, variances: Floats32) -> tuple[Ints32, Ints32, Floats]:
        return self._compiled_link(self._index, points, variances)

    def describe(self, new: Nodes) -> tuple[Nodes, Ints32]:
        rule, _, nodes, graph, _, count = self._index
        found, _, candidates = kernels.describe(
            rule, nodes, graph, count, new.points, arrays_of(new).variance
        )
        arrays = found._asdict() | {VARIANCE: found.variance}
        return Nodes(
            new.points, found.tensors, {name: arrays[name] for name in self.nodes.extras}
        ), candidates

    def choose(self, nodes: Nodes, candidates: Ints32, lengths: Floats32) -> tuple[Ints32, Floats32]:
        targets, lengths = edges.choose(self.model, nodes, candidates, lengths)
        nodes.extras["neighbours"][-len(targets) :] = targets
        return targets, lengths

    @cached_property
    def _columns(self) -> Floats | None:
        return kernels.column_table(self.model)

    @cached_property
    def _index(self) -> kernels.IndexArrays:
        stored, weights = self.stored, self.model.parameters["term_weights"]
        rule, nodes = rule_of(self.model, self.nodes), arrays_of(self.nodes)
        return rule, weights, nodes, stored.search_graph, stored.hosts, stored.candidate_count

    @cached_property
    def _compiled_link(self) -> Callable[..., tuple[Ints32, Ints32, Floats]]:
        return fixed_to(kernels.link, self._index, np.empty((0, 0), np.float32), np.empty(0, np.float32))
