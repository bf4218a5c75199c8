"""The lengths of a metric's edges, and the bridges that connect them."""

import numpy as np

from lamella.arrays import Floats32, Ints32
from lamella.graph.assemble import as_lengths, bridges, components, symmetric
from lamella.graph.csr import Edges
from lamella.graph.lengths import tensor_lengths
from lamella.index import adaptive
from lamella.index.nodes import take
from lamella.index.records import Model, Nodes
from lamella.parallel import map_slices

SOURCES = 1024


def measure(model: Model, sources: Nodes, nodes: Nodes, targets: Ints32) -> Floats32:
    """The local distance from each source to each of its `targets` among `nodes`."""

    def block(part: slice) -> Floats32:
        some = take(sources, part)
        if model.kind == "adaptive":
            return adaptive.local_lengths(some, nodes, targets[part])
        return as_lengths(
            tensor_lengths(some.points, some.tensors, nodes.points, nodes.tensors, targets[part])
        )

    return np.concatenate(map_slices(block, len(targets), SOURCES))


def weigh(model: Model, sources: Nodes, nodes: Nodes, targets: Ints32, lengths: Floats32) -> Floats32:
    """Edge lengths from local distances. Under `laminar` they are the same."""
    if model.kind == "laminar":
        return lengths

    def block(part: slice) -> Floats32:
        terms = adaptive.terms(model, take(sources, part), nodes, targets[part], lengths[part])
        return as_lengths(terms @ model.parameters["term_weights"])

    return np.concatenate(map_slices(block, len(targets), SOURCES))


def connect(model: Model, nodes: Nodes, first: int, targets: Ints32, lengths: Floats32) -> Edges:
    """The edges of the nodes from `first` on, with bridges. The earlier nodes are already connected."""
    numbers = np.arange(len(nodes.points), dtype=np.int32)
    weights = weigh(model, take(nodes, slice(first, None)), nodes, targets, lengths)
    edges = Edges(np.repeat(numbers[first:], targets.shape[1]), targets.ravel(), weights.ravel())
    merged = np.maximum(numbers - max(first - 1, 0), 0)
    labels = components(merged[edges.sources], merged[edges.targets], int(merged[-1]) + 1)[merged]
    if labels.max() > 0:
        starts, ends = bridges(nodes.points, labels)
        shore, across = take(nodes, starts), ends[:, None]
        spans = weigh(model, shore, nodes, across, measure(model, shore, nodes, across))
        edges = Edges(
            np.append(edges.sources, starts), np.append(edges.targets, ends), np.append(weights, spans)
        )
    return symmetric(edges)
