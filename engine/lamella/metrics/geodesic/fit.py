"""Fits the two kinds of metric that are shortest paths over a graph."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import asdict, replace

import numpy as np
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from lamella.arrays import Floats32, Ints, Ints32, Rows
from lamella.flow.train import Schedule, train_flow
from lamella.graph.assemble import crossings
from lamella.graph.csr import Edges
from lamella.graph.joining import symmetric_graph
from lamella.graph.landmarks import measure_landmarks
from lamella.graph.neighbours import nearest_neighbours
from lamella.graph.prune import split_detours
from lamella.graph.search import GraphSearch
from lamella.index.nodes import are_empty, doubts_of, join, located, search_space, take, with_extras
from lamella.index.records import Index, Model, Nodes
from lamella.index.residual import Residual
from lamella.index.space import blocks, distinct_rows, locate, rows_differ
from lamella.metrics.geodesic import adaptive, edges
from lamella.metrics.geodesic.ablation import PAPER, Recipe
from lamella.metrics.geodesic.coordinates import fit_coordinates
from lamella.metrics.geodesic.geometry import describe_all
from lamella.metrics.geodesic.rule import rule_of, sites_of, terms
from lamella.metrics.geodesic.twins import split_twins
from lamella.progress import Progress
from lamella_ingest.batch import FeatureGroup

NEIGHBOURS = 20
REGIONS = 32
CANDIDATES_A_NEIGHBOUR = 3
FLOW_DIMENSIONS = {"laminar": 16, "adaptive": 8}
SCHEDULES = {
    "laminar": Schedule(iterations=480, steps=10, rate=0.015, kinetic=0.06, batch=384),
    "adaptive": Schedule(iterations=150, steps=6, rate=0.015, kinetic=0.04),
}
ORDERED_FROM, ORDERED_AXES = 20_000, 16
"""A larger graph's nodes are numbered along a KD-tree, so that neighbours share caches and disk blocks."""
FAR_FLUNG = 3
"""Times as far from the centre as nearly all nodes."""
THINNEST_AXIS = 1e-3
"""The flow leaves out axes whose spread is below this share of the first's: columns that depend on others."""


