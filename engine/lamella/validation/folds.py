"""Splits labelled items into folds."""

from typing import NamedTuple

import numpy as np

from lamella.arrays import Floats, Ints
from lamella.groupings import encode


class Labelled(NamedTuple):
    """An entry for each labelled item."""

    labels: Ints
    groups: Ints
    representatives: Ints
    """The item that stands for it and its copies."""
    numbers: Floats | None = None
    """If the labels have an order. `labels` are then ranges of these."""


def assign_folds(
    labels: Ints, groups: Ints, count: int, random: np.random.Generator, together: int = 1
) -> Ints:
    """Each item's fold, of at most `count`. Each gets about the same mix of labels, and a group stays whole.

    Without groups, a small class is spread over fewer folds, so that each has `together` of its items.
    """
    groups, fold_of = encode(groups), np.zeros(len(labels), np.int64)
    if groups.max() + 1 == len(labels):
        filled = np.zeros(count, np.int64)
        for rows in _classes(labels, random):
            pieces = np.array_split(rows, int(np.clip(len(rows) // together, 1, count)))
            for emptiest, piece in zip(np.argsort(filled, kind="stable"), pieces, strict=False):
                fold_of[piece] = emptiest
                filled[emptiest] += len(piece)
        return fold_of
    sizes = np.bincount(groups)
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(sizes)[:-1])
    held = np.zeros((count, labels.max() + 1))
    # Large groups go first, while there is still room to even them out. The jitter makes each split another.
    for group in np.argsort(-sizes * random.uniform(0.3, 1, len(sizes))):
        own = labels[members[group]]
        fold = int(np.argmin(held[:, own].mean(axis=1) + 0.1 * held.sum(axis=1)))
        fold_of[members[group]] = fold
        np.add.at(held[fold], own, 1)
    return fold_of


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
