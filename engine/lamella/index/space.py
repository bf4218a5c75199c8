"""From raw features to the coordinates of the nodes. NumPy only, so that a query starts quickly."""

from collections.abc import Mapping, Sequence

import numpy as np

from lamella.arrays import Floats, Floats32, Ints, Ints32
from lamella.errors import InputError
from lamella.index.records import Model
from lamella_ingest.batch import FeatureGroup

FARTHEST = 1e12
"""Standardised values are held within this, so that squared distances fit in float32."""

ROUNDING = 1e-13
"""A column whose spread is below this share of its magnitude holds only rounding error."""

GRID = 2.0**36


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
    known = ~np.isnan(features)
    counts = np.maximum(known.sum(axis=0), 1)
    # In units of each column's largest value, squares neither overflow nor vanish.
    unit = np.abs(features).max(axis=0, where=known, initial=np.finfo(np.float64).tiny)
    relative = features / unit
    mean = relative.sum(axis=0, where=known) / counts
    spread = np.sqrt(np.square(relative - mean).sum(axis=0, where=known) / counts)
    spread = np.where(spread > ROUNDING, spread * unit, 0.0)

    gain = np.zeros_like(spread)
    start = 0
    for group in groups:
        part = slice(start, start + group.width)
        divisor = np.hypot.reduce(spread[part]) / np.sqrt(group.width) if group.shared_scale else spread[part]
        np.divide(group.weight, divisor, out=gain[part], where=spread[part] > 0)
        start = part.stop
    return {"centre": mean * unit, "gain": gain}


def apply_scaling(parameters: Mapping[str, Floats], features: Floats) -> Floats:
    """(x - centre) gain, with a missing value at the centre."""
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = (as_matrix(features, len(parameters["gain"])) - parameters["centre"]) * parameters["gain"]
    scaled[np.isnan(scaled)] = 0.0
    return scaled.clip(-FARTHEST, FARTHEST, out=scaled)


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


def embed(parameters: Mapping[str, Floats], scaled: Floats) -> Floats32:
    """Standardised features to node coordinates."""
    if "axes" not in parameters:
        return scaled.astype(np.float32)
    points = np.empty((len(scaled), parameters["axes"].shape[1]), np.float32)
    for start in range(0, len(scaled), 8192):
        part = slice(start, start + 8192)
        points[part] = (tame(parameters, snap(scaled[part])) - parameters["origin"]) @ parameters["axes"]
    return points


def project(model: Model, features: Floats) -> Floats32:
    """Node coordinates of raw feature rows."""
    return embed(model.parameters, apply_scaling(model.parameters, features))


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
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return firsts[order], np.argsort(order).astype(np.int32)[inverse]
