"""Fits `adaptive`: coordinates, flow, and what the edge rule (see `rule`) takes from the whole graph."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from lamella.arrays import Floats, Floats32, Ints32
from lamella.flow.train import Schedule
from lamella.graph.csr import Edges
from lamella.graph.heat import diffuse
from lamella.graph.neighbours import nearest_neighbours
from lamella.index.nodes import are_empty, take, with_extras
from lamella.index.records import Index, Model, Nodes
from lamella.index.settings import AdaptiveSettings
from lamella.metrics.build import Job
from lamella.metrics.geodesic import columns, edges, fit
from lamella.metrics.geodesic.coordinates import Sample, fit_coordinates
from lamella.metrics.geodesic.geometry import describe_all
from lamella.metrics.geodesic.rule import affinities, arrays_of, rule_of, terms
from lamella.progress import Progress

AdaptiveModel = Model[AdaptiveSettings]


class Variant(NamedTuple):
    power: float
    heat_share: float
    """Each time's mean term, as a share of the median first term, from `MANY_AXES` on."""
    decay: float
    """Times the constant `affinity_decay`."""
    shared_neighbours: bool


SHAPES = Variant(power=4.0, heat_share=2.0, decay=1.0, shared_neighbours=True)
LATTICES = Variant(power=2.0, heat_share=0.5, decay=0.25, shared_neighbours=False)
"""Levels and categories have no shape between their steps. Squared steps add up, as mismatches do."""
MANY_AXES = 8
"""In fewer, a gap shows in the first term, and the share of heat falls with the square of their number."""
CLUSTER_EXPONENT = 2.0
"""k-medoids works on the square of the reported distance, which gives small far groups their own medoids."""
HEAT_TIMES = (60, 500)
HEAT_FLOOR = 1e-4
"""Mean squared differences below this come from rounding: at that time the walk has mixed."""
MOST_AXES, MANY_ROWS = 96, 1000
"""From so many rows on, only the leading axes are kept. The others cost much, and change no score."""
CANDIDATES_A_NEIGHBOUR = 3
FLOW_DIMENSIONS = 8
SCHEDULE = Schedule(iterations=150, steps=6, rate=0.015, kinetic=0.04)
FAR_FLUNG = 3
"""A node is an outlier if it is this many times as far from the centre as nearly all others."""


@threadpool_limits.wrap(1)  # type: ignore[untyped-decorator]
def fit_adaptive(job: Job) -> Index:
    settings = AdaptiveSettings(seed=job.seed, constants=job.constants, recipe=job.steps)
    model = Model(job.kind, 1.0, settings, {})
    sampling, training, diffusing = np.random.default_rng(job.seed).spawn(3)
    fitted_on = fit_coordinates(model, job.features, job.groups, sampling)
    model = _with_variant(model, fitted_on)
    nodes, firsts, node_of_row = fit.distinct_nodes(model, job.features)
    points, sample, joined = nodes.points, np.unique(node_of_row[fitted_on.rows]), list[Edges]()
    sample = _usual(model, nodes, sample) if job.steps.transforms else sample
    settings.neighbours = fit.neighbour_count(len(points))
    settings.candidates = CANDIDATES_A_NEIGHBOUR * settings.neighbours
    if len(points) > 1:
        if job.steps.flow:
            leading = points[sample, : fit.leading_axes(points[sample], FLOW_DIMENSIONS)]
            fit.fit_flow(model, leading, len(points), _blur(points[sample]), SCHEDULE, training, job)
            described = describe_all(model, points, job.device, job.executor, in_ball=False)
            nodes = with_extras(described, **nodes.extras)
        nodes, joined = _fit_edges(model, nodes, sample, diffusing, job.progress)
    return fit.assemble(model, job, nodes, firsts, node_of_row, joined)


def _with_variant(model: AdaptiveModel, sample: Sample) -> AdaptiveModel:
    """Keep the leading axes, and choose the edge rule that suits the columns which count in them."""
    settings, parameters, axes = model.settings, model.parameters, model.parameters["axes"]
    if axes.shape[1] > MOST_AXES and len(sample.rows) >= MANY_ROWS:
        settings.dropped_axes = axes.shape[1] - MOST_AXES
        axes = parameters["axes"] = axes[:, :MOST_AXES].copy()
    slopes = parameters["slopes"] = np.linalg.norm(axes, axis=1) * (parameters["spreads"] > 0)
    settings.categories = [[u.start, u.stop] for u in columns.units(sample.groups) if u.stop > u.start + 1]
    settings.lattice = columns.is_lattice(sample.values, sample.groups, slopes * parameters["spreads"])

    variant, constants = LATTICES if settings.lattice else SHAPES, settings.constants
    settings.constants = constants._replace(affinity_decay=constants.affinity_decay * variant.decay)
    settings.heat_share = variant.heat_share * min(axes.shape[1] / MANY_AXES, 1) ** 2
    settings.cluster_power = variant.power / CLUSTER_EXPONENT
    if not variant.shared_neighbours:
        settings.recipe = settings.recipe._replace(shared_neighbours=False)
    return replace(model, power=variant.power)


def _usual(model: AdaptiveModel, nodes: Nodes, sample: Ints32) -> Ints32:
    """Without the empty and the far-flung nodes, which would set the scale of the flow and of the edges."""
    radii = np.linalg.norm(nodes.points[sample].astype(np.float64), axis=1)
    usual = (radii <= FAR_FLUNG * np.quantile(radii, 0.97)) & ~are_empty(model, nodes)[sample]
    return sample[usual] if usual.sum() > 1 else sample


def _blur(sample: Floats32) -> float:
    """Noise whose length is the distance to a near neighbour, so the flow learns shape, not points."""
    if len(sample) < 2:
        return 0.0
    found = nearest_neighbours(sample, min(10, len(sample) - 1)).indices
    gaps = [np.linalg.norm(sample[column] - sample, axis=1).mean() for column in found.T]
    return float(np.mean(gaps)) / float(np.sqrt(sample.shape[1]))


def _fit_edges(
    model: AdaptiveModel, nodes: Nodes, sample: Ints32, rng: np.random.Generator, progress: Progress
) -> tuple[Nodes, list[Edges]]:
    """The nodes with their extras, and the edges."""
    steps, count = model.settings.recipe, len(nodes.points)
    targets, lengths = fit.candidates(model, nodes, progress)
    nodes = with_extras(nodes, scale=np.empty((count, 1), np.float32))
    targets, lengths = edges.choose(model, nodes, targets, lengths)
    nodes = with_extras(nodes, neighbours=targets, heat=np.empty((count, 0), np.float32))
    if steps.diffusion:
        nodes = with_extras(nodes, heat=_fit_heat(model, nodes, lengths, rng, progress))
    ends = arrays_of(take(nodes, sample)), arrays_of(nodes)
    parts = terms(rule_of(model, nodes), *ends, targets[sample], lengths[sample])
    model.parameters["term_weights"] = _fit_term_weights(parts, model.settings.heat_share)
    return nodes, edges.connect(model, nodes, 0, targets, lengths)


def _fit_heat(
    model: AdaptiveModel, nodes: Nodes, lengths: Floats32, rng: np.random.Generator, progress: Progress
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


def _fit_term_weights(sample: Floats, heat_share: float) -> Floats:
    """a and the b_t for a sample of `terms`, such that the median node's nearest neighbour is at 1."""
    heat = heat_share / (sample[..., 1:].mean(axis=(0, 1)) + HEAT_FLOOR)
    weights = np.append(1 / np.median(sample[..., 0]), heat)
    return np.asarray(weights / np.median((sample @ weights).min(axis=1)))
