"""How unlike one curve is to many, from 0 to 1, over the cells that each pair shares."""

from collections.abc import Mapping
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lamella.arrays import Floats, Ints


class Packed(NamedTuple):
    """Curves as rows that are 0 where they have no value."""

    rows: NDArray[Any]
    spans: Ints
    """The distinct pairs of a first cell that has a value and the one after the last."""
    span_of: Ints
    window: tuple[int, int] = 0, 1 << 30
    """Cells outside it are not read."""


def scan(
    query: Packed, among: Packed, chosen: Ints, constants: Mapping[str, float], sums: ModuleType
) -> Floats:
    """The root of 1 minus the likeness of the query to each chosen row. `sums` is `sums.chosen_for`'s."""
    row, (first, stop) = query.rows[0], query.spans[query.span_of[0]].tolist()
    spans, span_of = _spans(among, chosen)
    firsts, stops = np.clip(spans, first, stop).T
    if row.dtype == np.int8:
        likeness = aligned(query, among, chosen, constants, sums)[0]
    else:
        shared = np.maximum(stops - firsts, 1)[span_of]
        likeness = shared / (shared + sums.squares(row, firsts[span_of], stops[span_of], among.rows, chosen))
    trust = _trust(stops - firsts, stop - first, spans[:, 1] - spans[:, 0], constants)
    return np.asarray(np.sqrt(1 - trust[span_of] * likeness))


def _spans(among: Packed, chosen: Ints) -> tuple[Ints, Ints]:
    spans, span_of = among.spans, among.span_of[chosen]
    return (spans[span_of], np.arange(len(chosen))) if len(spans) > len(chosen) else (spans, span_of)


def aligned(
    query: Packed, among: Packed, chosen: Ints, constants: Mapping[str, float], sums: ModuleType
) -> tuple[Floats, Floats]:
    """The likeness of spectra at the best offset, and that offset: the query's x less the row's, in cells.

    It is a whole number of cells up to the constant `reach`, and then a part of one.
    """
    reach, (first, stop) = int(constants.get("reach", 0)), query.spans[query.span_of[0]].tolist()
    spans, span_of = _spans(among, chosen)
    # Each spectrum counts as far as an offset can bring it onto the other.
    low, high = max(first - reach, among.window[0]), min(stop + reach, among.window[1], among.rows.shape[1])
    padded = np.zeros(max(high - low, 0) + 2 * reach + 2, np.int8)
    padded[first - low + reach + 1 :][: stop - first] = query.rows[0, first:stop]
    shifted = np.stack([padded[at : at + high - low] for at in range(2 * reach + 3)])
    products = sums.products(shifted, low, among.rows, chosen)
    running = np.concatenate([[0], np.cumsum(query.rows[0].astype(np.float64) ** 2)])
    firsts, stops = np.clip(spans + np.array([-reach, reach]), first, stop).T
    norms = np.maximum(np.sqrt(products[-1] * (running[stops] - running[firsts])[span_of]), 1)

    likeness, offsets = _refined(products[reach : reach + 3], norms, constants)
    if not reach:
        return likeness, offsets
    # The neighbours break a tie in the same way from either side, which keeps the distance symmetric.
    at = (products[1:-2] + 1e-8 * (products[:-3] + products[2:-1])).argmax(axis=0)
    moved, within = _refined(np.take_along_axis(products, at + np.arange(3)[:, None], 0), norms, constants)
    # An offset costs a copy nothing, and a poor fit much, since that may be chance.
    moved **= 1 + constants["reach_cost"] * np.abs(at - reach) / reach
    return np.maximum(likeness, moved), np.where(moved > likeness, at - reach + within, offsets)


def _refined(three: Floats, norms: Floats, constants: Mapping[str, float]) -> tuple[Floats, Floats]:
    """The size of the cosine at the best shift within a cell, by a parabola through three; and that shift."""
    behind, level, ahead = three
    cosine = np.abs(level) / norms
    slope = np.abs(ahead - behind) / (2 * norms)
    bend = cosine + constants["shift_cost"] - (ahead + behind) / np.copysign(2 * norms, level)
    shift = slope / np.maximum(np.maximum(2 * bend, slope), 1e-300)
    best = np.minimum(cosine + (slope - bend * shift) * shift, 1)
    # Peaks that point the other way are an unrecognised transmittance if they fit well, and else chance.
    upside_down = np.minimum(cosine / constants["inverted_from"], constants["inverted"])
    return best * np.maximum(upside_down, level >= 0), np.copysign(shift, (ahead - behind) * level)


def _trust(shared: Ints, ours: int, theirs: Ints, constants: Mapping[str, float]) -> Floats:
    """From 0 to 1, by the numbers of cells. A short overlap earns little."""
    shorter, longer = np.minimum(ours, theirs).clip(1), np.maximum(ours, theirs).clip(1)
    enough = constants["of_longer"] * longer
    shares = np.minimum(shared / (constants["of_shorter"] * shorter), 1) * np.minimum(shared / enough, 1)
    return np.asarray(shares**0.25 * np.minimum(shared / np.minimum(constants["cells"], enough), 1))
