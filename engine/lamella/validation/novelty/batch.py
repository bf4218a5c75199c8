"""Whether a whole batch is like the reference: a permutation test that moves whole groups."""

from math import comb

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from lamella.arrays import Floats, Ints, Mask
from lamella.groupings import encode

_SHUFFLES, _MOST_GROUPS, _RIDGE = 1999, 1000, 0.5


def batch_p_value(
    features: Floats, quantities: Floats, scores: Floats, groups: Ints, in_batch: Mask, rate: float
) -> float | None:
    """The arrays have a row for each reference and each item of the batch. None if the groups are too few.

    Three things count: a shift of all features together, the largest shift of one named quantity, and high
    scores. Fisher's rule joins their p-values, and the same shuffles test the result.
    """
    random, groups = np.random.default_rng(0), encode(2 * groups + in_batch)
    chosen = np.bincount(groups, in_batch) > 0
    if comb(len(chosen), int(chosen.sum())) < 3 / rate:
        return None
    kept = np.concatenate(
        [random.permutation(np.flatnonzero(side))[:_MOST_GROUPS] for side in (chosen, ~chosen)]
    )
    points, named, strangeness = (
        _group_means(each, groups)[kept] for each in (features, quantities, scores[:, None])
    )
    picks = np.vstack([chosen[kept], random.permuted(np.tile(chosen[kept], (_SHUFFLES, 1)), axis=1)]).astype(
        float
    )
    picks -= picks.mean()
    axes, lengths, _ = np.linalg.svd(points, full_matrices=False)
    whitened = axes * lengths / np.sqrt(lengths**2 + _RIDGE * np.mean(lengths**2) + 1e-12)
    statistics = [
        np.square(picks @ whitened).sum(axis=1),
        np.abs(picks @ named).max(axis=1, initial=0),
        picks @ strangeness[:, 0],
    ]
    joint = np.log(rankdata(-np.round(statistics, 9), "max", axis=1)).sum(axis=0)
    return float(np.mean(joint <= joint[0] + 1e-9))


def _group_means(values: Floats, groups: Ints) -> Floats:
    """Of each column's normal scores, scaled so that groups of any size vary alike. A gap counts as usual."""
    counts = (~np.isnan(values)).sum(axis=0)
    ranks = rankdata(values, axis=0, nan_policy="omit") if values.size else values
    normal = np.nan_to_num(ndtri(ranks / (counts + 1)))
    sizes, means = np.bincount(groups)[:, None], np.zeros((groups.max() + 1, values.shape[1]))
    np.add.at(means, groups, normal)
    means /= sizes
    within = np.square(normal - means[groups]).sum(axis=0) / max(len(groups) - len(means), 1)
    between = (normal.var(axis=0) - within).clip(0)
    means /= np.sqrt(between + within / sizes + 1e-12)
    return np.asarray((means - means.mean(axis=0)) / (means.std(axis=0) + 1e-12))
