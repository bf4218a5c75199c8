"""Finds copies and near-copies. Any distance puts them together, so as matches they would flatter a score."""

import numpy as np

from lamella.arrays import Floats, Ints
from lamella.groupings import encode
from lamella.index.space import distinct_rows, standardise
from lamella.metrics.learned.components.inputs import Items, is_comparable
from lamella.reading.snapshot import Snapshot
from lamella.store import samples
from lamella.validation.copies.links import NO_LINKS, Surroundings, joined

_NEIGHBOURS = 64
_WIDEST_RATIO = 0.7
"""Of the distance to the farthest near-copy to that to the next item."""
_FALSE_DISCOVERIES = 0.005, 0.1
_MANY_VALUES = 10


def originals(snapshot: Snapshot, items: Items, labels: Ints, queries: Ints | None = None) -> Ints:
    """For each item, the one that stands for it and its copies. Near-copies are sought for `queries`, or all.

    Copies are alike in their features, or in the features and the attributes that `items` has. Images of
    one field count too.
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
    if layout.kind == "image":
        from lamella.validation.copies.pictures import twins

        links.append(twins(snapshot, np.array(items.origins)).fields)
    exact = joined(count, links)
    near = Surroundings(points, _NEIGHBOURS, queries).before_a_gap(_WIDEST_RATIO, _FALSE_DISCOVERIES)
    sets = joined(count, [*links, near])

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
    return NO_LINKS
