"""Fits all that lies between a row of features and its point."""

from collections.abc import Sequence

import numpy as np

from lamella.arrays import Ints, Rows
from lamella.index.records import Model
from lamella.index.residual import fit_index_scaling
from lamella.index.space import as_matrix, blocks, distinct_rows, standardised, within
from lamella.index.taming import snap
from lamella.metrics.geodesic import columns
from lamella.metrics.geodesic.ablation import Recipe
from lamella.metrics.geodesic.axes import fit_axes
from lamella_ingest.batch import FeatureGroup

SAMPLE = 3000
"""The axes, the flow and the weights of the edge terms are fitted on this many rows."""
MOST_DRAWS = 100
MOST_AXES, MANY_ROWS = 96, 1000
"""So many rows keep only the leading axes. The others cost much, and change no score."""


def fit_coordinates(
    model: Model, features: Rows, groups: Sequence[FeatureGroup], recipe: Recipe, rng: np.random.Generator
) -> Ints:
    """Set the model's parameters of `space.locate`, and return the rows that they were fitted on."""
    chosen, constants = _distinct_sample(features, rng), model.constants
    sample = as_matrix(features[chosen], features.shape[1])
    fences = columns.fences(sample) if recipe.taming else None
    if recipe.weighting:
        groups = columns.with_categories(sample, groups)
    model.parameters.update(fit_index_scaling(features, groups, fences))

    squares, counts = np.zeros((2, features.shape[1]))
    for part in blocks(features):
        rows = within(fences, features[part])
        squares += np.square(standardised(model, rows)).sum(axis=0)
        counts += (~np.isnan(rows)).sum(axis=0) if recipe.filling else len(rows)
    spreads = snap(np.sqrt(squares / np.maximum(counts, 1)), constants.grid)

    sample = within(fences, sample)
    missing = np.isnan(sample) & (spreads > 0)
    sample = np.where(missing, np.nan, snap(standardised(model, sample), constants.grid))
    model.parameters.update(fit_axes(sample, spreads, groups, recipe, constants, rng))
    axes = model.parameters["axes"]
    if model.kind == "adaptive":
        if axes.shape[1] > MOST_AXES and len(sample) >= MANY_ROWS:
            model.settings["dropped_axes"] = axes.shape[1] - MOST_AXES
            axes = model.parameters["axes"] = axes[:, :MOST_AXES].copy()
        model.parameters["slopes"] = np.linalg.norm(axes, axis=1) * (spreads > 0)
        model.settings["lattice"] = columns.is_lattice(sample, groups, model.parameters["slopes"] * spreads)
        model.settings["categories"] = [
            [u.start, u.stop] for u in columns.units(groups) if u.stop > u.start + 1
        ]
    return chosen


def _distinct_sample(features: Rows, rng: np.random.Generator) -> Ints:
    """Drawn a batch at a time, so that neither copies fill it nor the whole matrix is sorted."""
    order, chosen = rng.permutation(len(features)), np.empty(0, np.int64)
    for start in range(0, min(len(order), MOST_DRAWS * SAMPLE), SAMPLE):
        chosen = np.r_[chosen, order[start : start + SAMPLE]]
        chosen = chosen[distinct_rows(features[chosen])[0]][:SAMPLE]
        if len(chosen) == SAMPLE:
            break
    return chosen
