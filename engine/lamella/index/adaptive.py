"""The edge rule of the `adaptive` metric, in the steps that building and placing share.

    d     = (Eq. 4)^w (Euclidean)^(1 - w),    w = min(1, 2 / m)
    s_i   = the mean d from i to its k nearest                               (extra `scale`)
    N_i   = the k candidates j with the least d / s_j^(1/4)                  (extra `neighbours`)
    phi_i = white noise after diffusion over the graph, at two times         (extra `heat`)

    length = a (d / (s_i s_j)^(1/4))^POWER / overlap(N_i, N_j) + sum over times of b_t |phi_i - phi_j|^2

The first term makes many short hops through dense regions cheaper than one long one. The second is near 0
within a cluster and large across a bottleneck, where no single lucky edge can undercut it.
"""

import numpy as np

from lamella.arrays import Floats, Floats32, Ints32
from lamella.graph.assemble import as_lengths
from lamella.graph.heat import diffuse
from lamella.graph.lengths import euclidean_lengths, tensor_lengths
from lamella.index.records import Model, Nodes
from lamella.progress import Progress

POWER = 4.0
CLUSTER_POWER = 2.0
"""k-medoids works on the square of the reported distance, which gives small far groups their own medoids."""
SCALE_POWER = 0.25
"""0 would leave density its whole effect on a length, and 1/2 none."""
HEAT_TIMES = (60, 500)
HEAT_CHANNELS = 16
HEAT_SHARE = 0.15
"""Each time's mean term, as a share of the median first term."""
HEAT_FLOOR = 1e-4
"""Mean squared differences below this come from rounding: at that time the walk has mixed."""


def local_lengths(sources: Nodes, nodes: Nodes, targets: Ints32) -> Floats32:
    """d. The flow is fitted well in few dimensions and roughly in many, so its say falls as they rise."""
    lengths = euclidean_lengths(sources.points, nodes.points, targets)
    if entries := nodes.tensors.shape[1]:
        say = min(1, 2 / int((2 * entries) ** 0.5))
        lengths **= 1 - say
        lengths *= (
            tensor_lengths(sources.points, sources.tensors, nodes.points, nodes.tensors, targets) ** say
        )
    return as_lengths(lengths)


def scales(lengths: Floats32, k: int) -> Floats32:
    """s, as a column."""
    return np.asarray(np.sort(lengths, axis=1)[:, :k].mean(axis=1, keepdims=True))


def keep(nodes: Nodes, candidates: Ints32, lengths: Floats32, k: int) -> tuple[Ints32, Floats32]:
    """N and its lengths. The candidate's own scale stops a few hubs from being everyone's neighbour."""
    order = (lengths / nodes.extras["scale"][candidates, 0] ** SCALE_POWER).argsort(axis=1)[:, :k]
    rows = np.arange(len(order))[:, None]
    return candidates[rows, order], lengths[rows, order]


def affinities(sources: Nodes, nodes: Nodes, targets: Ints32, lengths: Floats32) -> Floats32:
    """A self-tuning Gaussian kernel (Zelnik-Manor and Perona 2004), floored to keep outliers attached."""
    ratios = lengths / np.sqrt(sources.extras["scale"]) / np.sqrt(nodes.extras["scale"][targets, 0])
    return np.asarray(np.exp(-4 * np.minimum(ratios, 2) ** 2))


def fit_heat(nodes: Nodes, lengths: Floats32, rng: np.random.Generator, progress: Progress) -> Floats32:
    """phi: a random projection of each node's row of the heat kernel, brought to about unit length.

    Where heat has spread over the whole graph the row is shorter than 1 / sqrt(n), and is left to fade.
    """
    targets = nodes.extras["neighbours"]
    noise = rng.standard_normal((len(targets), HEAT_CHANNELS), np.float32) * HEAT_CHANNELS**-0.5
    heat = diffuse(targets, affinities(nodes, nodes, targets, lengths), noise, HEAT_TIMES, progress)
    heat /= np.sqrt(np.square(heat).sum(axis=2, keepdims=True) + 1 / len(targets))
    return heat.reshape(len(targets), -1)


def borrow_heat(sources: Nodes, nodes: Nodes, targets: Ints32, lengths: Floats32) -> Floats32:
    """phi for new points: their neighbours' mean, which is one more step of the walk."""
    weights = affinities(sources, nodes, targets, lengths)
    weights /= weights.sum(axis=1, keepdims=True)
    return np.asarray((weights[:, None] @ nodes.extras["heat"][targets])[:, 0])


def terms(model: Model, sources: Nodes, nodes: Nodes, targets: Ints32, lengths: Floats32) -> Floats:
    """The terms of each edge's length, before their weights: (sources, targets, 1 + times)."""
    both = sources.extras["scale"].astype(np.float64) * nodes.extras["scale"][targets, 0]
    found = np.zeros((*targets.shape, 1 + len(HEAT_TIMES)))
    found[..., 0] = (lengths / both**SCALE_POWER) ** model.power
    if model.settings["recipe"]["overlap"]:
        found[..., 0] /= _overlap(sources.extras["neighbours"], nodes.extras["neighbours"][targets])
    gaps = nodes.extras["heat"][targets] - sources.extras["heat"][:, None]
    gaps = gaps.reshape(*targets.shape, len(HEAT_TIMES), gaps.shape[2] // len(HEAT_TIMES))
    found[..., 1:] = np.einsum("stuc,stuc->stu", gaps, gaps)
    return found


def fit_term_weights(sample: Floats) -> Floats:
    """a and the b_t for a sample of `terms`, such that the median node's nearest neighbour is at 1."""
    heat = HEAT_SHARE / (sample[..., 1:].mean(axis=(0, 1)) + HEAT_FLOOR)
    weights = np.append(1 / np.median(sample[..., 0]), heat)
    return np.asarray(weights / np.median((sample @ weights).min(axis=1)))


def _overlap(own: Ints32, theirs: Ints32) -> Floats:
    """The Jaccard index of two neighbourhoods, counting one shared member more so that it is never 0."""
    merged = np.concatenate([np.broadcast_to(own[:, None], theirs.shape), theirs], axis=2)
    merged.sort(axis=2)
    shared = (merged[..., 1:] == merged[..., :-1]).sum(axis=2)
    return np.asarray((shared + 1) / (merged.shape[2] + 1 - shared))
