"""The sums over many rows that a scan needs. A process that scans much goes on to compiled ones."""

import sys
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lamella.arrays import Floats, Ints

_CELLS_A_BLOCK = 1 << 17
_cells_left = 300_000_000
"""NumPy takes about as long over these as Numba takes to load."""


def chosen_for(cells: int) -> ModuleType:
    """This module, or `kernels`, for a scan of so many cells."""
    global _cells_left
    _cells_left -= cells
    if _cells_left >= 0:
        return sys.modules[__name__]
    from lamella.metrics.overlap import kernels

    return kernels


def products(shifted: NDArray[Any], first: int, rows: NDArray[Any], chosen: Ints) -> Floats:
    """Of the chosen rows, from the cell `first` on: with each shifted query, and with themselves."""
    out, queries = np.empty((len(shifted) + 1, len(chosen))), shifted.astype(np.float64)
    for block in _blocks(rows, chosen):
        values = rows[chosen[block], first : first + shifted.shape[1]].astype(np.float64)
        out[:-1, block], out[-1, block] = queries @ values.T, np.einsum("ij,ij->i", values, values)
    return out


def squares(query: NDArray[Any], firsts: Ints, stops: Ints, rows: NDArray[Any], chosen: Ints) -> Floats:
    """The summed squared difference from each chosen row, between its first and stop."""
    out, cells = np.empty(len(chosen)), np.arange(len(query))
    for block in _blocks(rows, chosen):
        shared = (firsts[block, None] <= cells) & (cells < stops[block, None])
        differences = rows[chosen[block]] - query.astype(np.float64)
        out[block] = np.einsum("ijk,ijk,ij->i", differences, differences, shared)
    return out


def _blocks(rows: NDArray[Any], chosen: Ints) -> list[slice]:
    step = _CELLS_A_BLOCK // rows.shape[1] + 1
    return [slice(start, start + step) for start in range(0, len(chosen), step)]
