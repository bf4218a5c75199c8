"""The edge rule: which candidates a node is joined to, and at what length. Building and placing share it."""

from dataclasses import replace

import numpy as np

from lamella.arrays import Floats, Floats32, Ints, Ints32
from lamella.graph.assemble import as_lengths, bridges, components, symmetric
from lamella.graph.csr import Edges
from lamella.graph.lengths import tensor_lengths
from lamella.index.records import Model, Nodes


def take(nodes: Nodes, rows: slice | Ints | Ints32) -> Nodes:
    return Nodes(
        nodes.points[rows], nodes.tensors[rows], {name: part[rows] for name, part in nodes.extras.items()}
    )


def join(first: Nodes, second: Nodes) -> Nodes:
    """Both sets of nodes, with the extras that `second` has."""
    extras = {name: np.concatenate([first.extras[name], part]) for name, part in second.extras.items()}
    return Nodes(
        np.concatenate([first.points, second.points]), np.concatenate([first.tensors, second.tensors]), extras
    )


def local_lengths(model: Model, sources: Nodes, nodes: Nodes, targets: Ints32) -> Floats:
    lengths = tensor_lengths(sources.points, sources.tensors, nodes.points, nodes.tensors, targets)
    if model.kind == "laminar":
        return lengths
    none = np.empty((len(targets), 0), np.float32)
    return np.sqrt(lengths * tensor_lengths(sources.points, none, nodes.points, none, targets))


def choose(model: Model, sources: Nodes, nodes: Nodes, candidates: Ints32) -> tuple[Nodes, Ints32, Floats]:
    lengths = local_lengths(model, sources, nodes, candidates)
    if model.kind == "laminar":
        return sources, candidates, lengths
    order = np.argsort(lengths, axis=1)[:, : model.settings["neighbours"]]
    targets, lengths = np.take_along_axis(candidates, order, 1), np.take_along_axis(lengths, order, 1)
    extras = {"neighbours": targets, "scale": as_lengths(lengths.mean(axis=1, keepdims=True))}
    return replace(sources, extras=extras), targets, lengths


def weigh(model: Model, sources: Nodes, nodes: Nodes, targets: Ints32, lengths: Floats) -> Floats32:
    if model.kind == "adaptive":
        own, theirs = sources.extras["neighbours"], nodes.extras["neighbours"]
        shared = np.array([np.isin(theirs[row], mine).sum(1) for row, mine in zip(targets, own, strict=True)])
        shared = shared.reshape(targets.shape)
        scales = sources.extras["scale"].astype(np.float64) * nodes.extras["scale"][targets, 0]
        lengths = (lengths / scales**0.25) ** 3 / (0.02 + shared / (2 * own.shape[1] - shared)) ** 2
    return as_lengths(lengths / model.settings["unit"])


def connect(model: Model, nodes: Nodes, first: int, targets: Ints32, lengths: Floats) -> Edges:
    """The edges of the nodes from `first` on, with bridges. The earlier nodes are already connected."""
    weights = weigh(model, take(nodes, slice(first, None)), nodes, targets, lengths)
    sources = np.repeat(np.arange(first, len(nodes.points), dtype=np.int32), targets.shape[1])
    edges = Edges(sources, targets.ravel(), weights.ravel())
    merged = np.maximum(np.arange(len(nodes.points), dtype=np.int32) - max(first - 1, 0), 0)
    labels = components(merged[edges.sources], merged[edges.targets], int(merged[-1]) + 1)[merged]
    if labels.max() > 0:
        starts, ends = bridges(nodes.points, labels)
        shore = take(nodes, starts)
        spans = weigh(model, shore, nodes, ends[:, None], local_lengths(model, shore, nodes, ends[:, None]))
        edges = Edges(
            np.append(edges.sources, starts), np.append(edges.targets, ends), np.append(edges.lengths, spans)
        )
    return symmetric(edges)
