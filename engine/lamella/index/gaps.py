"""Fills a row's gaps from the rest of the row, and says how uncertain that is.

The columns are cut into blocks, and each block is a mixture of Gaussians. With the precision matrix L and the
residual r from the mean, the missing part m of a row given its known part k is (Bishop 2006, section 2.3.1)

    r_m ~ N(-L_mm^-1 L_mk r_k, L_mm^-1)

NumPy only, so that a query starts quickly.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from lamella.arrays import Floats, Ints, Mask, row_blocks
from lamella.index.constants import Constants


class Mixture(NamedTuple):
    """Of one block. Each array has a row a component."""

    means: Floats
    precisions: Floats
    heights: Floats
    """The logarithm of its share times its density at its mean, up to a constant."""


class Guess(NamedTuple):
    """For some rows that have equally many gaps."""

    rows: Ints
    columns: Ints
    """Of each row's gaps."""
    chances: Floats
    """(components, rows)"""
    values: Floats
    """(components, rows, gaps)"""
    covariances: Floats
    """(components, rows, gaps, gaps)"""


def guesses(mixture: Mixture, values: Floats, missing: Mask) -> Iterator[Guess]:
    counts, (components, width) = missing.sum(axis=1), mixture.means.shape
    for count in np.unique(counts).tolist():
        alike = np.flatnonzero(counts == count)
        for part in row_blocks(alike[:, None], 2**20 // (components * (width + count**2)) + 1):
            rows = alike[part]
            columns = np.nonzero(missing[rows])[1].reshape(len(rows), count)
            residuals = np.where(missing[rows], 0, values[rows] - mixture.means[:, None])
            pulls = residuals @ mixture.precisions
            own_pulls = np.take_along_axis(pulls, columns[None], axis=2)
            own = mixture.precisions[:, columns[:, :, None], columns[:, None]]
            covariances = np.asarray(np.linalg.inv(own), np.float64)
            steps = -np.einsum("krij,krj->kri", covariances, own_pulls)
            squares = np.einsum("kri,kri->kr", pulls, residuals) + (steps * own_pulls).sum(axis=2)
            logs = mixture.heights[:, None] - (squares + np.linalg.slogdet(own)[1]) / 2
            chances = np.exp(logs - logs.max(axis=0))
            chances /= chances.sum(axis=0)
            yield Guess(rows, columns, chances, mixture.means[:, columns] + steps, covariances)


def mixtures(parameters: Mapping[str, Floats]) -> Iterator[tuple[slice, Mixture]]:
    """Each block's columns and mixture. The blocks are stored side by side, and the last may be narrower."""
    means, precisions = parameters["gap_means"], parameters["gap_precisions"]
    width = precisions.shape[1]
    for block, heights in enumerate(parameters["gap_heights"]):
        part = slice(block * width, (block + 1) * width)
        yield part, Mixture(means[:, part], precisions[:, : means[:, part].shape[1], part], heights)


def fill(parameters: Mapping[str, Floats], constants: Constants, centred: Floats, missing: Mask) -> Floats:
    """Write the expected values into the gaps of `centred`, and return each cell's variance."""
    variances, reach = np.zeros(centred.shape), constants.gap_reach * parameters["spreads"]
    for part, mixture in mixtures(parameters):
        gappy = np.flatnonzero(missing[:, part].any(axis=1))
        known = centred[gappy, part].clip(-reach[part], reach[part])
        for guess in guesses(mixture, known, missing[gappy, part]):
            chances, cells = guess.chances[..., None], (gappy[guess.rows, None], part.start + guess.columns)
            expected = (chances * guess.values).sum(axis=0)
            spread = np.square(guess.values - expected) + np.einsum("krii->kri", guess.covariances)
            variances[cells] = (chances * spread).sum(axis=0)
            # Rounded, so that equal rows get equal values in any batch; and to the middle between two round
            # numbers, so that the row does not fall on one that has the value.
            centred[cells] = (np.floor(expected * constants.gap_grid + 0.25) + 0.5) / constants.gap_grid
    return variances
