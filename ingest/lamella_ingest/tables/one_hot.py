"""Finds neighbouring columns that are the one-hot code of one category, as `get_dummies` writes it."""

import numpy as np
from numpy.typing import NDArray

_LEAST_COVER = 0.5
"""The share of rows that must have a flag set. Not all do if one level's column was dropped."""
_LEAST_CLASHES = 5
"""Independent flags must be expected to coincide in so many rows, or never coinciding proves nothing."""


def one_hot_runs(rows: NDArray[np.float64]) -> list[range]:
    """Runs of two-valued columns, of which no row has two at their higher value. NaN is neither value."""
    low, high = np.fmin.reduce(rows, initial=np.inf), np.fmax.reduce(rows, initial=-np.inf)
    hot = (rows == high) & (high > low)
    runs: list[list[int]] = []
    taken = np.zeros(len(rows), np.bool_)
    for column in np.flatnonzero(~((rows > low) & (rows < high)).any(axis=0)).tolist():
        if runs and runs[-1][-1] == column - 1 and not (taken & hot[:, column]).any():
            runs[-1].append(column)
            taken |= hot[:, column]
        else:
            runs.append([column])
            taken = hot[:, column].copy()

    found = []
    for run in runs:
        varying = [column for column in run if high[column] > low[column]]
        shares = hot[:, varying].sum(axis=0) / (~np.isnan(rows[:, varying])).sum(axis=0)
        clashes = len(rows) * (shares.sum() ** 2 - shares @ shares) / 2
        if shares.sum() > _LEAST_COVER and clashes >= _LEAST_CLASHES:
            found.append(range(varying[0], varying[-1] + 1))
    return found
