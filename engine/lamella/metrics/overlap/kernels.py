"""The sums of `sums.py`, compiled."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from lamella.arrays import Floats, Ints


@njit(cache=True, nogil=True)
def products(shifted: NDArray[Any], first: int, rows: NDArray[Any], chosen: Ints) -> Floats:
    out = np.empty((len(shifted) + 1, len(chosen)))
    for at in range(len(chosen)):
        row = rows[chosen[at], first : first + shifted.shape[1]]
        for shift in range(len(out)):
            other = shifted[shift] if shift < len(shifted) else row
            # Numba widens a sum to 64 bits unless told otherwise, which is four times slower.
            total = np.int32(0)
            for cell in range(len(row)):
                total = np.int32(total + np.int32(other[cell]) * np.int32(row[cell]))
            out[shift, at] = total
    return out


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def squares(query: NDArray[Any], firsts: Ints, stops: Ints, rows: NDArray[Any], chosen: Ints) -> Floats:
    out = np.empty(len(chosen))
    for at in range(len(chosen)):
        first, stop, total = firsts[at], stops[at], 0.0
        a, b = query[first:stop].ravel(), rows[chosen[at], first:stop].ravel()
        for cell in range(len(a)):
            total += (np.float64(a[cell]) - b[cell]) ** 2
        out[at] = total
    return out
