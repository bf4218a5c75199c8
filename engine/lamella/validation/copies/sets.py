"""The one definition of a copy, for every kind of item.

`duplicates` lists the copies. Held-out scores keep the same copies together, and near-copies as well: any
distance puts those side by side, so as matches they would raise the score.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lamella.arrays import Floats, Ints
from lamella.groupings import encode
from lamella.index.space import standardise
from lamella.metrics.learned.components.inputs import stored_items
from lamella.reading.snapshot import Snapshot
from lamella.store import samples
from lamella.validation.copies.links import Surroundings, equal_rows, joined
from lamella.validation.copies.rows import Cells, is_counter

_NEIGHBOURS, _NEAR_NEIGHBOURS, _COMPARED = 16, 64, 3
_COPY_GAP = 0.2, (0.003, 0.003)
"""Far stricter than the gap of near-copies, since a false find here may cost somebody an item."""
_NEAR_COPY_GAP = 0.7, (0.005, 0.1)
_COPY_DIFFERENCE = 0.01
"""Of the features' spread, as a root mean square. Items that differ more are two measurements."""


class Copies:
    """Among some items. `sets` has the same number for items that are copies of one another."""

    def __init__(
        self,
        snapshot: Snapshot,
        members: Ints,
        hidden: Sequence[str] = (),
        queries: Ints | None = None,
        width: int = _NEIGHBOURS,
    ) -> None:
        """The `hidden` columns are not compared. Only the `queries` search their `width` neighbours."""
        self._snapshot, self._members, self._hidden = snapshot, members, hidden
        self._queries, self._width = queries, width
        self._related: list[Ints] = []
        """Links between items that are no copies, but certainly share an origin."""
        self.notes: list[str] = []
        self._links = snapshot.kind.copies(self) if len(members) > 1 else []
        self.sets = joined(len(members), self._links)

    def with_near_copies(self, labels: Ints) -> Ints:
        """Like `sets`, but near-copies share a number too."""
        count, links = len(labels), [*self._links, *self._related]
        certain = joined(count, links)
        sets = joined(count, [*links, self._around.before_a_gap(*_NEAR_COPY_GAP)])
        # A set that holds most of a label is that kind of item, unless the items evidently come in copies.
        cells = encode(sets * count + labels)
        kind = np.isin(sets, sets[2 * np.bincount(cells)[cells] > np.bincount(labels)[labels]])
        if np.mean(~kind & (np.bincount(sets)[sets] > 1)) < 0.5:
            return encode(np.where(kind, count + certain, sets))
        return sets

    def of_images(self) -> list[Ints]:
        from lamella.validation.copies.pictures import matching_pictures

        found = matching_pictures(self._snapshot, self._members)
        self._related.append(found.fields)
        if found.unseen:
            unseen = f"{found.unseen:,} images have neither a preview nor their file."
            self.notes.append(f"{unseen} Only their exact copies show.")
        return [found.copies, equal_rows(self._features)]

    def of_features(self) -> list[Ints]:
        return [equal_rows(self._features), self._nearly_equal()]

    def of_rows(self) -> list[Ints]:
        snapshot = self._snapshot
        names = [column.name for column in snapshot.collection.columns if column.name not in self._hidden]
        named = snapshot.collection.name in snapshot.state.ties.by or not all(
            map(str.isdigit, snapshot.ids[self._members])
        )
        cells = Cells(stored_items(snapshot, names, self._members), named)
        if self._width > _NEIGHBOURS:
            self._related += cells.repeats()
        return cells.copies(self._around.links(_COMPARED), self._nearly_equal())

    def of_samples(self) -> list[Ints]:
        """Each measurement of either is a copy of one of the other's. An unmeasured sample is no copy."""
        state, measured = self._snapshot.state, dict[str, set[tuple[str, int]]]()
        for name, theirs in state.snapshots.items():
            if name in state.ties.by and theirs.count and theirs.collection.find(samples.COLUMN):
                owners, values = theirs.labels(samples.COLUMN)
                attributes = [column.name for column in theirs.collection.columns if column.role != "feature"]
                sets = Copies(theirs, np.arange(theirs.count), attributes).sets
                for owner, copy_set in zip(owners, sets, strict=True):
                    if owner >= 0:
                        measured.setdefault(str(values[owner]), set()).add((name, copy_set))
        first: dict[object, int] = {}
        keys = [frozenset(measured.get(each, ())) or each for each in self._snapshot.ids[self._members]]
        return [np.array([(row, first.setdefault(key, row)) for row, key in enumerate(keys)]).T]

    def _nearly_equal(self) -> Ints:
        radius = _COPY_DIFFERENCE * float(np.sqrt(self._points.var(axis=0).sum()))
        return self._around.before_a_gap(*_COPY_GAP, radius, _NEIGHBOURS)

    @cached_property
    def _features(self) -> Floats:
        return self._snapshot.features[self._members]

    @cached_property
    def _points(self) -> Floats:
        features = self._features
        if not features.size:
            return features
        counters = np.array([is_counter(column) for column in features.T])
        return standardise(features, self._snapshot.collection.groups)[:, ~counters | counters.all()]

    @cached_property
    def _around(self) -> Surroundings:
        return Surroundings(self._points, self._width, self._queries)


def representatives(
    snapshot: Snapshot, members: Ints, labels: Ints, hidden: Sequence[str], queries: Ints | None = None
) -> Ints:
    """For each member, the one that stands for it, its copies and its near-copies in a held-out score."""
    sets = Copies(snapshot, members, hidden, queries, _NEAR_NEIGHBOURS).with_near_copies(labels)
    # Not the first of each set: files are often sorted by label, and copies may differ in theirs.
    order = np.random.default_rng(0).permutation(len(members))
    return np.asarray(order[np.unique(sets[order], return_index=True)[1]][sets])


def copy_notes(representative: Ints) -> list[str]:
    copies = np.sum(representative != np.arange(len(representative)))
    return [
        f"Copies and near-copies ({copies:,}) count as one with their originals, never as matches."
    ] * bool(copies)
