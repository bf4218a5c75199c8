"""From raw features to the coordinates of the nodes. NumPy only, so that a query starts quickly."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lamella.arrays import Floats, Floats32, Ints, Ints32, Mask, row_blocks
from lamella.errors import InputError
from lamella.index.constants import FORMAT_1
from lamella.index.records import Model
from lamella_ingest.batch import FeatureGroup

ROUNDING = 1e-13
"""A column whose spread is below this share of its magnitude holds only rounding error."""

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


def apply_scaling(
    parameters: Mapping[str, Floats], features: Floats, farthest: float = FORMAT_1.farthest
) -> Floats:
    """(x - centre) gain, with a missing value at the centre."""
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = as_matrix(features, len(parameters["gain"])) - parameters["centre"]
        scaled *= parameters["gain"]
    scaled[np.isnan(scaled)] = 0.0
    return np.minimum(np.maximum(scaled, -farthest, out=scaled), farthest, out=scaled)


def standardise(features: Floats, groups: Sequence[FeatureGroup]) -> Floats:
    """Each column at mean 0 and variance 1 (a shared-scale group at mean variance 1), times its weight."""
    return apply_scaling(fit_scaling(features, groups), features)


def standardised(model: Model, features: Floats) -> Floats:
    return apply_scaling(model.parameters, features, model.constants.farthest)


def snap(scaled: Floats, grid: float) -> Floats:
    """Round away the last digits, which depend on a column's unit and which training would amplify."""
    return (np.rint(scaled * grid) / grid).astype(np.float32).astype(np.float64)


def tame(parameters: Mapping[str, Floats], scaled: Floats) -> Floats:
    """stretch asinh((x - median) / knee): linear about the median and logarithmic in the tails."""
    if "knee" not in parameters:
        return scaled
    return parameters["stretch"] * np.arcsinh((scaled - parameters["median"]) / parameters["knee"])


def centred(model: Model, features: Floats) -> Floats:
    """What `axes` multiplies."""
    snapped = snap(standardised(model, features), model.constants.grid)
    return tame(model.parameters, snapped) - model.parameters["origin"]


def project(model: Model, features: Floats) -> Floats32:
    """Raw features to node coordinates. Without `axes`, those are the standardised features."""
    axes = model.parameters.get("axes")
    points = np.empty((len(features), features.shape[1] if axes is None else axes.shape[1]), np.float32)
    for part in blocks(features):
        rows = features[part]
        points[part] = standardised(model, rows) if axes is None else centred(model, rows) @ axes
    return points


def departures(model: Model, features: Floats) -> Floats:
    """In each column that the model took for constant, the difference from that value; 0 if missing."""
    blind = model.parameters["gain"] == 0
    centre = model.parameters["centre"][blind]
    changes = features[:, blind] - centre
    return np.where(np.abs(changes) > model.constants.blind_tolerance * np.abs(centre), changes, 0.0)


def unseen_share(model: Model, features: Floats) -> float:
    """The share of all columns that the model took for constant, but in which these rows differ."""
    return float(departures(model, features).any(axis=0).sum() / features.shape[1])


def feature_jacobian(model: Model, features: Floats) -> Floats:
    """The derivative of `project` at each row: (rows, coordinates, features)."""
    parameters = model.parameters
    scaled = standardised(model, features)
    slopes = np.broadcast_to(parameters["gain"], scaled.shape)
    if "knee" in parameters:
        slopes = slopes * parameters["stretch"] / np.hypot(scaled - parameters["median"], parameters["knee"])
    return parameters.get("axes", np.eye(scaled.shape[1])).T * slopes[:, None, :]


def rows_differ(first: Floats, second: Floats) -> Mask:
    """For each pair of rows. A missing value equals only another."""
    return np.asarray(((first != second) & ~(np.isnan(first) & np.isnan(second))).any(axis=1))


def row_keys(rows: Floats32 | Floats) -> NDArray[np.void]:
    """Each row as one sortable value. Rows that do not differ have the same."""
    whole = np.ascontiguousarray(rows + np.float32(0))  # adding 0 turns -0.0 into 0.0
    whole[np.isnan(whole)] = np.nan  # NaN has many bit patterns
    return whole.view(np.dtype((np.void, whole.itemsize * whole.shape[1]))).ravel()


def distinct_rows(rows: Floats32 | Floats) -> tuple[Ints, Ints32]:
    """Where each distinct row first stands, ascending, and each row's number among those."""
    keys = row_keys(rows)
    # `np.unique` would copy the rows three times.
    ranked, differs = np.argsort(keys, kind="stable"), np.ones(len(keys), np.bool_)
    for part in blocks(rows):
        differs[1:][part] = keys[ranked[1:][part]] != keys[ranked[:-1][part]]
    order, numbers = np.argsort(ranked[differs]), np.empty(len(keys), np.int32)
    numbers[ranked] = np.argsort(order)[differs.cumsum() - 1]
    return ranked[differs][order], numbers
