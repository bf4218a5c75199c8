"""From raw features to the coordinates of the nodes. NumPy only, so that a query starts quickly."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lamella.arrays import Floats, Floats32, Ints, Ints32, row_blocks
from lamella.errors import InputError
from lamella.index.records import Model
from lamella_ingest.batch import FeatureGroup

FARTHEST = 1e12
"""Standardised values are held within this, so that squared distances fit in float32."""

ROUNDING = 1e-13
"""A column whose spread is below this share of its magnitude holds only rounding error."""

GRID = 2.0**36

CACHED_NUMBERS = 1 << 17


def blocks(matrix: NDArray[Any]) -> list[slice]:
    """Small enough for the cache, but with enough rows for a quick matrix product."""
    return row_blocks(matrix, CACHED_NUMBERS + 64 * matrix.shape[1])


def as_matrix(features: Floats, width: int) -> Floats:
    """`features` as a float64 matrix of `width` columns, or an error that says what came."""
    matrix = np.asarray(features, dtype=np.float64)
    if matrix.ndim != 2 or matrix.shape[1] != width:
        raise InputError(f"Expected rows of {width} features, but got an array of shape {matrix.shape}.")
    if np.isinf(matrix).any():
        raise InputError("A feature is infinite. Give a finite number, or NaN for a missing value.")
    return matrix


def fit_scaling(features: Floats, groups: Sequence[FeatureGroup]) -> dict[str, Floats]:
    """The `centre` and `gain` of each column. A constant or empty column has gain 0."""
    features = as_matrix(features, sum(group.width for group in groups))
    parts = [features[part] for part in blocks(features)]
    counts = np.maximum(sum((~np.isnan(part)).sum(axis=0) for part in parts), 1)
    # In units of each column's largest value, squares neither overflow nor vanish.
    tiny = np.finfo(np.float64).tiny
    unit = np.max([np.fmax.reduce(np.abs(part), initial=tiny) for part in parts], axis=0)
    mean = sum(np.nansum(part / unit, axis=0) for part in parts) / counts
    spread = np.sqrt(sum(np.nansum(np.square(part / unit - mean), axis=0) for part in parts) / counts)
    spread = np.where(spread > ROUNDING, spread * unit, 0.0)

    widths = np.array([group.width for group in groups], np.int64)
    shared = np.hypot.reduceat(spread, widths.cumsum() - widths) / np.sqrt(widths)
    divisor = np.where(
        np.repeat([group.shared_scale for group in groups], widths), shared.repeat(widths), spread
    )
    weights = np.repeat([group.weight for group in groups], widths)
    return {"centre": mean * unit, "gain": np.divide(weights, divisor, out=0 * spread, where=spread > 0)}


def apply_scaling(parameters: Mapping[str, Floats], features: Floats) -> Floats:
    """(x - centre) gain, with a missing value at the centre."""
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = as_matrix(features, len(parameters["gain"])) - parameters["centre"]
        scaled *= parameters["gain"]
    scaled[np.isnan(scaled)] = 0.0
    return np.minimum(np.maximum(scaled, -FARTHEST, out=scaled), FARTHEST, out=scaled)


def standardise(features: Floats, groups: Sequence[FeatureGroup]) -> Floats:
    """Each column at mean 0 and variance 1 (a shared-scale group at mean variance 1), times its weight."""
    return apply_scaling(fit_scaling(features, groups), features)


def snap(scaled: Floats) -> Floats:
    """Round away the last digits, which depend on a column's unit and which training would amplify."""
    return (np.rint(scaled * GRID) / GRID).astype(np.float32).astype(np.float64)


def tame(parameters: Mapping[str, Floats], scaled: Floats) -> Floats:
    """stretch asinh((x - median) / knee): linear about the median and logarithmic in the tails."""
    if "knee" not in parameters:
        return scaled
    return parameters["stretch"] * np.arcsinh((scaled - parameters["median"]) / parameters["knee"])


def embed(parameters: Mapping[str, Floats], features: Floats) -> Floats32:
    """Raw features to node coordinates. Without `axes`, those are the standardised features."""
    axes = parameters.get("axes")
    points = np.empty((len(features), features.shape[1] if axes is None else axes.shape[1]), np.float32)
    for part in blocks(features):
        scaled = apply_scaling(parameters, features[part])
        points[part] = (
            scaled if axes is None else (tame(parameters, snap(scaled)) - parameters["origin"]) @ axes
        )
    return points


def project(model: Model, features: Floats) -> Floats32:
    """Node coordinates of raw feature rows."""
    return embed(model.parameters, features)


def unseen_share(model: Model, features: Floats) -> float:
    """The share of all columns that the model took for constant, but in which these rows differ."""
    blind = model.parameters["gain"] == 0
    values, centre = features[:, blind], model.parameters["centre"][blind]
    differs = np.abs(values - centre) > 1e3 * ROUNDING * np.abs(centre)
    return float(differs.any(axis=0).sum() / len(blind))


def feature_jacobian(model: Model, features: Floats) -> Floats:
    """The derivative of `project` at each row: (rows, coordinates, features)."""
    parameters = model.parameters
    scaled = apply_scaling(parameters, features)
    slopes = np.broadcast_to(parameters["gain"], scaled.shape)
    if "knee" in parameters:
        slopes = slopes * parameters["stretch"] / np.hypot(scaled - parameters["median"], parameters["knee"])
    return parameters.get("axes", np.eye(scaled.shape[1])).T * slopes[:, None, :]


def distinct_rows(rows: Floats32) -> tuple[Ints, Ints32]:
    """Where each distinct row first stands, ascending, and each row's number among those."""
    whole = np.ascontiguousarray(rows + np.float32(0))  # adding 0 turns -0.0 into 0.0
    keys = whole.view(np.dtype((np.void, whole.itemsize * whole.shape[1]))).ravel()
    # `np.unique` would copy the rows three times.
    ranked, differs = np.argsort(keys, kind="stable"), np.ones(len(keys), np.bool_)
    for part in blocks(whole):
        differs[1:][part] = (whole[ranked[1:][part]] != whole[ranked[:-1][part]]).any(axis=1)
    order, numbers = np.argsort(ranked[differs]), np.empty(len(keys), np.int32)
    numbers[ranked] = np.argsort(order)[differs.cumsum() - 1]
    return ranked[differs][order], numbers
