"""The stored points nearest a new one, found by walking the stored graph: no second index to keep.

The nodes in hand are a sorted row of keys. A key is a squared distance as a float64, with the node's number
and a flag in its low 32 bits. Putting one in its place is then a run of minima and maxima, which vectorises.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from lamella.arrays import Floats, Floats32, Ints, Ints32
from lamella.compiling import prefetch_row, step
from lamella.graph.csr import Graph

ENTRY_AXES = 16
"""Entries are compared on the leading coordinates, which hold most of the variance."""
ENTRIES_TAKEN = 8
SCREEN_AXES, SCREENED_AT_ONCE = 8, 256
"""A scan passes over the nodes that are too far on so many leading coordinates alone."""
REMEMBERED = 4096
"""Slots for the nodes that were seen. One that loses its slot is merely measured again."""
MOST_HELD, HELD_STEP = 512, 32
LOW_BITS, OPENED, VACANT = (1 << 32) - 1, 1, 1e300


class Pace(NamedTuple):
    stride: int
    """A walk may enter at every so-manieth point. 1 makes it an exact scan."""
    beam: int
    slack: float
    """It opens each node whose squared distance is within `slack` times that of the `beam`-th nearest. In
    many dimensions, where distances are alike and walks stray, those are many (Al-Jazzazi et al. 2025)."""
    hop: int
    """It follows so many of a node's edges."""


class Terrain(NamedTuple):
    """What a walk reads."""

    points: Floats32
    handicaps: Floats32
    """Added to the squared distance to each point. Empty if there are none."""
    starts: Ints
    targets: Ints32
    listed: Ints32
    """A row of further neighbours for each node, if the graph lacks many; else no columns."""
    entries: Floats32
    """The leading coordinates of the entries, a column each."""
    leading: Floats32
    """Likewise, of all points."""
    pace: Pace


def terrain(points: Floats32, handicaps: Floats32, graph: Graph, listed: Ints32, pace: Pace) -> Terrain:
    entries = points[:: pace.stride if pace.stride > 1 else len(points), :ENTRY_AXES].T.copy()
    leading = points[:, :SCREEN_AXES].copy().T.copy()  # Wide rows are quicker to transpose in two steps.
    return Terrain(points, handicaps.copy(), graph.starts, graph.targets, listed, entries, leading, pace)


