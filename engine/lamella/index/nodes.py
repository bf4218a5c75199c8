"""Selecting and joining nodes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lamella.arrays import Floats32, Ints, Ints32, Mask
from lamella.index.records import Model, Nodes
from lamella.index.space import fills_gaps

VARIANCE = "doubt"
"""The stored name of the extra that holds each node's imputation variance."""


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


def located(points: Floats32, variances: Floats32, model: Model) -> Nodes:
    """Nodes with no tensors, and with their imputation variances if the model fills gaps."""
    return with_extras(plain(points), doubt=variances[:, None]) if fills_gaps(model) else plain(points)


def variances_of(nodes: Nodes) -> Floats32:
    """The imputation variances. Empty if all are 0."""
    variances = nodes.extras.get(VARIANCE, np.empty((0, 1), np.float32))[:, 0]
    return variances if variances.any() else variances[:0]


def are_empty(model: Model, nodes: Nodes) -> Mask:
    """Which nodes stand for a row that has no value."""
    variances = nodes.extras.get(VARIANCE, np.zeros((len(nodes.points), 1), np.float32))
    return variances[:, 0] >= model.constants.empty_variance


def search_space(nodes: Nodes) -> Floats32:
    """The coordinates in which candidates are Euclidean neighbours."""
    return nodes.extras.get("ball", nodes.points)
