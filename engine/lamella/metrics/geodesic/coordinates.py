"""Fits all that lies between a row of features and its point."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lamella.arrays import Floats, Ints, Rows
from lamella.index.records import GraphModel
from lamella.index.residual import fit_index_scaling
from lamella.index.space import as_matrix, blocks, distinct_rows, standardised, within
from lamella.index.transforms import snap
from lamella.metrics.geodesic import columns
from lamella.metrics.geodesic.axes import fit_axes
from lamella_ingest.batch import FeatureGroup

SAMPLE = 3000
"""The axes, the flow and the weights of the edge terms are fitted on this many rows."""
MOST_DRAWS = 100


class Sample(NamedTuple):
    """What the coordinates were fitted on."""

    rows: Ints
    values: Floats
    """Standardised, with NaN for gaps and wild values."""
    groups: Sequence[FeatureGroup]
    """With each run of one-hot columns as one category."""


def fit_coordinates(
    model: GraphModel, features: Rows, groups: Sequence[FeatureGroup], rng: np.random.Generator
) -> Sample:
    """Set the model's parameters of `space.locate`."""
    chosen, constants, steps = _distinct_sample(features, rng), model.constants, model.settings.recipe
    sample = as_matrix(features[chosen], features.shape[1])
    fences = columns.fences(sample) if steps.transforms else None
    if steps.weighting:
        groups = columns.with_categories(sample, groups)
    model.parameters.update(fit_index_scaling(features, groups, fences))

    squares, counts = np.zeros((2, features.shape[1]))
    for part in blocks(features):
        rows = within(fences, features[part])
        squares += np.square(standardised(model, rows)).sum(axis=0)
        counts += (~np.isnan(rows)).sum(axis=0) if steps.filling else len(rows)
    spreads = snap(np.sqrt(squares / np.maximum(counts, 1)), constants.grid)

    sample = within(fences, sample)
    missing = np.isnan(sample) & (spreads > 0)
    sample = np.where(missing, np.nan, snap(standardised(model, sample), constants.grid))
    model.parameters.update(fit_axes(sample, spreads, groups, model.settings, rng))
    return Sample(chosen, sample, groups)


def _distinct_sample(features: Rows, rng: np.random.Generator) -> Ints:
    """Drawn a batch at a time, so that neither copies fill it nor the whole matrix is sorted."""
    order, chosen = _by_content(features)[rng.permutation(len(features))], np.empty(0, np.int64)
    for start in range(0, min(len(order), MOST_DRAWS * SAMPLE), SAMPLE):
        chosen = np.r_[chosen, order[start : start + SAMPLE]]
        chosen = chosen[distinct_rows(features[chosen])[0]][:SAMPLE]
        if len(chosen) == SAMPLE:
            break
    return chosen


def _by_content(features: Rows) -> Ints:
    """An order of the rows that depends neither on the order in which they came nor on the columns' units."""
    parts = blocks(features)
    low = np.fmin.reduce([np.fmin.reduce(features[part]) for part in parts]) / 2
    span = np.fmax.reduce([np.fmax.reduce(features[part]) for part in parts]) / 2 - low
    direction = np.random.default_rng(0).uniform(1, 2, len(low))
    with np.errstate(invalid="ignore", divide="ignore"):
        keys = [np.nan_to_num((features[part] / 2 - low) / span, nan=-1) @ direction for part in parts]
    return np.argsort(np.concatenate(keys), kind="stable")
