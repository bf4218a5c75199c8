"""Finds copies and near-copies. Any distance puts them together, so as matches they would flatter a score."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from lamella.arrays import Floats, Ints
from lamella.graph.neighbours import exact_nearest
from lamella.index.space import distinct_rows, standardise
from lamella.metrics.learned.components.inputs import Items, is_comparable
from lamella.quality import encode
from lamella.store import samples

_NEIGHBOURS = 64
_MOST_AXES = 64
_WIDEST_RATIO = 0.7
"""Of the distance to the farthest near-copy to that to the next item."""
_FEWEST_SETS = 16
"""Fewer tight sets than this may well be kinds of item, so they must stand ever farther apart."""
_FALSE_DISCOVERIES = 0.005, 0.1
"""The share of wrong finds that is put up with where few items have near-copies, and where all do."""
_MANY_VALUES = 10


def originals(items: Items, labels: Ints, queries: Ints | None = None) -> Ints:
    """For each item, the one that stands for it and its copies. Near-copies are sought for `queries`, or all.

    Copies are alike in their features, or in the features and the attributes that `items` has.
    """
    count, layout = len(items), items.layout
    points = standardise(items.features, layout.groups) if layout.width else np.zeros((count, 0))
    views = [points]
    if layout.kind == "table" and layout.name != samples.COLLECTION:
        # A copy may have a row number, a run number or a reading of its own.
        values = np.array([len(np.unique(column)) for column in points.T])
        repeated = (values >= _MANY_VALUES) & (values < count)
        if len(values) < 2 * repeated.sum() < 2 * len(values):
            views.append(points[:, repeated])
        comparable = [name for name in items.table if is_comparable(layout, layout.column(name))]
        if attributes := [codes for codes in map(items.codes, comparable) if codes.max() < count / 2]:
            views.append(np.column_stack([points, *attributes]))
        points = points[:, (values < count) | (items.features % 1 != 0).any(axis=0)]
    links = [_equal(view) for view in views]
    exact = _joined(count, links)
    sets = _joined(count, [*links, _near(points, np.arange(count) if queries is None else queries)])

    # A set that holds most of a label is that kind of item, unless the items evidently come in copies.
    cells = encode(sets * count + labels)
    kind = np.isin(sets, sets[2 * np.bincount(cells)[cells] > np.bincount(labels)[labels]])
    if np.mean(~kind & (np.bincount(sets)[sets] > 1)) < 0.5:
        sets = encode(np.where(kind, count + exact, sets))
    # Not the first of each set: files are often sorted by label, and copies may differ in theirs.
    order = np.random.default_rng(0).permutation(count)
    return np.asarray(order[np.unique(sets[order], return_index=True)[1]][sets])


def copy_notes(original: Ints) -> list[str]:
    copies = np.sum(original != np.arange(len(original)))
    return [
        f"Copies and near-copies ({copies:,}) count as one with their originals, never as matches."
    ] * bool(copies)


def _joined(count: int, links: list[Ints]) -> Ints:
    """Numbers the sets that the links join. A link is a column of two items."""
    ends = np.hstack([np.zeros((2, 0), np.int64), *links])
    graph = coo_array((np.ones(ends.shape[1]), tuple(ends)), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def _equal(rows: Floats) -> Ints:
    """Links equal rows, unless the columns have so few values that rows coincide about as often by chance."""

    def equal_share(codes: Ints) -> float:
        sizes = np.bincount(codes)
        return float(sizes @ (sizes - 1) / (len(rows) * (len(rows) - 1)))

    if rows.size:
        first, codes = distinct_rows(rows.astype(np.float32))
        share = equal_share(codes.astype(np.int64))
        if share and share > (2 + share * len(rows)) * np.prod([equal_share(encode(c)) for c in rows.T]):
            return np.array([np.arange(len(rows)), first[codes]])
    return np.zeros((2, 0), np.int64)


def _near(points: Floats, queries: Ints) -> Ints:
    """Links each query to its nearest points, as far as the last gap that is too wide for chance.

    Among random points of d dimensions, the distances r of the m-th and the next neighbour have
    P(r_m / r_m+1 < t) = t^(m d). Real data is clumpier, so m counts up to 2. Benjamini and Hochberg's rule
    sets the limit on P, so that a smaller gap will do where most items have one.
    """
    if points.shape[1] > _MOST_AXES:
        points = points @ np.random.default_rng(0).normal(size=(points.shape[1], _MOST_AXES))
    first = distinct_rows(points.astype(np.float32))[0] if points.size else queries[:0]
    if (width := min(_NEIGHBOURS, len(first) - 1)) < 4:
        return np.zeros((2, 0), np.int64)
    found = first[exact_nearest(points[queries], points[first], width + 1)]
    radii = np.sort([np.linalg.norm(points[some] - points[queries], axis=1) for some in found.T], axis=0)
    radii = np.maximum(radii[1:].T, 1e-12)
    dimensions = np.log(2) / max(np.median(np.log(radii[:, -1] / radii[:, width // 2 - 1])), 1e-3)
    ratios, ranks = radii[:, :-1] / radii[:, 1:], np.arange(1, width)
    widest = _WIDEST_RATIO * np.minimum(len(first) / (_FEWEST_SETS * (ranks + 1)), 1) ** 2
    chances = np.where(ratios < widest, ratios ** (np.minimum(ranks, 2) * dimensions), 1)
    least = np.sort(chances.min(axis=1))
    share = np.arange(1, len(least) + 1) / len(least)
    limit = least[least <= share * np.interp(share, (0, 1), _FALSE_DISCOVERIES)].max(initial=-1)
    reach = np.where(chances <= limit, ranks + 1, 0).max(axis=1)
    rows, places = np.nonzero(np.arange(width + 1) < reach[:, None])
    return np.array([queries[rows], found[rows, places]])