@njit(cache=True, nogil=True, fastmath=True)
def nearest_stored(land: Terrain, queries: Floats32, count: int) -> Ints32:
    """For each query, about the `count` nearest points, nearest first.

    A walk can end in the wrong cluster, when the right one is too small to hold an entry. It then stops
    further from its best node than all that node's neighbours are, and a scan completes the search.
    """
    found = np.empty((len(queries), count), np.int32)
    width = -(-max(count, land.pace.beam) // HELD_STEP) * HELD_STEP
    keys, seen = np.empty((2, width + MOST_HELD + 1)), np.empty(REMEMBERED, np.int32)
    around = np.empty(max(land.pace.hop + land.listed.shape[1] + ENTRIES_TAKEN, SCREENED_AT_ONCE), np.int32)
    squares = np.empty(max(len(around), land.entries.shape[1]), np.float32)
    for row in range(len(queries)):
        query = queries[row]
        _empty(keys, seen)
        if land.pace.stride == 1 or not _walk(land, query, count, width, keys, seen, around, squares):
            _scan(land, query, width, keys, around, squares)
        for slot in range(count):
            found[row, slot] = _node(keys[0, slot + 1])
    return found


@step
def _walk(
    land: Terrain,
    query: Floats32,
    count: int,
    width: int,
    keys: Floats,
    seen: Ints32,
    around: Ints32,
    squares: Floats32,
) -> bool:
    """Leave the nearest nodes in `keys[0, 1:]`, and tell whether they can be trusted."""
    held, size = keys[0], _enter(land, query, around, squares)
    bits = held.view(np.int64)
    while True:
        _measure(land, query, around, size, squares)
        _hold(keys, width, around, size, squares)
        slot, limit = 1, held[land.pace.beam] * land.pace.slack
        while slot <= width and bits[slot] & OPENED:
            slot += 1
        if slot > width or held[slot] == VACANT or (held[slot] > limit and held[count] < VACANT):
            break
        if slot + HELD_STEP > width and held[width] < limit and width + HELD_STEP < len(held):
            width += HELD_STEP
        bits[slot] |= OPENED
        size = _gather(land, _node(held[slot]), seen, around)
        for ahead in range(slot + 1, min(slot + 4, width)):  # These are likely to be opened next.
            if held[ahead] < VACANT and not bits[ahead] & OPENED:
                prefetch_row(land.listed, _node(held[ahead]))
                prefetch_row(land.targets, land.starts[_node(held[ahead])])

    best, reach = _node(held[1]), np.float32(0)
    size = _gather(land, best, seen[:0], around)
    _measure(land, land.points[best], around, size, squares)
    for slot in range(size):
        reach = max(reach, squares[slot])
    return bool(held[count] < VACANT and held[1] <= reach)


@step
def _scan(
    land: Terrain, query: Floats32, width: int, keys: Floats, around: Ints32, squares: Floats32
) -> None:
    """Put in `keys` every node that is nearer than those it holds."""
    for first in range(0, len(land.points), SCREENED_AT_ONCE):
        count, size = min(SCREENED_AT_ONCE, len(land.points) - first), 0
        _screen(land.leading, first, count, query, squares)
        limit = np.float32(min(keys[0, width] * 1.0001, 3e38))  # The two sums may round differently.
        for slot in range(count):
            size += squares[slot] <= limit
        if size:
            size = 0
            for slot in range(count):
                around[size] = first + slot
                size += squares[slot] <= limit
            _measure(land, query, around, size, squares)
            _hold(keys, width, around, size, squares)


@step
def _screen(columns: Floats32, first: int, count: int, query: Floats32, squares: Floats32) -> None:
    """The squared distances to `count` of the `columns`, over the coordinates that those have."""
    for slot in range(count):
        squares[slot] = 0
    for axis in range(len(columns)):
        value, coordinates = query[axis], columns[axis, first:]
        for slot in range(count):
            gap = coordinates[slot] - value
            squares[slot] += gap * gap


@step
def _empty(keys: Floats, seen: Ints32) -> None:
    for slot in range(len(seen)):
        seen[slot] = -1
    for slot in range(keys.shape[1]):
        keys[0, slot] = VACANT
    keys[0, 0] = -1.0


@step
def _node(key: float) -> int:
    return int((np.float64(key).view(np.int64) & LOW_BITS) >> 1)


@step
def _enter(land: Terrain, query: Floats32, around: Ints32, squares: Floats32) -> int:
    """Deal the entries into a few hands, put the nearest of each in `around`, and count those."""
    count = land.entries.shape[1]
    _screen(land.entries, 0, count, query, squares)
    hands = min(ENTRIES_TAKEN, count)
    for hand in range(hands):
        best, least = hand, squares[hand]
        for entry in range(hand, count, hands):
            if squares[entry] < least:
                best, least = entry, squares[entry]
        around[hand] = best * land.pace.stride
    return int(hands)


@step
def _gather(land: Terrain, node: int, seen: Ints32, around: Ints32) -> int:
    """Put the node's neighbours in `around`, but for the `seen` ones if that has slots, and count them."""
    first, listed, size = land.starts[node], land.listed.shape[1], 0
    for slot in range(listed + min(land.starts[node + 1] - first, land.pace.hop)):
        other = land.listed[node, slot] if slot < listed else land.targets[first + slot - listed]
        around[size] = other
        if len(seen):
            size += seen[other & (REMEMBERED - 1)] != other
            seen[other & (REMEMBERED - 1)] = other
        else:
            size += 1
    return size


@step
def _measure(land: Terrain, query: Floats32, around: Ints32, size: int, squares: Floats32) -> None:
    for slot in range(size):
        prefetch_row(land.points, around[slot])
    for slot in range(size):
        node = np.uint32(around[slot])
        total = land.handicaps[node] if len(land.handicaps) else np.float32(0)
        for axis in range(len(query)):
            gap = query[axis] - land.points[node, axis]
            total += gap * gap
        squares[slot] = total


@step
def _hold(keys: Floats, width: int, around: Ints32, size: int, squares: Floats32) -> None:
    """Keep the `width` nearest nodes, once each."""
    held, moved = keys[0], keys[1]
    bits = held.view(np.int64)
    for slot in range(size):
        square = np.float64(squares[slot]) + 1e-200  # A key near 0 would be subnormal, and slow.
        if square < held[width]:
            own = np.int64(np.float64(square).view(np.int64) & ~LOW_BITS | np.int64(around[slot]) << 1)
            key, known = own.view(np.float64), 0
            for place in range(width):
                moved[place] = min(max(key, held[place]), held[place + 1])
                known += (bits[place + 1] & ~OPENED) == own
            if not known:
                for place in range(width):
                    held[place + 1] = moved[place]
