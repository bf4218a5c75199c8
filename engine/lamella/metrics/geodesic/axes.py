"""Fits, on a sample, the map from standardised features to node coordinates that `space` applies."""

import numpy as np

from lamella.arrays import Floats
from lamella.graph.neighbours import nearest_neighbours
from lamella.index.space import tame
from lamella.metrics.geodesic.ablation import Recipe

WHITENING_ROUNDS = 4
WHITENING_NEIGHBOURS = 5
RIDGE = 0.3
"""Added to each local variance, as a share of their mean, so that no direction is stretched without limit."""
LEAST_RIDGE = 1 / 300
"""As a share of their sum. Else, among a thousand columns, hundreds of faint directions drown the rest."""
STEP_NOISE = 0.15
"""The share of a discrete column's squared step that counts as local variance: about 2 x 1/12."""
HEAVY_KURTOSIS = 4
"""A normal column has 3."""
WILD_VALUE = 2.5
"""A tamed value counts toward its column's spread up to this: six knees from the median."""
WILD_GAP = 8
"""A difference between neighbours counts toward their covariance up to this many times the median."""


def fit_axes(sample: Floats, spreads: Floats, recipe: Recipe) -> dict[str, Floats]:
    """The parameters of `space.project`. `spreads` are the standard deviations that taming keeps.

    Coordinates come in order of falling variance. Without whitening, the axes are orthonormal.
    """
    parameters = _fit_taming(sample, spreads) if recipe.taming else {}
    tamed = tame(parameters, sample)
    origin = tamed.mean(axis=0)
    centred = tamed - origin
    axes = _basis(centred, spreads)
    if recipe.whitening and len(sample) > WHITENING_NEIGHBOURS:
        axes = np.dot(axes, _whitening(centred, axes, int(np.count_nonzero(spreads))))
    points = centred @ axes
    axes = axes @ np.linalg.eigh(points.T @ points)[1][:, ::-1]
    # An eigenvector's sign is arbitrary, and may turn on a rounding error. A generic vector settles it.
    axes *= np.where(np.sqrt(np.arange(2, len(axes) + 2)) @ axes < 0, -1, 1)
    return parameters | {"origin": origin, "axes": axes}


def _fit_taming(sample: Floats, spreads: Floats) -> dict[str, Floats]:
    """A heavy-tailed column bends at two standard deviations, or nearer if wild values have inflated those.

    Any other bends only far beyond its data, so that straight shapes stay straight.
    """
    low, median, high = np.quantile(sample, [0.05, 0.5, 0.95], axis=0)
    squares = np.square(sample - sample.mean(axis=0))
    heavy = np.square(squares).mean(axis=0) > HEAVY_KURTOSIS * squares.mean(axis=0) ** 2
    near = np.minimum(2 * spreads, np.where(high > low, 3 * (high - low), np.inf))
    knee = np.where(spreads > 0, np.where(heavy, near, 20 * spreads), 1)
    bent = np.arcsinh((sample - median) / knee).clip(-WILD_VALUE, WILD_VALUE).std(axis=0)
    return {
        "median": median,
        "knee": knee,
        "stretch": np.divide(spreads, bent, out=knee.copy(), where=bent > 0),
    }


def _basis(centred: Floats, spreads: Floats) -> Floats:
    """Orthonormal axes: the columns that vary or, if there are more of those than rows, the rows' span."""
    varying = np.flatnonzero(spreads) if spreads.any() else np.zeros(1, np.int64)
    if len(varying) > len(centred):
        return np.asarray(np.linalg.svd(centred, full_matrices=False)[2].T, np.float64)
    axes = np.zeros((len(spreads), len(varying)))
    axes[varying, np.arange(len(varying))] = 1
    return axes


def _whitening(centred: Floats, basis: Floats, columns: int) -> Floats:
    """(C + ridge I)^(-1/2), where C is the covariance of the differences between neighbours.

    Neighbours mostly share a class, so C stands in for the within-class covariance of discriminant analysis,
    as in relevant component analysis (Bar-Hillel et al. 2005). Each round finds better neighbours.
    The ridge grows with columns / rows, as the error of C does.
    """
    points = centred @ basis
    rounding = basis.T @ (STEP_NOISE * _squared_steps(centred)[:, None] * basis)
    whitening = np.eye(points.shape[1])
    for _ in range(WHITENING_ROUNDS):
        found = nearest_neighbours((points @ whitening).astype(np.float32), WHITENING_NEIGHBOURS).indices
        differences = (points[found] - points[:, None]).reshape(-1, points.shape[1])
        norms = np.linalg.norm(differences, axis=1, keepdims=True) + 1e-300
        differences *= np.minimum(norms, WILD_GAP * np.median(norms)) / norms
        variances, directions = np.linalg.eigh(differences.T @ differences / len(differences) + rounding)
        ridge = max(RIDGE / columns + 1 / len(points), LEAST_RIDGE)
        whitening = directions / np.sqrt(variances + variances.sum() * ridge)
    return np.asarray(whitening * (points.std() / (points @ whitening).std()))


def _squared_steps(centred: Floats) -> Floats:
    """For each column, the mean squared gap from a repeated value to the next one; 0 if none repeats.

    Neighbours agree exactly in a discrete column. Whitening would take that for precision, and stretch the
    column until the data fell into one island a value.
    """
    squares = np.zeros(centred.shape[1])
    for number, column in enumerate(centred.T):
        values, counts = np.unique(column, return_counts=True)
        if 1 < len(values) < len(column):
            gaps = np.diff(values, prepend=-np.inf, append=np.inf)
            squares[number] = np.minimum(gaps[:-1], gaps[1:]) ** 2 @ (counts * (counts > 1)) / len(column)
    return squares
