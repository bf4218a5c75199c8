"""Selecting and joining nodes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lamella.arrays import Floats32, Ints, Ints32, Mask
from lamella.index.records import Model, Nodes
from lamella.index.space import fills_gaps


def take(nodes: Nodes, rows: slice | Ints | Ints32) -> Nodes:
    extras = {name: part[rows] for name, part in nodes.extras.items()}
    return Nodes(nodes.points[rows], nodes.tensors[rows], extras)


def join(first: Nodes, *others: Nodes, room: Nodes | None = None) -> Nodes:
    """If `first` is the start of `room`, the others are written after it there, which spares a copy."""
    parts = [first, *(each for each in others if len(each.points))]
    if len(parts) == 1:
        return first

    def stacked(array_of: Callable[[Nodes], NDArray[Any]]) -> NDArray[Any]:
        if room is None:
            return np.concatenate([array_of(each) for each in parts])
        whole = array_of(room)[: sum(len(each.points) for each in parts)]
        np.concatenate([array_of(each) for each in parts[1:]], out=whole[len(first.points) :])
        return whole

    extras = {name: stacked(lambda each, name=name: each.extras[name]) for name in first.extras}  # type: ignore[misc]
    return Nodes(stacked(lambda each: each.points), stacked(lambda each: each.tensors), extras)


def with_extras(nodes: Nodes, **extras: NDArray[Any]) -> Nodes:
    return replace(nodes, extras=nodes.extras | extras)


def plain(points: NDArray[np.float32]) -> Nodes:
    """Nodes with no tensors and no extras."""
    return Nodes(points, np.empty((len(points), 0), np.float32), {})


def located(points: Floats32, doubts: Floats32, model: Model) -> Nodes:
    """Nodes with no tensors, and with their doubts if the model has any use for those."""
    return with_extras(plain(points), doubt=doubts[:, None]) if fills_gaps(model) else plain(points)


def doubts_of(nodes: Nodes) -> Floats32:
    """Empty if no node has any."""
    doubts = nodes.extras.get("doubt", np.empty((0, 1), np.float32))[:, 0]
    return doubts if doubts.any() else doubts[:0]


def are_empty(model: Model, nodes: Nodes) -> Mask:
    """Which nodes stand for a row that has no value."""
    doubts = nodes.extras.get("doubt", np.zeros((len(nodes.points), 1), np.float32))
    return doubts[:, 0] >= model.constants.empty_doubt


def search_space(nodes: Nodes) -> Floats32:
    """The coordinates in which candidates are Euclidean neighbours."""
    return nodes.extras.get("ball", nodes.points)
