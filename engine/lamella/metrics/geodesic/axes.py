"""Fits, on a sample, the map from standardised features to node coordinates that `space` applies."""

from collections.abc import Sequence

import numpy as np

from lamella.arrays import Floats
from lamella.index import gaps
from lamella.index.settings import GraphSettings
from lamella.index.space import transform
from lamella.metrics.geodesic.coherence import coherence, strength_of
from lamella.metrics.geodesic.columns import quantiles, units
from lamella.metrics.geodesic.dependence import column_weights
from lamella.metrics.geodesic.mixture import fit_mixtures
from lamella.metrics.geodesic.whitening import fit_whitening
from lamella_ingest.batch import FeatureGroup

FEWEST_TO_WHITEN = 6
STEP_NOISE, FLAG_NOISE = 0.15, 0.6
"""The share of a discrete column's squared step that counts as local variance: about 2 x 1/12. A flag or a
category has no values in between, so neighbours that differ in it differ by the whole step."""
HEAVY_KURTOSIS = 4
"""A normal column has 3."""
WILD_VALUE = 2.5
"""A transformed value counts toward its column's spread up to this: six knees from the median."""


def fit_axes(
    sample: Floats,
    spreads: Floats,
    groups: Sequence[FeatureGroup],
    settings: GraphSettings,
    rng: np.random.Generator,
) -> dict[str, Floats]:
    """The parameters of `space.project`. It also sets the settings' `coherence`.

    `spreads` are the standard deviations that the transforms keep. `sample` has NaN for gaps.
    Coordinates come in order of falling variance. Without weighting and
    whitening, the axes are orthonormal.
    """
    steps, constants = settings.recipe, settings.constants
    sample = sample if steps.filling else np.nan_to_num(sample)
    parameters = _fit_transforms(sample, spreads) if steps.transforms else {}
    transformed, missing = transform(parameters, sample), np.isnan(sample)
    query = _means(transformed)
    centred, noise = np.nan_to_num(transformed - query), _step_noise(transformed)
    parameters["spreads"] = spreads
    if steps.filling:  # A filled value is smoother than a true one, so its variance counts as local too.
        parameters |= fit_mixtures(centred, missing, spreads, rng)
        noise += gaps.fill(parameters, constants, centred, missing).mean(axis=0)
    weights = _weights(sample, groups, rng) if steps.weighting else np.ones(len(spreads))

    weighted = centred * weights
    axes = _basis(weighted, spreads)
    settings.coherence = coherence(weighted @ axes)
    if steps.whitening and len(sample) >= FEWEST_TO_WHITEN:
        shares = np.square(weights) * (spreads > 0)
        axes = np.dot(axes, fit_whitening(weighted, axes, noise, shares, strength_of(settings.coherence)))
    points = weighted @ axes
    axes = weights[:, None] * (axes @ np.linalg.eigh(points.T @ points)[1][:, ::-1])
    # An eigenvector's sign is arbitrary, and may turn on a rounding error. A generic vector settles it.
    axes *= np.where(np.sqrt(np.arange(2, len(axes) + 2)) @ axes < 0, -1, 1)
    return parameters | {"origin": query, "axes": axes}


def _means(sample: Floats) -> Floats:
    return np.asarray(np.nansum(sample, axis=0) / np.maximum((~np.isnan(sample)).sum(axis=0), 1))


def _fit_transforms(sample: Floats, spreads: Floats) -> dict[str, Floats]:
    """A heavy-tailed column bends at two standard deviations, or nearer if its tail has inflated those.

    Any other bends only far beyond its data, so that straight shapes stay straight.
    """
    low, median, high = quantiles(sample, np.outer([0.05, 0.5, 0.95], (~np.isnan(sample)).sum(axis=0) - 1))
    squares = np.square(sample - _means(sample))
    heavy = _means(np.square(squares)) > HEAVY_KURTOSIS * _means(squares) ** 2
    near = np.minimum(2 * spreads, np.where(high > low, 3 * (high - low), np.inf))
    knee = np.where(spreads > 0, np.where(heavy, near, 20 * spreads), 1)
    bent = np.arcsinh((sample - median) / knee).clip(-WILD_VALUE, WILD_VALUE)
    bent = np.sqrt(_means(np.square(bent - _means(bent))))
    return {
        "median": median,
        "knee": knee,
        "stretch": np.divide(spreads, bent, out=knee.copy(), where=bent > 1e-12),
    }


def _weights(sample: Floats, groups: Sequence[FeatureGroup], rng: np.random.Generator) -> Floats:
    """A curve or an embedding has one scale, which weights for its entries would undo."""
    whole = np.repeat([g.shared_scale and not g.is_category for g in groups], [g.width for g in groups])
    if whole.all():
        return np.ones(len(whole))
    tested = units(groups)
    weights = column_weights(sample, tested, rng).repeat([unit.stop - unit.start for unit in tested])
    return np.where(whole, 1.0, weights)


def _basis(centred: Floats, spreads: Floats) -> Floats:
    """Orthonormal axes: the columns that vary or, if there are more of those than rows, the rows' span."""
    varying = np.flatnonzero(spreads) if spreads.any() else np.zeros(1, np.int64)
    if len(varying) > len(centred):
        return np.asarray(np.linalg.svd(centred, full_matrices=False)[2].T, np.float64)
    axes = np.zeros((len(spreads), len(varying)))
    axes[varying, np.arange(len(varying))] = 1
    return axes


def _step_noise(transformed: Floats) -> Floats:
    """For each column, a share of the mean squared step from a repeated value to the next; 0 if none repeats.

    Neighbours agree exactly in a discrete column. Whitening would take that for precision, and stretch the
    column until the data fell into one island a value.
    """
    squares = np.zeros(transformed.shape[1])
    for number, column in enumerate(transformed.T):
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        if 1 < len(values) < counts.sum():
            steps = np.diff(values, prepend=-np.inf, append=np.inf)
            squares[number] = np.minimum(steps[:-1], steps[1:]) ** 2 @ (counts * (counts > 1)) / len(column)
            squares[number] *= FLAG_NOISE if len(values) == 2 else STEP_NOISE
    return squares
