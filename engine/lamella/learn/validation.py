"""Scores a distance within folds that its fit never saw."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lamella.arrays import Floats
from lamella.graph.medoids import k_medoids
from lamella.learn.recipe import Recipe
from lamella.learn.report import Scores
from lamella.learn.study import Folds, Study
from lamella.learn.weights import fit_weights
from lamella.quality import pair_counts, retrieval_scores

_STANDARD_ERRORS = 3.0
"""Two true ones: a pair counts for both its queries, so the plain formula gives about 1 / sqrt(2) of one."""
_LEAST_GAIN, _LUCKY_ITEMS, _MOST_ASKED = 0.04, 8, 0.6
"""Of what the other distance lacks to a perfect score, the gain must be 4%, and 8 items' worth up to 60%.

All folds share the accidents of one small sample, which the standard error cannot see.
"""


class Trial(NamedTuple):
    scores: Scores
    precisions: Floats
    """Each labelled item's average precision as a held-out query; NaN if it was never one."""

    def beats(self, other: "Trial") -> bool:
        """Whether the gain in mAP is more than chance would give."""
        gains = self.precisions - other.precisions
        gains = gains[~np.isnan(gains)]
        if len(gains) < 2:
            return False
        chance = _STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(len(gains))
        share = np.clip(_LUCKY_ITEMS / len(gains), _LEAST_GAIN, _MOST_ASKED)
        return bool(gains.mean() > max(chance, share * (1 - other.scores.map), 1e-9))


def cross_validate(study: Study, recipe: Recipe, after_fold: Callable[[], None]) -> Trial:
    """Fit everything anew without each fold, and score that fold."""
    matrices: list[Floats] = []
    for fold in range(len(study.folds.all)):
        weights = fit_weights(study, recipe, fold)
        matrices.append(np.tensordot(weights, study.held_out(fold).distances, 1))
        after_fold()
    return score(study.folds, matrices)


def score(folds: Folds, matrices: Sequence[Floats], cluster_exponent: float = 1.0) -> Trial:
    """Each fold's items rank one another, and are clustered into as many groups as they have labels."""
    totals, counts = np.zeros((2, len(folds.labels)))
    clusterings, sizes = [], []
    for (_, _, shown), matrix in zip(folds.all, matrices, strict=True):
        labels = folds.labels[shown]
        if not 1 < (classes := len(np.unique(labels))) < len(labels):
            continue
        queries = np.arange(len(shown))
        precisions = retrieval_scores(matrix, queries, labels, groups=folds.groups[shown]).average_precision
        totals[shown] += np.nan_to_num(precisions)
        counts[shown] += ~np.isnan(precisions)
        pairs = pair_counts(labels, k_medoids(matrix**cluster_exponent, classes, folds.seed)[1])
        clusterings.append((pairs.error, pairs.adjusted_rand))
        sizes.append(len(shown))
    precisions = np.divide(totals, counts, out=np.full(len(totals), np.nan), where=counts > 0)
    if not counts.any():
        return Trial(Scores(np.nan, np.nan, np.nan), precisions)
    pair_error, ari = np.average(clusterings, axis=0, weights=sizes)
    return Trial(Scores(float(pair_error), float(ari), float(np.nanmean(precisions))), precisions)
