"""Weighs each column by how much it has to do with the others. Noise has nothing to do with any.

A column becomes a few orthonormal functions of its ranks, and a category its indicators. Two columns'
dependence is the sum of the squared correlations between their functions: about 1 for a close relation of
nearly any shape. Times the rows, it is chi-squared for independent columns, as in a smooth test.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtr

from lamella.arrays import Floats

FUNCTIONS = 4
PARTNERS = 128
"""Each column is tested against at most so many, which keeps the work linear in the columns."""
ENOUGH = 0.8
"""A column with this much dependence has full weight."""
STEEPNESS = 3
"""Beyond what chance explains, dependence counts so many times more: a weak relation is still no noise."""
LEAST_WEIGHT = 0.2
SIGNIFICANT = 3.5
"""Standard errors."""
FEW_ROWS = 50
"""Among about so few rows, finding no dependence says nothing against a column."""
MOST_LEVELS = 12
TOO_EVEN = 0.005
"""The chance that unplanned columns of so few levels pass for the factors of an experiment."""


def column_weights(values: Floats, units: Sequence[slice], rng: np.random.Generator) -> Floats:
    """From `LEAST_WEIGHT` to 1 for each unit, which is a column or a category. `values` has NaN for gaps.

    The most dependent unit has 1, so all have where none depends on another.
    """
    chosen = rng.permutation(len(units))[:PARTNERS]
    bases = [_functions(values[:, units[partner]]) for partner in chosen]
    theirs, their_counts = np.hstack(bases), np.array([basis.shape[1] for basis in bases])
    owners = np.repeat(np.arange(len(chosen)), their_counts)
    their_shares = np.column_stack([_row_shares(values[:, units[partner]]) for partner in chosen])
    is_stepped = np.array([_has_few_levels(values[:, unit]) for unit in units])

    dependence = np.zeros(len(units))
    for number, unit in enumerate(units):
        ours = _functions(values[:, unit])
        found = np.bincount(owners, np.square(ours.T @ theirs).sum(axis=0), len(chosen))
        freedom = ours.shape[1] * their_counts * (chosen != number)
        tested = (by_chance := freedom * (_row_shares(values[:, unit]) @ their_shares)) > 0
        excess, errors = (found - by_chance)[tested], by_chance[tested] * np.sqrt(2 / freedom[tested])
        with_one = (excess - SIGNIFICANT * errors).max(initial=0)
        with_all = excess.sum() - SIGNIFICANT * np.linalg.norm(errors)
        # Only a designed experiment crosses two columns so evenly that they show no dependence by chance.
        is_factor = (found[tested] < 1e-9 * by_chance[tested]).any()
        # One that has lost some runs still shows too little, over all other columns of few levels.
        crossed = is_stepped[chosen][tested] & (excess < SIGNIFICANT * errors)
        if is_stepped[number] and crossed.any():
            degrees, ratios = freedom[tested][crossed], (found[tested] / by_chance[tested])[crossed]
            is_factor |= chdtr(degrees.sum(), degrees @ ratios) < TOO_EVEN
        dependence[number] = ENOUGH if is_factor else max(with_one, with_all)
    # So little cannot be ruled out. With few rows, no column loses much.
    unseen = max(SIGNIFICANT * FUNCTIONS / len(values), (FEW_ROWS / len(values)) ** 2)
    dependence = dependence.clip(min(unseen, ENOUGH), ENOUGH)
    shares = (dependence + STEEPNESS * np.maximum(dependence - unseen, 0)) / dependence.max()
    return np.asarray(np.sqrt(shares).clip(LEAST_WEIGHT, 1))


def _has_few_levels(unit: Floats) -> bool:
    """And none that most rows have: rare values never meet by chance, which would look like a plan."""
    codes = np.nansum(unit * np.arange(1, unit.shape[1] + 1), axis=1)[~np.isnan(unit).all(axis=1)]
    counts = np.unique(codes, return_counts=True)[1]
    return bool(len(counts) <= MOST_LEVELS and 3 * counts.max(initial=0) < 2 * counts.sum())


def _row_shares(unit: Floats) -> Floats:
    known = ~np.isnan(unit).all(axis=1)
    return np.asarray(known / max(known.sum(), 1))


def _functions(unit: Floats) -> Floats:
    """Orthonormal columns of mean 0, which are 0 in the gaps. A constant has none."""
    known = ~np.isnan(unit)
    if unit.shape[1] == 1:
        _, levels, counts = np.unique(unit[known], return_inverse=True, return_counts=True)
        ranks = (counts.cumsum() - counts / 2) / max(counts.sum(), 1)
        unit = np.zeros((len(unit), FUNCTIONS))
        unit[known[:, 0]] = np.cos(np.pi * ranks[:, None] * np.arange(1, FUNCTIONS + 1))[levels]
    unit = np.where(known, unit, 0)
    unit = (unit - unit.sum(axis=0) / np.maximum(known.sum(axis=0), 1)) * known
    squares, directions = np.linalg.eigh(unit.T @ unit)
    kept = squares > max(1e-9 * squares[-1], 1e-12)
    return np.asarray(unit @ (directions[:, kept] / np.sqrt(squares[kept])))
