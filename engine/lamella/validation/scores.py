"""Scores of a distance against known labels, on arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lamella.arrays import Floats, Ints, Mask
from lamella.groupings import contingency, encode

CLOSEST = 0.1
"""Where the labels are numbers, the matches of an item are this share of the others."""


class RetrievalScores(NamedTuple):
    """One entry a query; NaN where no other item has the query's label."""

    precision: Floats
    average_precision: Floats


def closest_in_value(gaps: Floats, share: float = CLOSEST) -> Mask:
    """That share of the gaps, with all that tie."""
    rank = int(share * len(gaps))
    return gaps <= np.partition(gaps, rank)[rank] if len(gaps) else np.zeros(0, np.bool_)


def matches(labels: Ints, numbers: Floats | None, apart: Mask, shares: Sequence[float] = (CLOSEST,)) -> Mask:
    """For each pair that is `apart`, whether the second is a match. Rows take their turn at the `shares`."""
    if numbers is None:
        return np.asarray(apart & (labels[:, None] == labels))
    found = np.zeros_like(apart)
    for row, others in enumerate(apart):
        found[row, others] = closest_in_value(
            np.abs(numbers[others] - numbers[row]), shares[row % len(shares)]
        )
    return found


def order_scores(distances: Floats, queries: Ints, numbers: Floats, k: int, groups: Ints) -> Floats:
    """Two rows: the error of the k nearest items' median, and Spearman's correlation of distance and gap."""
    from scipy.stats import rankdata

    shuffled, scores = np.random.default_rng(0).permutation(len(numbers)), np.full((2, len(queries)), np.nan)
    for row, query in enumerate(queries):
        others = shuffled[groups[shuffled] != groups[query]]
        gaps = numbers[others[distances[row].take(others).argsort(kind="stable")]] - numbers[query]
        if len(gaps):
            ranks = rankdata(np.abs(gaps))
            order = np.corrcoef(ranks, np.arange(len(gaps)))[0, 1] if np.ptp(ranks) else 0.0
            scores[:, row] = abs(np.median(gaps[:k])), order
    return scores


def retrieval_scores(
    distances: NDArray[Any],
    queries: ArrayLike,
    labels: ArrayLike,
    k: int = 10,
    groups: ArrayLike | None = None,
    numbers: Floats | None = None,
) -> RetrievalScores:
    """P@k and average precision, where row q of `distances` ranks all items for item `queries[q]`.

    The query is left out of its own ranking, and so is its whole group if `groups` is given. Ties fall in a
    shuffled order, because files are often sorted by label and their order would leak it. With `numbers`, the
    items that are closest in those are the matches.
    """
    codes = encode(labels)
    group_codes = np.arange(len(codes)) if groups is None else encode(groups)
    shuffled = np.random.default_rng(0).permutation(len(codes))
    counting = np.arange(1, len(codes) + 1)
    scores = np.full((2, len(distances)), np.nan)
    for row, query in enumerate(np.asarray(queries)):
        others = shuffled[group_codes[shuffled] != group_codes[query]]
        ranked = others[distances[row].take(others).argsort(kind="stable")]
        relevant = (
            codes[ranked] == codes[query]
            if numbers is None
            else closest_in_value(np.abs(numbers[ranked] - numbers[query]))
        )
        ranks = counting[: len(others)][relevant]
        if len(ranks):
            scores[0, row] = np.count_nonzero(relevant[:k]) / min(k, len(others))
            scores[1, row] = (counting[: len(ranks)] / ranks).sum() / len(ranks)
    return RetrievalScores(*scores)


class PairCounts(NamedTuple):
    """Pairs of items by whether a clustering joins them (positive) and whether it is right to (true)."""

    true_positive: float
    false_positive: float
    false_negative: float
    true_negative: float

    @property
    def error(self) -> float:
        """(FP + FN) / all pairs, LearnMet's measure."""
        return (self.false_positive + self.false_negative) / max(sum(self), 1)

    @property
    def adjusted_rand(self) -> float:
        """The adjusted Rand index: 1 for the true grouping, 0 on average for a random one."""
        tp, fp, fn, tn = self
        if fp == fn == 0:
            return 1.0
        return 2 * (tp * tn - fn * fp) / ((tp + fn) * (fn + tn) + (tp + fp) * (fp + tn))


def pair_counts(truth: ArrayLike, predicted: ArrayLike) -> PairCounts:
    def pairs(sizes: Floats) -> float:
        return float(np.sum(sizes * (sizes - 1) / 2))

    table = contingency(truth, predicted)
    both, actual, joined = pairs(table), pairs(table.sum(axis=1)), pairs(table.sum(axis=0))
    return PairCounts(both, joined - both, actual - both, pairs(table.sum()) - actual - joined + both)


def mean_jaccard(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The mean, over true groups, of the Jaccard index with the predicted cluster that fits best."""
    shared = contingency(truth, predicted)
    union = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return float((shared / union).max(axis=1).mean())
