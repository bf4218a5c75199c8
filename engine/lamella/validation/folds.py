"""Splits the labelled items into folds, each of which can be scored on its own."""

from typing import NamedTuple

import numpy as np

from lamella.arrays import Floats, Ints

_MANY_ITEMS = 300
"""From here on three folds tell as much as four, and need 7 fits of a projection where four need 11."""


class Labelled(NamedTuple):
    """An entry for each labelled item."""

    labels: Ints
    groups: Ints
    originals: Ints
    """The item that stands for it and its copies."""
    numbers: Floats | None = None
    """If the labels have an order. `labels` are then ranges of these."""


def split(labels: Ints, groups: Ints, random: np.random.Generator) -> list[Ints]:
    """Folds with about the same mix of labels. A group stays whole."""
    if groups.max() + 1 == len(labels):
        most = 3 if len(labels) >= _MANY_ITEMS else 4
        return _split_items(labels, int(np.clip(len(labels) // 4, 2, most)), random)
    count = 3 if groups.max() + 1 >= 6 else 2  # A match must come from another group in the same fold.
    sizes = np.bincount(groups)
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(sizes)[:-1])
    fold_of, held = np.zeros(len(labels), np.int64), np.zeros((count, labels.max() + 1))
    # Large groups go first, while there is still room to even them out. The jitter makes each split another.
    for group in np.argsort(-sizes * random.uniform(0.3, 1, len(sizes))):
        own = labels[members[group]]
        fold = int(np.argmin(held[:, own].mean(axis=1) + 0.1 * held.sum(axis=1)))
        fold_of[members[group]] = fold
        np.add.at(held[fold], own, 1)
    return [np.flatnonzero(fold_of == at) for at in np.unique(fold_of)]


def _split_items(labels: Ints, count: int, random: np.random.Generator) -> list[Ints]:
    """A small class is cut into fewer pieces, because an item needs a partner of its label in its fold."""
    folds: list[list[int]] = [[] for _ in range(count)]
    for members in _classes(labels, random):
        pieces = np.array_split(members, int(np.clip(len(members) // 2, 1, count)))
        for fold, piece in zip(sorted(folds, key=len), pieces, strict=False):
            fold += piece.tolist()
    return [np.sort(fold) for fold in folds if fold]


def sample_in_pairs(members: Ints, labels: Ints, size: int, random: np.random.Generator) -> Ints:
    """`size` of the members: two of each label first, so that rare ones keep a pair, then in proportion."""
    if len(members) <= size:
        return members
    classes = _classes(labels[members], random)
    turn = np.concatenate([np.arange(len(some)) // 2 / len(some) for some in classes])
    return np.sort(members[np.concatenate(classes)[np.argsort(turn, kind="stable")[:size]]])


def _classes(labels: Ints, random: np.random.Generator) -> list[Ints]:
    """The members of each label, shuffled, with the labels in a shuffled order too."""
    keys = random.permutation(labels.max() + 1)[labels]
    order = np.lexsort((random.random(len(labels)), keys))
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
