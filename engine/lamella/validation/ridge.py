"""Ridge regression onto the labels, with the penalty chosen by leaving each item or specimen out."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from lamella.arrays import Floats, Ints, Mask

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

    def left_out(self, residuals: Floats, diagonal: Floats, block: Callable[[slice], Floats]) -> Floats:
        """Each row's residual under a fit that saw none of its group, without fitting again.

        With the hat matrix H, leaving out the rows g turns their residuals r into (I - H)_gg^-1 r.
        `diagonal` and `block` give those parts of I - H.
        """
        found = residuals / diagonal[:, None]
        for span in self.spans:
            found[span] = np.linalg.solve(block(span), residuals[span])
        return np.asarray(found)


def validation_rows(groups: Ints, random: np.random.Generator | None = None) -> ValidationRows:
    """A random choice of the groups, or all of them if there is no `random`."""
    names, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.arange(len(names))
    if random is not None:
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

    The penalties descend, and the search ends once the error rises.
    """
    centre, prior = inputs.mean(axis=0), targets.mean(axis=0)
    centred = inputs - centre
    gram, moments = centred.T @ centred, centred.T @ targets
    both, wanted = np.hstack([moments, centred[validation.rows].T]), targets[validation.rows]
    best: Ridge | None = None
    for penalty in penalties:
        root = np.linalg.cholesky(gram + penalty * form)
        whitened = solve_triangular(root, both, lower=True, check_finite=False)
        weights, rows = whitened[:, : len(prior)], whitened[:, len(prior) :].T
        hat = np.column_stack([rows, np.full(len(rows), len(inputs) ** -0.5)])
        residuals = validation.left_out(
            wanted - prior - rows @ weights,
            np.maximum(1 - np.einsum("ij,ij->i", hat, hat), 1e-9),
            lambda span: np.eye(len(hat[span])) * (1 + 1e-9) - hat[span] @ hat[span].T,  # noqa: B023
        )
        error = float(np.square(residuals).sum(axis=1).mean())
        if best is not None and error > 1.02 * best.error:
            break
        if best is None or error < best.error:
            slopes = solve_triangular(root, weights, trans="T", lower=True, check_finite=False)
            best = Ridge(penalty, slopes, prior - centre @ slopes, wanted - residuals, error)
    assert best is not None
    return best


def fit_ridge_dual(
    kernel: Floats, targets: Floats, penalties: Sequence[float], groups: Ints, trusted: Mask, scored: Mask
) -> Ridge:
    """The same regression, solved for a weight on each row, as suits a kernel that may be indefinite.

    Only the `trusted` rows teach, and the `scored` ones choose the penalty. `left_out` has all rows.
    """
    validation, fits = validation_rows(groups), []
    rows, back = validation.rows, np.argsort(validation.rows)
    for penalty in penalties:
        # This is I - H but for a factor on each row, which cancels.
        inverse = np.linalg.inv((kernel + np.diag(np.where(trusted, penalty, 1e6)))[np.ix_(rows, rows)])
        heights = inverse @ targets[rows]
        errors = validation.left_out(heights, inverse.diagonal(), lambda span: inverse[span, span])[back]  # noqa: B023
        error = float(np.square(errors[scored & trusted]).sum())
        fits.append(Ridge(penalty, heights[back], np.zeros(targets.shape[1]), targets - errors, error))
    return min(fits, key=lambda fit: fit.error)
