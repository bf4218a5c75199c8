"""Fits what the edge rule of `adaptive` (see `rule`) takes from the whole graph."""

from typing import NamedTuple

import numpy as np

from lamella.arrays import Floats, Floats32
from lamella.graph.heat import diffuse
from lamella.index.records import Model, Nodes
from lamella.metrics.geodesic.rule import affinities, rule_of
from lamella.progress import Progress


class Variant(NamedTuple):
    power: float
    heat_share: float
    """Each time's mean term, as a share of the median first term, from `MANY_AXES` on."""
    decay: float
    """Times the constant `affinity_decay`."""
    overlap: bool


SHAPES = Variant(power=4.0, heat_share=2.0, decay=1.0, overlap=True)
LATTICES = Variant(power=2.0, heat_share=0.5, decay=0.25, overlap=False)
"""Levels and categories have no shape between their steps. Squared steps add up, as mismatches do."""
MANY_AXES = 8
"""In fewer, a gap shows in the first term, and the share of heat falls with the square of their number."""
CLUSTER_EXPONENT = 2.0
"""k-medoids works on the square of the reported distance, which gives small far groups their own medoids."""
HEAT_TIMES = (60, 500)
HEAT_FLOOR = 1e-4
"""Mean squared differences below this come from rounding: at that time the walk has mixed."""


def fit_heat(
    model: Model, nodes: Nodes, lengths: Floats32, rng: np.random.Generator, progress: Progress
) -> Floats32:
    """phi: a random projection of each node's row of the heat kernel, brought to about unit length.

    Where heat has spread over the whole graph the row is shorter than 1 / sqrt(n), and is left to fade.
    """
    targets, channels = nodes.extras["neighbours"], model.constants.heat_channels
    noise = rng.standard_normal((len(targets), channels), np.float32) * channels**-0.5
    weights = affinities(
        rule_of(model, nodes), nodes.extras["scale"], nodes.extras["scale"], targets, lengths
    )
    heat = diffuse(targets, weights, noise, HEAT_TIMES, progress)
    heat /= np.sqrt(np.square(heat).sum(axis=2, keepdims=True) + 1 / len(targets))
    return heat.reshape(len(targets), -1)


def fit_term_weights(sample: Floats, heat_share: float) -> Floats:
    """a and the b_t for a sample of `terms`, such that the median node's nearest neighbour is at 1."""
    heat = heat_share / (sample[..., 1:].mean(axis=(0, 1)) + HEAT_FLOOR)
    weights = np.append(1 / np.median(sample[..., 0]), heat)
    return np.asarray(weights / np.median((sample @ weights).min(axis=1)))
