"""A lower bound on a learned distance to every item, from one quick pass in single precision."""

from collections.abc import Callable, Sequence

import numba
import numpy as np

from lamella.arrays import Floats, Floats32, Ints, Mask
from lamella.query.components import Term
from lamella.query.components.base import UNKNOWN, Rows

_TILE = 512  # Items a tile: their sums stay in the fastest cache while the columns stream past.
_LARGEST = 1e15  # Its square fits single precision, and clipping never lengthens a distance.
_ROUNDING = 2.0**-22


class Floor:
    """Covers the components that are not costly: norms by a compiled kernel, levels by a look-up."""

    def __init__(self, terms: Sequence[Term], rows: Sequence[Rows]) -> None:
        cheap = [at for at, term in enumerate(terms) if not term.component.costly]
        self._count = len(rows[0])
        self._normed = [at for at in cheap if terms[at].component.norm]
        self._levels = {
            at: np.unique(rows[at], return_inverse=True) for at in cheap if at not in self._normed
        }

        widths = [rows[at].shape[1] for at in self._normed]
        self._ends = np.cumsum([0, *widths])
        self._squared = np.array([terms[at].component.norm == 2 for at in self._normed], np.bool_)
        self._unknown = np.array([terms[at].weight * UNKNOWN for at in self._normed], np.float32)
        self._gains = np.repeat([terms[at].weight / terms[at].scale for at in self._normed], widths)
        # Rounding grows with the values' size, so they are taken from a typical one.
        sample = self._joined([some[:: self._count // 99 + 1] for some in rows])
        self._centre = np.median(np.nan_to_num(sample), axis=0)
        self._tiles = np.zeros((-(-self._count // _TILE), sum(widths), _TILE), np.float32)
        for tile, start in zip(self._tiles, range(0, self._count, _TILE), strict=True):
            values = self._single([some[start : start + _TILE] for some in rows])
            tile[:, : len(values)] = values.T

    def __call__(self, query: Sequence[Rows], share: Callable[[int, Rows, Rows], Floats]) -> Floats32:
        """`share(term, sources, targets)` is a term's exact part of the distance."""
        point, tiled = self._single(query)[0], np.empty((len(self._tiles), _TILE), np.float32)
        _add_norms(
            self._tiles, point, self._ends, self._squared, self._unknown, np.empty_like(tiled[0]), tiled
        )
        floor = tiled.ravel()[: self._count]
        for at, (levels, codes) in self._levels.items():
            floor += share(at, query[at], levels[:, None])[0].astype(np.float32).take(codes.ravel())
        floor *= np.float32(1 - _ROUNDING * (len(point) + len(query) + 4))
        floor -= np.float32(_ROUNDING * np.nansum(np.abs(point)) + 1e-18)
        return floor

    def _joined(self, rows: Sequence[Rows]) -> Floats:
        return np.hstack([np.zeros((len(rows[0]), 0)), *(rows[at] for at in self._normed)])

    def _single(self, rows: Sequence[Rows]) -> Floats32:
        values = (self._joined(rows) - self._centre) * self._gains
        return np.asarray(values.clip(-_LARGEST, _LARGEST), np.float32)


@numba.njit(cache=True, nogil=True)
def _add_norms(
    tiles: Floats32,
    point: Floats32,
    ends: Ints,
    squared: Mask,
    unknown: Floats32,
    part: Floats32,
    sums: Floats32,
) -> None:
    for tile in range(len(tiles)):
        total = sums[tile]
        for item in range(_TILE):
            total[item] = 0
        for term in range(len(unknown)):
            missing = unknown[term]
            for item in range(_TILE):
                part[item] = 0
            for column in range(ends[term], ends[term + 1]):
                values, value = tiles[tile, column], point[column]
                if squared[term]:
                    for item in range(_TILE):
                        part[item] += (values[item] - value) * (values[item] - value)
                else:
                    for item in range(_TILE):
                        part[item] += abs(values[item] - value)
            if squared[term]:
                for item in range(_TILE):
                    part[item] = np.sqrt(part[item])
            for item in range(_TILE):
                total[item] += part[item] if part[item] >= 0 else missing
