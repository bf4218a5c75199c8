"""Compares one curve with many. A curve is a row, with the first and stop of the cells that have values."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from lamella.arrays import Floats, Ints


@njit(cache=True, nogil=True)
def correlate(
    query: NDArray[Any], span: Ints, rows: NDArray[Any], spans: Ints, chosen: Ints, costs: Floats, out: Floats
) -> None:
    """1 minus the size of the cosine over the shared cells, at the best shift of up to one cell.

    The rows are 8-bit, so the scan reads a quarter of what single precision would, and the sums are exact.
    """
    shift_cost, inverted = costs
    for at in range(len(chosen)):
        row = chosen[at]
        first, stop = max(span[0], spans[row, 0]), min(span[1], spans[row, 1])
        out[at] = 1.0
        if stop - first < 2:
            continue
        a, b = query[first:stop], rows[row, first:stop]
        aa, bb, level, ahead, behind = _products(a[:-1], a[1:], b[:-1], b[1:])
        last_a, last_b = np.int64(a[-1]), np.int64(b[-1])
        norm = np.sqrt(float(aa + last_a * last_a) * float(bb + last_b * last_b))
        if norm == 0:
            continue
        level = level + last_a * last_b
        scale = (1.0 if level >= 0 else -inverted) / norm
        # A parabola through the three cosines gives the shifts between them.
        cosine = level / norm if level >= 0 else level * scale
        slope = abs(ahead - behind) * abs(scale) / 2
        bend = (ahead + behind) * scale / 2 - cosine - shift_cost
        shift = min(1.0, slope / (-2 * bend)) if bend < 0 else 1.0
        out[at] = min(max(1 - (cosine + slope * shift + bend * shift * shift), 0.0), 1.0)


@njit(cache=True, nogil=True, inline="always")
def _products(a: NDArray[Any], next_a: NDArray[Any], b: NDArray[Any], next_b: NDArray[Any]) -> Any:
    # Numba widens each product to 64 bits unless told otherwise, which would make the loop four times slower.
    aa = bb = level = ahead = behind = np.int32(0)
    for cell in range(len(a)):
        p, q = np.int32(a[cell]), np.int32(b[cell])
        aa, bb, level = np.int32(aa + p * p), np.int32(bb + q * q), np.int32(level + p * q)
        ahead = np.int32(ahead + np.int32(next_a[cell]) * q)
        behind = np.int32(behind + np.int32(next_b[cell]) * p)
    return np.int64(aa), np.int64(bb), np.int64(level), np.int64(ahead), np.int64(behind)


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def subtract(
    query: NDArray[Any], span: Ints, rows: NDArray[Any], spans: Ints, chosen: Ints, out: Floats
) -> None:
    """u / (1 + u), where u is the mean squared difference in the shared cells. A row is cells by channels."""
    for at in range(len(chosen)):
        row = chosen[at]
        first, stop = max(span[0], spans[row, 0]), min(span[1], spans[row, 1])
        out[at] = 1.0
        if stop > first:
            a, b, total = query[first:stop].ravel(), rows[row, first:stop].ravel(), 0.0
            for cell in range(len(a)):
                total += (np.float64(a[cell]) - b[cell]) ** 2
            out[at] = total / (total + (stop - first))


@njit(cache=True, nogil=True)
def discount(span: Ints, spans: Ints, chosen: Ints, bounds: Floats, unlike: Floats) -> None:
    """Turns `unlike` into the root of 1 - trust (1 - unlike). A short overlap earns little trust."""
    of_shorter, of_longer, cells = bounds
    length = span[1] - span[0]
    for at in range(len(chosen)):
        first, stop = spans[chosen[at]]
        shared = min(span[1], stop) - max(span[0], first)
        shorter, longer = min(length, stop - first), max(length, stop - first)
        trust = 1.0 if shared > 0 else 0.0
        if 0 < shared < longer:
            trust = np.sqrt(
                np.sqrt(min(1.0, shared / (of_shorter * shorter)) * min(1.0, shared / (of_longer * longer)))
            )
            trust *= min(1.0, shared / min(cells, of_longer * longer))
        unlike[at] = np.sqrt((1 - trust) + trust * unlike[at])
