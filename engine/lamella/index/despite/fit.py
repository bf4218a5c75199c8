"""Estimates the offset of each level of a column.

If every level holds the same mix of things, its offset is its mean. But a microscopist chooses the
magnification for the specimen, and then a level's mean is mostly what was looked at. The two cases differ in
that the levels' clouds have one shape in the first and not in the second. As far as the shapes differ,
offsets come only from mutual nearest neighbours of different levels (after Haghverdi et al. 2018), which show
the same thing under both.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lamella.arrays import Floats, Ints
from lamella.errors import InputError
from lamella.index.despite.correction import Correction, level_of
from lamella.index.space import fit_scaling
from lamella_ingest.batch import FeatureGroup

ITEMS_A_LEVEL = 4
"""A numeric column with fewer items a value is a continuum, and gets knots at its quantiles."""
MOST_KNOTS, ITEMS_A_KNOT = 8, 30
MOST_LEVELS = 2000
SAMPLED_ROWS = 2000
SHAPE_AXES = 8
OTHER_SHAPE = 0.3
"""At this `_misshape`, the means count half."""
NEIGHBOURS, PAIR_RIDGE, PAIR_ROUNDS = 10, 0.3, 4


def fit_correction(
    features: Floats, groups: Sequence[FeatureGroup], values: Sequence[Any], column: str, numeric: bool
) -> Correction:
    keys = [level_of(value, numeric) for value in values]
    features, keys = features[[key is not None for key in keys]], [key for key in keys if key is not None]
    levels, is_continuum = _levels(keys, column, numeric)
    nothing = np.empty(0)
    blank = Correction(column, levels, is_continuum, 1.0, nothing, nothing, nothing, nothing, nothing)
    lower, upper, share = blank.positions(keys)
    cells = np.tile(np.arange(len(keys)), 2), np.r_[lower, upper]
    basis = csr_array((np.r_[1 - share, share], cells), (len(keys), len(levels)))

    scaling = fit_scaling(features, groups)
    gain, scaled = scaling["gain"], (features - scaling["centre"]) * scaling["gain"]
    means, explained = _shrunk_means(scaled, basis, is_continuum)
    if explained.any() and (explained | (gain == 0)).all():
        raise InputError(f"The column {column!r} explains every feature entirely, so nothing would be left.")

    chosen = np.sort(np.random.default_rng(0).permutation(len(keys))[:SAMPLED_ROWS])
    sample, shares = scaled[chosen], basis[chosen].toarray()
    rest = np.nan_to_num(sample - shares @ means)
    _, singular, axes = np.linalg.svd(rest / math.sqrt(len(rest)), full_matrices=False)
    trust = 1 / (1 + (_misshape(rest @ axes[:SHAPE_AXES].T, shares.argmax(axis=1)) / OTHER_SHAPE) ** 8)
    offsets = np.where(explained, means, trust * means)
    offsets += (1 - trust) * _from_neighbours(np.nan_to_num(sample - shares @ offsets), shares)

    # means (C + ridge I)^-1, where the ridge grows with columns / rows, as the error of C does.
    ridge = (0.01 + rest.shape[1] / len(rest)) * np.square(rest).mean() + 1e-12
    weights = (means - (means @ axes.T * singular**2 / (singular**2 + ridge)) @ axes) / ridge
    return replace(
        blank,
        trust=float(trust),
        offsets=offsets / np.where(gain > 0, gain, np.inf),
        centre=scaling["centre"],
        explained=1.0 * explained,
        weights=weights * gain,
        bias=np.log(basis.sum(axis=0) + 1e-9) - (weights * means).sum(axis=1) / 2,
    )


def _levels(keys: list[Any], column: str, numeric: bool) -> tuple[list[Any], bool]:
    """The distinct values or, for a continuum, knots."""
    levels, count = sorted(set(keys)), len(keys)
    if len(levels) < 2:
        raise InputError(f"The column {column!r} has fewer than two values, so it explains nothing.")
    if numeric and len(levels) > max(MOST_KNOTS, min(count / ITEMS_A_LEVEL, MOST_LEVELS)):
        knots = np.linspace(0, 1, np.clip(count // ITEMS_A_KNOT, 2, MOST_KNOTS))
        return np.unique(np.quantile(keys, knots)).tolist(), True
    if len(levels) > min(MOST_LEVELS, 0.8 * count):
        raise InputError(
            f"The column {column!r} has {len(levels):,} values among {count:,} items, too many to tell what "
            f"they explain. Choose one whose values repeat, with at most {MOST_LEVELS:,} of them."
        )
    return levels, False


def _shrunk_means(centred: Floats, basis: csr_array, is_continuum: bool) -> tuple[Floats, Any]:
    """The levels' random effects, by analysis of variance, and which features they settle entirely."""
    present = ~np.isnan(centred)
    centred = rest = np.nan_to_num(centred)
    sizes, totals = basis.T @ present, np.maximum(present.sum(axis=0), 1)
    means = np.zeros(sizes.shape)
    for _ in range(40 if is_continuum else 1):  # Means of what is left converge on least squares.
        means += basis.T @ rest / np.maximum(sizes, 1e-9)
        rest = np.where(present, centred - basis @ means, 0)
    filled, whole, left = (sizes > 0).sum(axis=0), np.square(centred).sum(axis=0), np.square(rest).sum(axis=0)
    within = left / np.maximum(totals - filled, 1)
    spread = np.maximum(totals - np.square(sizes).sum(axis=0) / totals, 1e-9)
    between = sizes * np.maximum(whole - left - (filled - 1) * within, 0) / spread
    return means * between / np.maximum(between + within, 1e-300), (left <= 1e-6 * whole) & (whole > 0)


def _misshape(points: Floats, levels: Ints) -> float:
    """The mean of |C_level - C|^2 / |C|^2 over the items, less what sampling alone would give."""
    pooled, total = points.T @ points / len(points), 0.0
    for level in np.flatnonzero(np.bincount(levels) >= ITEMS_A_LEVEL):
        own = points[levels == level]
        covariance = own.T @ own / (len(own) - 1)
        noise = (np.square(np.square(own).sum(axis=1)).mean() - np.square(covariance).sum()) / len(own)
        total += len(own) * (np.square(covariance - pooled).sum() - noise * (1 - len(own) / len(points)))
    return max(total, 0) / (len(points) * float(np.square(pooled).sum()) + 1e-300)


def _from_neighbours(points: Floats, shares: Floats) -> Floats:
    """The offsets that bring mutual nearest neighbours closest together, by ridge regression."""
    count, offsets = min(NEIGHBOURS, len(points) - 1), np.zeros((shares.shape[1], points.shape[1]))
    ridge = np.diag(PAIR_RIDGE * count * shares.sum(axis=0) + 1e-9)
    for _ in range(PAIR_ROUNDS):
        moved = points - shares @ offsets
        gaps = np.square(moved).sum(axis=1) - 2 * moved @ moved.T
        np.fill_diagonal(gaps, np.inf)
        near = gaps <= np.partition(gaps, count - 1, axis=1)[:, count - 1 : count]
        mutual = 1.0 * (near & near.T)
        pulls = shares.T * mutual.sum(axis=1) - shares.T @ mutual
        offsets = np.linalg.solve(pulls @ shares + ridge, pulls @ points)
    return offsets