def build_geodesic(
    model: Model,
    features: Rows,
    groups: Sequence[FeatureGroup],
    recipe: Recipe,
    progress: Progress,
    device: str,
    executor: Executor | None,
) -> Index:
    """Index the rows. The model's settings and parameters fill up as the steps fit them."""
    recipe = PAPER if model.kind == "laminar" else recipe
    sampling, training, diffusing = np.random.default_rng(model.settings["seed"]).spawn(3)
    # The work is spread over the cores in slices. Threads inside BLAS would only compete with those.
    with threadpool_limits(1):
        chosen = fit_coordinates(model, features, groups, recipe, sampling)
        if model.kind == "adaptive":
            model, recipe = _with_rule(model, recipe)
        nodes, firsts, node_of_row = _distinct_nodes(model, features)
        points, sample = nodes.points, np.unique(node_of_row[chosen])
        sample = _usual(model, nodes, sample) if recipe.taming else sample
        k = max(1, min(NEIGHBOURS, max(len(points) // 6, 4), len(points) - 1))
        candidates = k * (CANDIDATES_A_NEIGHBOUR if model.kind == "adaptive" else 1)
        model.settings.update(recipe=asdict(recipe), neighbours=k, candidates=candidates)

        joined: list[Edges] = []
        if len(points) > 1:
            if recipe.flow:
                _fit_flow(model, points, sample, training, progress, device)
                nodes = with_extras(describe_all(model, points, device, executor), **nodes.extras)
            nodes, joined = _fit_edges(model, nodes, sample, diffusing, progress)
        repeats = np.flatnonzero(firsts[node_of_row] != np.arange(len(features)))
        originals = firsts[node_of_row[repeats]]
        parts = [part for part in blocks(features) if part.start <= len(repeats)]
        differ = np.concatenate([rows_differ(features[repeats[p]], features[originals[p]]) for p in parts])
        twins = repeats[differ | are_empty(model, nodes)[node_of_row[repeats]]]
        if len(twins):
            added, rows = split_twins(model, nodes, features, node_of_row, twins)
            nodes, node_of_row, residual = join(nodes, added.nodes), added.node_of_row, Residual(model)
            residuals = np.concatenate([residual(features[part]) for part in blocks(features)])[
                np.r_[firsts, rows]
            ]
            joined.append(edges.lengthened(model, nodes, added.edges, residual, residuals))

        graph = symmetric_graph(len(nodes.points), *joined)
        del joined
        graph, detours = split_detours(graph)
        progress("Joining the graph", 1, 2)
        landmarks = measure_landmarks(graph.node_count, GraphSearch(graph, node_of_row).lengths_from)
        progress("Joining the graph", 2, 2)
    return Index(model, nodes, graph, node_of_row, detours, landmarks)


def _with_rule(model: Model, recipe: Recipe) -> tuple[Model, Recipe]:
    rule = adaptive.LATTICES if model.settings["lattice"] else adaptive.SHAPES
    model.settings["constants"]["affinity_decay"] *= rule.decay
    heat_share = rule.heat_share * min(model.parameters["axes"].shape[1] / adaptive.MANY_AXES, 1) ** 2
    model.settings.update(cluster_power=rule.power / adaptive.CLUSTER_EXPONENT, heat_share=heat_share)
    return replace(model, power=rule.power), replace(recipe, overlap=recipe.overlap and rule.overlap)


def _distinct_nodes(model: Model, features: Rows) -> tuple[Nodes, Ints, Ints32]:
    """A node for each distinct point, the first row of each, and each row's node."""
    points, doubts = locate(model, features)
    firsts, node_of_row = distinct_rows(points)
    if len(firsts) > ORDERED_FROM:
        order = KDTree(points[firsts, :ORDERED_AXES], balanced_tree=False).indices
        firsts, node_of_row = firsts[order], np.argsort(order).astype(np.int32)[node_of_row]
    return located(points[firsts], doubts[firsts], model), firsts, node_of_row


def _usual(model: Model, nodes: Nodes, sample: Ints32) -> Ints32:
    """Without the empty and the far-flung nodes, which would set the scale of the flow and of the edges."""
    radii = np.linalg.norm(nodes.points[sample].astype(np.float64), axis=1)
    usual = (radii <= FAR_FLUNG * np.quantile(radii, 0.97)) & ~are_empty(model, nodes)[sample]
    return sample[usual] if usual.sum() > 1 else sample


def _fit_edges(
    model: Model, nodes: Nodes, sample: Ints32, rng: np.random.Generator, progress: Progress
) -> tuple[Nodes, list[Edges]]:
    count = min(model.settings["candidates"], len(nodes.points) - 1)
    targets, recall = nearest_neighbours(search_space(nodes), count, progress, doubts_of(nodes))
    model.settings["candidate_recall"] = recall
    progress("Measuring edges", 0, 1)
    lengths = edges.measure(model, nodes, nodes, targets)
    progress("Measuring edges", 1, 1)
    if model.kind == "adaptive":
        nodes = with_extras(nodes, scale=np.empty((len(lengths), 1), np.float32))
        targets, lengths = edges.choose(model, nodes, targets, lengths)
        nodes = _fit_rule(model, nodes, targets, lengths, sample, rng, progress)
    progress("Joining the graph", 0, 2)
    joined = edges.connect(model, nodes, 0, targets, lengths)
    if model.settings["recipe"]["crossings"] and model.settings["recipe"]["diffusion"]:
        heat = nodes.extras["heat"][sample, : model.constants.heat_channels]
        starts, ends = crossings(nodes.points[sample], heat, min(REGIONS, len(sample) // 10))
        joined.append(edges.spanning(model, nodes, sample[starts], sample[ends]))
    return nodes, joined


def _fit_flow(
    model: Model,
    points: Floats32,
    sample: Ints32,
    rng: np.random.Generator,
    progress: Progress,
    device: str,
) -> None:
    spreads = points[sample].std(axis=0, dtype=np.float64)
    m = int(np.clip(np.sum(spreads > THINNEST_AXIS * spreads[0]), 1, FLOW_DIMENSIONS[model.kind]))
    blur = _blur(points[sample]) if model.kind == "adaptive" else 0.0
    schedule = SCHEDULES[model.kind]
    # A few points hold little to learn, and a long fit would only memorise them.
    schedule = replace(schedule, iterations=min(schedule.iterations, len(points) // 3))
    leading = points[sample if model.kind == "adaptive" else slice(None), :m].astype(np.float64)
    trained = train_flow(leading, blur, schedule, model.constants.solver, rng, progress, device)
    model.parameters.update(trained.weights)
    model.settings.update(flow_dimensions=m, blur=blur, solver_steps=trained.steps, nats=trained.nats)
    model.settings.update(solver_gap=trained.solver_gap, training_attempts=trained.attempts)


def _blur(sample: Floats32) -> float:
    """Noise whose length is the distance to a near neighbour, so the flow learns shape, not points."""
    if len(sample) < 2:
        return 0.0
    found = nearest_neighbours(sample, min(10, len(sample) - 1)).indices
    gaps = [np.linalg.norm(sample[column] - sample, axis=1).mean() for column in found.T]
    return float(np.mean(gaps)) / float(np.sqrt(sample.shape[1]))


def _fit_rule(
    model: Model,
    nodes: Nodes,
    targets: Ints32,
    lengths: Floats32,
    sample: Ints32,
    rng: np.random.Generator,
    progress: Progress,
) -> Nodes:
    """The nodes with their other extras, given their neighbours and the local distances to those."""
    nodes = with_extras(nodes, neighbours=targets, heat=np.empty((len(targets), 0), np.float32))
    if model.settings["recipe"]["diffusion"]:
        nodes = with_extras(nodes, heat=adaptive.fit_heat(model, nodes, lengths, rng, progress))
    ends = sites_of(take(nodes, sample)), sites_of(nodes)
    parts = terms(rule_of(model, nodes), *ends, targets[sample], lengths[sample])
    model.parameters["term_weights"] = adaptive.fit_term_weights(parts, model.settings["heat_share"])
    return nodes
