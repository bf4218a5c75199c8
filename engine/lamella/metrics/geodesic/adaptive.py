"""The edge rule of the `adaptive` metric, in the steps that building and placing share.

    d^2   = ((Eq. 4)^w (Euclidean)^(1 - w))^2 + u_i + u_j,    w = min(1, 2 / m)     (u is the extra `doubt`)
    r_i   = the mean d from i to its k nearest                               (extra `scale`)
    N_i   = the k candidates j with the least d / r_j^(1/4)                  (extra `neighbours`)
    phi_i = white noise after diffusion over the graph, at two times         (extra `heat`)

    length = a (d / (r_i r_j)^(1/4))^power / overlap(N_i, N_j) + sum over times of b_t |phi_i - phi_j|^2

The first term makes many short hops through dense regions cheaper than one long one. The second is near 0
within a cluster and large across a bottleneck, where no single lucky edge can undercut it.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from lamella.arrays import Floats, Floats32, Ints32
from lamella.graph.heat import diffuse
from lamella.index.nodes import with_extras
from lamella.index.records import Model, Nodes
from lamella.progress import Progress


class Rule(NamedTuple):
    power: float
    heat_share: float
    """Each time's mean term, as a share of the median first term, from `MANY_AXES` on."""
    decay: float
    """Times the constant `affinity_decay`."""
    overlap: bool


SHAPES = Rule(power=4.0, heat_share=2.0, decay=1.0, overlap=True)
LATTICES = Rule(power=2.0, heat_share=0.5, decay=0.25, overlap=False)
"""Levels and categories have no shape between their steps. Squared steps add up, as mismatches do."""
MANY_AXES = 8
"""In fewer, a gap shows in the first term, and the share of heat falls with the square of their number."""
CLUSTER_EXPONENT = 2.0
"""k-medoids works on the square of the reported distance, which gives small far groups their own medoids."""
HEAT_TIMES = (60, 500)
HEAT_FLOOR = 1e-4
"""Mean squared differences below this come from rounding: at that time the walk has mixed."""


def tensor_weight(model: Model, nodes: Nodes) -> float:
    """w."""
    return model.constants.tensor_axes / max(
        model.constants.tensor_axes, math.isqrt(2 * nodes.tensors.shape[1])
    )


def scales(model: Model, lengths: Floats32) -> Floats32:
    """r, as a column."""
    k = model.settings["neighbours"]
    return np.asarray(np.sort(lengths, axis=1)[:, :k].sum(axis=1, keepdims=True) / k)


def keep(model: Model, nodes: Nodes, candidates: Ints32, lengths: Floats32) -> tuple[Ints32, Floats32]:
    """N and its lengths. The candidate's own scale stops a few hubs from being everyone's neighbour."""
    relative = lengths / nodes.extras["scale"][candidates, 0] ** model.constants.scale_power
    order = relative.argsort(axis=1)[:, : model.settings["neighbours"]]
    rows = np.arange(len(order))[:, None]
    return candidates[rows, order], lengths[rows, order]


def _affinities(model: Model, scale: Floats32, nodes: Nodes, targets: Ints32, lengths: Floats32) -> Floats32:
    """A self-tuning Gaussian kernel (Zelnik-Manor and Perona 2004), with a floor."""
    with np.errstate(over="ignore"):
        squares = (lengths / scale) * (lengths / nodes.extras["scale"][targets, 0])
    held = np.minimum(squares, model.constants.affinity_reach)
    return np.asarray(np.exp(-model.constants.affinity_decay * held))


def fit_heat(
    model: Model, nodes: Nodes, lengths: Floats32, rng: np.random.Generator, progress: Progress
) -> Floats32:
    """phi: a random projection of each node's row of the heat kernel, brought to about unit length.

    Where heat has spread over the whole graph the row is shorter than 1 / sqrt(n), and is left to fade.
    """
    targets, channels = nodes.extras["neighbours"], model.constants.heat_channels
    noise = rng.standard_normal((len(targets), channels), np.float32) * channels**-0.5
    affinities = _affinities(model, nodes.extras["scale"], nodes, targets, lengths)
    heat = diffuse(targets, affinities, noise, HEAT_TIMES, progress)
    heat /= np.sqrt(np.square(heat).sum(axis=2, keepdims=True) + 1 / len(targets))
    return heat.reshape(len(targets), -1)


def settle(
    model: Model, sources: Nodes, nodes: Nodes, candidates: Ints32, lengths: Floats32
) -> tuple[Nodes, Floats32]:
    """New points with their extras among `nodes`, and d to their N.

    Their phi is their neighbours' mean, which is one more step of the walk.
    """
    scale, (targets, kept) = scales(model, lengths), keep(model, nodes, candidates, lengths)
    weights = _affinities(model, scale, nodes, targets, kept)[:, None]
    heat = (weights @ nodes.extras["heat"].take(targets, axis=0))[:, 0] / weights.sum(axis=2)
    return with_extras(sources, scale=scale, neighbours=targets, heat=heat), kept


def terms(model: Model, sources: Nodes, nodes: Nodes, targets: Ints32, lengths: Floats32) -> Floats:
    """The terms of each edge's length, before their weights: (sources, targets, 1 + times)."""
    own, theirs = ((e["scale"], e["neighbours"], e["heat"]) for e in (sources.extras, nodes.extras))
    constants = model.constants
    rule = constants.scale_power, constants.heat_channels, model.settings["recipe"]["overlap"]
    found = _terms(*own, *theirs, targets, lengths, model.power, *rule)
    np.minimum(found[..., 1:], constants.most_heat, out=found[..., 1:])
    return found


def fit_term_weights(sample: Floats, heat_share: float) -> Floats:
    """a and the b_t for a sample of `terms`, such that the median node's nearest neighbour is at 1."""
    heat = heat_share / (sample[..., 1:].mean(axis=(0, 1)) + HEAT_FLOOR)
    weights = np.append(1 / np.median(sample[..., 0]), heat)
    return np.asarray(weights / np.median((sample @ weights).min(axis=1)))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _terms(
    own_scales: Floats32,
    own_neighbours: Ints32,
    own_heat: Floats32,
    all_scales: Floats32,
    all_neighbours: Ints32,
    all_heat: Floats32,
    targets: Ints32,
    lengths: Floats32,
    power: float,
    scale_power: float,
    channels: int,
    with_overlap: bool,
) -> Floats:
    found = np.zeros((len(targets), targets.shape[1], 1 + own_heat.shape[1] // channels))
    k = own_neighbours.shape[1]
    for source in range(len(targets)):
        for edge, target in enumerate(targets[source]):
            both = np.float64(own_scales[source, 0]) * all_scales[target, 0]
            found[source, edge, 0] = (lengths[source, edge] / both**scale_power) ** power
            if with_overlap:
                shared = 0
                for i in range(k):
                    for j in range(k):
                        shared += own_neighbours[source, i] == all_neighbours[target, j]
                # The Jaccard index, counting one shared member more so that it is never 0.
                found[source, edge, 0] /= (shared + 1) / (2 * k + 1 - shared)
            for time in range(found.shape[2] - 1):
                for channel in range(time * channels, (time + 1) * channels):
                    gap = all_heat[target, channel] - own_heat[source, channel]
                    found[source, edge, 1 + time] += gap * gap
    return found
