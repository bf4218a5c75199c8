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


def scan(
    query: Packed, among: Packed, chosen: Ints, constants: Mapping[str, float], sums: ModuleType
) -> Floats:
    """The root of 1 minus the likeness of the query to each chosen row. `sums` is `sums.chosen_for`'s."""
    row, (first, stop) = query.rows[0], query.spans[query.span_of[0]].tolist()
    spans, span_of = among.spans, among.span_of[chosen]
    if len(spans) > len(chosen):
        spans, span_of = spans[span_of], np.arange(len(chosen))
    firsts, stops = np.clip(spans, first, stop).T
    if row.dtype == np.int8:
        padded = np.concatenate([row[:1] * 0, row[first:stop], row[:1] * 0])
        level, ahead, behind, theirs = sums.products(
            np.stack([padded[1:-1], padded[2:], padded[:-2]]), first, among.rows, chosen
        )
        running = np.concatenate([[0], np.cumsum(row.astype(np.float64) ** 2)])
        norms = np.sqrt(theirs * (running[stops] - running[firsts])[span_of])
        likeness = _correlation(level, ahead, behind, np.maximum(norms, 1), constants)
    else:
        shared = np.maximum(stops - firsts, 1)[span_of]
        likeness = shared / (shared + sums.squares(row, firsts[span_of], stops[span_of], among.rows, chosen))
    trust = _trust(stops - firsts, stop - first, spans[:, 1] - spans[:, 0], constants)
    return np.asarray(np.sqrt(1 - trust[span_of] * likeness))


def _correlation(
    level: Floats, ahead: Floats, behind: Floats, norms: Floats, constants: Mapping[str, float]
) -> Floats:
    """The size of the cosine at the best shift of up to one cell, by a parabola through three shifts."""
    cosine = np.abs(level) / norms
    slope = np.abs(ahead - behind) / (2 * norms)
    bend = cosine + constants["shift_cost"] - (ahead + behind) / np.copysign(2 * norms, level)
    shift = slope / np.maximum(np.maximum(2 * bend, slope), 1e-300)
    best = np.minimum(cosine + (slope - bend * shift) * shift, 1)
    # Peaks that point the other way are an unrecognised transmittance if they fit well, and else chance.
    upside_down = np.minimum(cosine / constants["inverted_from"], constants["inverted"])
    return np.asarray(best * np.maximum(upside_down, level >= 0))


def _trust(shared: Ints, ours: int, theirs: Ints, constants: Mapping[str, float]) -> Floats:
    """From 0 to 1, by the numbers of cells. A short overlap earns little."""
    shorter, longer = np.minimum(ours, theirs).clip(1), np.maximum(ours, theirs).clip(1)
    enough = constants["of_longer"] * longer
    shares = np.minimum(shared / (constants["of_shorter"] * shorter), 1) * np.minimum(shared / enough, 1)
    return np.asarray(shares**0.25 * np.minimum(shared / np.minimum(constants["cells"], enough), 1))
