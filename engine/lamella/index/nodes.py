"""Selecting and joining nodes."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lamella.arrays import Floats32, Ints, Ints32
from lamella.index.records import Nodes


def take(nodes: Nodes, rows: slice | Ints | Ints32) -> Nodes:
    extras = {name: part[rows] for name, part in nodes.extras.items()}
    return Nodes(nodes.points[rows], nodes.tensors[rows], extras)


def join(first: Nodes, second: Nodes) -> Nodes:
    if not len(second.points):
        return first
    return Nodes(
        np.concatenate([first.points, second.points]),
        np.concatenate([first.tensors, second.tensors]),
        {name: np.concatenate([part, second.extras[name]]) for name, part in first.extras.items()},
    )


def with_extras(nodes: Nodes, **extras: NDArray[Any]) -> Nodes:
    return replace(nodes, extras=nodes.extras | extras)


def plain(points: NDArray[np.float32]) -> Nodes:
    """Nodes with no tensors and no extras."""
    return Nodes(points, np.empty((len(points), 0), np.float32), {})


def search_space(nodes: Nodes) -> Floats32:
    """The coordinates in which candidates are Euclidean neighbours."""
    return nodes.extras.get("ball", nodes.points)
