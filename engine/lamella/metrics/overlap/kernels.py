"""The sums of `sums.py`, compiled."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from lamella.arrays import Floats, Ints


@njit(cache=True, nogil=True)
def products(shifted: NDArray[Any], first: int, rows: NDArray[Any], chosen: Ints) -> Floats:
    out, level, ahead, behind = np.empty((4, len(chosen))), shifted[0], shifted[1], shifted[2]
    for at in range(len(chosen)):
        row = rows[chosen[at], first : first + len(level)]
        # Numba widens each sum to 64 bits unless told otherwise, which would make the loop four times slower.
        a = b = c = d = np.int32(0)
        for cell in range(len(row)):
            value = np.int32(row[cell])
            a, b = np.int32(a + np.int32(level[cell]) * value), np.int32(b + np.int32(ahead[cell]) * value)
            c, d = np.int32(c + np.int32(behind[cell]) * value), np.int32(d + value * value)
        out[0, at], out[1, at], out[2, at], out[3, at] = a, b, c, d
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
