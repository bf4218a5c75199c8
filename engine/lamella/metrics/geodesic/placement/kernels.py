"""Takes new rows through all the steps of `adaptive` in two compiled calls.

For one query, each call from Python costs about as much as a step does.
"""

import numpy as np
from numba.extending import register_jitable

from lamella.arrays import Floats, Floats32, Ints32
from lamella.compiling import kernel_over, prefetch_row
from lamella.graph import lengths as graph_lengths
from lamella.graph.walk import SearchGraph, nearest_stored
from lamella.index import transforms
from lamella.index.records import Model
from lamella.metrics.geodesic.collisions import Hosts, find_hosts
from lamella.metrics.geodesic.rule import (
    NodeArrays,
    Rule,
    affinities,
    edge_lengths,
    keep,
    local_distances,
    mean_heat,
    scales,
)

for _step in (transforms.scale, transforms.snap, transforms.bend):
    register_jitable(_step)


def column_table(model: Model) -> Floats | None:
    """What `project_whole` reads of each column. None if the model has no transforms."""
    names = "centre", "gain", "median", "knee", "stretch", "origin"
    return np.column_stack([model.parameters[n] for n in names]) if "knee" in model.parameters else None


@kernel_over(transforms)
def project_whole(
    columns: Floats, axes: Floats, farthest: float, grid: float, tolerance: float, features: Floats
) -> Floats32:
    """`space.project`; or no rows, if one has a gap or departs from a column that was taken for constant."""
    points, point = np.empty((len(features), axes.shape[1]), np.float32), np.empty(axes.shape[1])
    for row in range(len(features)):
        point[:] = 0.0
        for column in range(len(columns)):
            value, own = features[row, column], columns[column]
            if not np.isfinite(value) or (own[1] == 0 and abs(value - own[0]) > tolerance * abs(own[0])):
                return points[:0]
            value = transforms.snap(transforms.scale(value, own[0], own[1], farthest), grid)
            value = transforms.bend(value, own[2], own[3], own[4]) - own[5]
            for axis in range(len(point)):
                point[axis] += value * axes[column, axis]
        for axis in range(len(point)):
            points[row, axis] = point[axis]
    return points


@kernel_over(graph_lengths, Rule, SearchGraph)
def describe(
    rule: Rule, nodes: NodeArrays, graph: SearchGraph, count: int, points: Floats32, variance: Floats32
) -> tuple[NodeArrays, Floats32, Ints32]:
    """The arrays of new points, their local distances to their neighbours, and their `count` candidates."""
    candidates = nearest_stored(graph, points, count)
    for node in candidates.ravel():
        for array in (nodes.tensors, nodes.variance, nodes.scale):
            prefetch_row(array, node)
    # The flow was trained on blurred points, so the nearest node's tensor is as good as a new one.
    tensors = np.empty((len(points), nodes.tensors.shape[1]), np.float32)
    for row in range(len(points)):
        for entry in range(tensors.shape[1]):
            tensors[row, entry] = nodes.tensors[candidates[row, 0], entry]
    bare = NodeArrays(points, tensors, variance, nodes.scale[:0], nodes.neighbours[:0], nodes.heat[:0])
    lengths = local_distances(rule, bare, nodes, candidates)
    scale, (targets, kept) = scales(rule, lengths), keep(rule, nodes.scale, candidates, lengths)
    for node in targets.ravel():
        prefetch_row(nodes.heat, node)
        prefetch_row(nodes.neighbours, node)
    heat = mean_heat(nodes.heat, targets, affinities(rule, scale, nodes.scale, targets, kept))
    return NodeArrays(points, tensors, variance, scale, targets, heat), kept, candidates


IndexArrays = tuple[Rule, Floats, NodeArrays, SearchGraph, Hosts, int]
"""All that `link` reads of an index: the arguments of `describe`, `edge_lengths` and `find_hosts`."""


@kernel_over(graph_lengths, Rule, SearchGraph, Hosts)
def link(index: IndexArrays, points: Floats32, variances: Floats32) -> tuple[Ints32, Ints32, Floats]:
    """For each point: the node that it falls on or -1, its neighbours, and the lengths of its edges."""
    rule, weights, nodes, graph, hosts, count = index
    shape = len(points), min(rule.neighbours, count)
    targets, lengths = np.empty(shape, np.int32), np.empty(shape)
    for row in range(len(points)):  # One by one, so that each step finds in the cache what the last one read.
        new, kept, _ = describe(
            rule, nodes, graph, count, points[row : row + 1], variances[row : row + 1].reshape(1, 1)
        )
        own = edge_lengths(rule, weights, new, nodes, new.neighbours, kept)
        for edge in range(shape[1]):
            targets[row, edge], lengths[row, edge] = new.neighbours[0, edge], own[0, edge]
    return find_hosts(hosts, points), targets, lengths
