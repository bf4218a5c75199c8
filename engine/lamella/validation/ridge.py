"""Ridge regression onto the labels, with the penalty chosen by leaving each item or specimen out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from lamella.arrays import Floats, Ints

_VALIDATION_ROWS = 200
"""About this many items test a penalty."""


class Ridge(NamedTuple):
    penalty: float
    slopes: Floats
    offsets: Floats
    left_out: Floats
    """The validation rows' scores, each from a fit that saw none of the row's group."""
    error: float


class ValidationRows(NamedTuple):
    """Whole groups of rows. Those that stand alone come first."""

    rows: Ints
    spans: list[slice]
    """Where each larger group stands in `rows`."""


def validation_rows(groups: Ints, random: np.random.Generator) -> ValidationRows:
    names, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    # Leaving out most of the rows at once says nothing about a penalty, and a large group takes long.
    order = random.permutation(np.flatnonzero(sizes <= min(0.7 * len(groups), 5 * _VALIDATION_ROWS)))
    if not len(order):
        return ValidationRows(random.permutation(len(groups))[:_VALIDATION_ROWS], [])
    order = order[: max(8, np.searchsorted(np.cumsum(sizes[order]), _VALIDATION_ROWS) + 1)]
    order = order[np.argsort(sizes[order], kind="stable")]
    place = np.full(len(names), len(names))
    place[order] = np.arange(len(order))
    ends = np.cumsum(sizes[order])
    spans = [slice(end - size, end) for end, size in zip(ends, sizes[order], strict=True) if size > 1]
    return ValidationRows(np.argsort(place[codes], kind="stable")[: ends[-1]], spans)


def fit_ridge(
    inputs: Floats, targets: Floats, form: Floats, penalties: Sequence[float], validation: ValidationRows
) -> Ridge:
    """Minimise |inputs b + offsets - targets|^2 + penalty b' form b, for the penalty that predicts best.

    With the hat matrix H, leaving out the rows g turns their residuals r into (I - H_gg)^-1 r.
    The penalties descend, and the search ends once the error rises.
    """
    centre, prior = inputs.mean(axis=0), targets.mean(axis=0)
    centred = inputs - centre
    gram, moments = centred.T @ centred, centred.T @ targets
    both, wanted = np.hstack([moments, centred[validation.rows].T]), targets[validation.rows]
    alone = validation.spans[0].start if validation.spans else len(wanted)
    best: Ridge | None = None
    for penalty in penalties:
        root = np.linalg.cholesky(gram + penalty * form)
        whitened = solve_triangular(root, both, lower=True, check_finite=False)
        weights, rows = whitened[:, : len(prior)], whitened[:, len(prior) :].T
        residuals = wanted - prior - rows @ weights
        leverage = np.einsum("ij,ij->i", rows[:alone], rows[:alone]) + 1 / len(inputs)
        residuals[:alone] /= np.maximum(1 - leverage, 1e-9)[:, None]
        for span in validation.spans:
            hat = rows[span] @ rows[span].T + 1 / len(inputs)
            residuals[span] = np.linalg.solve(np.eye(len(hat)) * (1 + 1e-9) - hat, residuals[span])
        error = float(np.square(residuals).sum(axis=1).mean())
        if best is not None and error > 1.02 * best.error:
            break
        if best is None or error < best.error:
            slopes = solve_triangular(root, weights, trans="T", lower=True, check_finite=False)
            best = Ridge(penalty, slopes, prior - centre @ slopes, wanted - residuals, error)
    assert best is not None
    return best
