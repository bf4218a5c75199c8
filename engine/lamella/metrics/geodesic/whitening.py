"""Shrinks the directions in which neighbours differ, so that those in which groups differ count more.

    W = (C + ridge I)^(-1/2),    C = the covariance of the differences between neighbours

Neighbours mostly share a class, so C stands in for the within-class covariance of discriminant analysis,
as in relevant component analysis (Bar-Hillel et al. 2005). Each round finds better neighbours.
"""

import numpy as np

from lamella.arrays import Floats, Ints
from lamella.graph.neighbours import nearest_neighbours

ROUNDS = 4
NEIGHBOURS, CANDIDATES, DENSITY_NEIGHBOURS = 5, 30, 10
RIDGE = 0.15
"""Added to each local variance, as a share of their mean, so that no direction is stretched without limit."""
RIDGE_ROWS = 8.0, 2.0
"""At strengths 0 and 1. This over the number of rows is added too, as a share of the variances' sum,
since the error of C grows with columns / rows."""
LEAST_RIDGE = 1 / 300
"""As a share of their sum. Else, among a thousand columns, hundreds of faint directions drown the rest."""
WILD_GAP = 8
"""A difference between neighbours counts toward their covariance up to this many times the median."""


def fit_whitening(centred: Floats, basis: Floats, noise: Floats, shares: Floats, strength: float) -> Floats:
    """W, within the `basis`. Each column adds its `noise` to C, and counts as its entry of `shares`."""
    points, rounding = centred @ basis, basis.T @ (noise[:, None] * basis)
    whitening = np.eye(points.shape[1])
    ridge = max(RIDGE / shares.sum() + np.interp(strength, [0, 1], RIDGE_ROWS) / len(points), LEAST_RIDGE)
    for _ in range(ROUNDS):
        first, second = _mutual_neighbours(points @ whitening)
        differences = points[first] - points[second]
        norms = np.linalg.norm(differences, axis=1, keepdims=True) + 1e-300
        differences *= np.minimum(norms, WILD_GAP * np.median(norms)) / norms
        variances, directions = np.linalg.eigh(differences.T @ differences / len(differences) + rounding)
        whitening = directions / np.sqrt(variances + ridge * (variances.sum() - noise @ (1 - shares)))
    return np.asarray(whitening * (points.std() / (points @ whitening).std()))


def _mutual_neighbours(points: Floats) -> tuple[Ints, Ints]:
    """The pairs that choose each other, where a point in a dense region counts as farther away.

    In many dimensions a few central points are everyone's neighbours. Differences to those follow the whole
    cloud and not its groups, so that whitening them would erase what tells the groups apart.
    """
    count = len(points)
    found = nearest_neighbours(points.astype(np.float32), min(CANDIDATES, count - 1)).indices.astype(np.int64)
    squares = np.column_stack([np.square(points[column] - points).sum(axis=1) for column in found.T])
    reach = np.sqrt(squares[:, :DENSITY_NEIGHBOURS].mean(axis=1)) + 1e-100
    best = (squares / reach[found]).argsort(axis=1, kind="stable")[:, :NEIGHBOURS]
    first, second = np.arange(count).repeat(best.shape[1]), np.take_along_axis(found, best, axis=1).ravel()
    mutual = np.isin(first * count + second, second * count + first) & (first < second)
    return (first[mutual], second[mutual]) if mutual.any() else (first, second)
