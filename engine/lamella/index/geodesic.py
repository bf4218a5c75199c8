"""Fits the two kinds of metric that are shortest paths over a graph."""

from concurrent.futures import Executor
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from lamella.arrays import Floats, Floats32, Ints32
from lamella.flow.device import find_device
from lamella.flow.train import Schedule, train_flow
from lamella.graph.csr import NO_EDGES, Graph
from lamella.graph.landmarks import measure_landmarks
from lamella.graph.neighbours import nearest_neighbours
from lamella.graph.prune import split_detours
from lamella.graph.search import GraphSearch
from lamella.index import adaptive, edges
from lamella.index.axes import fit_axes
from lamella.index.geometry import Geometry, describe_all, search_space
from lamella.index.nodes import take, with_extras
from lamella.index.recipe import PAPER, Recipe
from lamella.index.records import Index, Model, Nodes
from lamella.index.space import apply_scaling, blocks, distinct_rows, embed, snap
from lamella.progress import Progress

SAMPLE = 3000
"""The axes, the blur and the weights of the edge terms are fitted on this many points."""
NEIGHBOURS = 20
CANDIDATES_A_NEIGHBOUR = 3
FLOW_DIMENSIONS = {"laminar": 16, "adaptive": 8}
SCHEDULES = {
    "laminar": Schedule(iterations=480, steps=10, rate=0.015, kinetic=0.06, batch=384),
    "adaptive": Schedule(iterations=150, steps=6, rate=0.015, kinetic=0.04),
}
ORDERED_FROM, ORDERED_AXES = 20_000, 16
"""A larger graph's nodes are numbered along a KD-tree, so that neighbours share caches and disk blocks."""
CUDA_FROM = 500_000
"""Below this many nodes the CPU is the default, as it has finished before a GPU has started and trained."""
THINNEST_AXIS = 1e-3
"""The flow leaves out axes whose spread is below this share of the first's: columns that depend on others."""


def build_geodesic(
    features: Floats,
    scaling: dict[str, Floats],
    kind: str,
    seed: int,
    recipe: Recipe,
    progress: Progress,
    device: str | None,
    executor: Executor | None,
) -> Index:
    """Index the rows. The model's settings and parameters fill up as the steps fit them."""
    recipe = PAPER if kind == "laminar" else recipe
    sampling, training, diffusing = np.random.default_rng(seed).spawn(3)
    # The work is spread over the cores in slices. Threads inside BLAS would only compete with those.
    with threadpool_limits(1):
        chosen = sampling.permutation(distinct_rows(embed(scaling, features))[0])[:SAMPLE]
        squares = sum(np.square(apply_scaling(scaling, features[part])).sum(0) for part in blocks(features))
        spreads = snap(np.sqrt(squares / len(features)))
        parameters = scaling | fit_axes(snap(apply_scaling(scaling, features[chosen])), spreads, recipe)
        points = embed(parameters, features)
        firsts, node_of_row = distinct_rows(points)
        if len(firsts) > ORDERED_FROM:
            order = KDTree(points[firsts, :ORDERED_AXES], balanced_tree=False).indices
            firsts, node_of_row = firsts[order], np.argsort(order).astype(np.int32)[node_of_row]
        points, sample = points[firsts], np.unique(node_of_row[chosen])

        k = max(1, min(NEIGHBOURS, max(len(points) // 6, 4), len(points) - 1))
        settings: dict[str, Any] = {"seed": seed, "recipe": asdict(recipe), "neighbours": k}
        settings["candidates"] = k * (CANDIDATES_A_NEIGHBOUR if kind == "adaptive" else 1)
        model = Model(kind, adaptive.POWER if kind == "adaptive" else 1.0, settings, parameters)
        if len(points) == 1:
            return Index(model, Geometry(model).describe(points), Graph.from_edges(NO_EDGES, 1), node_of_row)

        if device is None and len(points) < CUDA_FROM:
            device = "cpu"
        if recipe.flow:
            _fit_flow(model, points, sample, training, progress, device)
        nodes = describe_all(model, points, device, executor)
        count = min(settings["candidates"], len(points) - 1)
        targets, settings["candidate_recall"] = nearest_neighbours(search_space(nodes), count, progress)
        progress("Measuring edges", 0, 1)
        lengths = edges.measure(model, nodes, nodes, targets)
        progress("Measuring edges", 1, 1)
        if kind == "adaptive":
            nodes, targets, lengths = _fit_rule(model, nodes, targets, lengths, sample, diffusing, progress)
        progress("Joining the graph", 0, 2)
        graph = Graph.from_edges(edges.connect(model, nodes, 0, targets, lengths), len(points))
        graph, detours = split_detours(graph)
        progress("Joining the graph", 1, 2)
        landmarks = measure_landmarks(len(points), GraphSearch(graph, node_of_row).lengths_from)
        progress("Joining the graph", 2, 2)
    return Index(model, nodes, graph, node_of_row, detours, landmarks)


def _fit_flow(
    model: Model,
    points: Floats32,
    sample: Ints32,
    rng: np.random.Generator,
    progress: Progress,
    device: str | None,
) -> None:
    spreads = points[sample].std(axis=0, dtype=np.float64)
    m = int(np.clip(np.sum(spreads > THINNEST_AXIS * spreads[0]), 1, FLOW_DIMENSIONS[model.kind]))
    blur = _blur(points[sample]) if model.kind == "adaptive" else 0.0
    schedule = SCHEDULES[model.kind]
    # A few points hold little to learn, and a long fit would only memorise them.
    schedule = replace(schedule, iterations=min(schedule.iterations, len(points) // 3))
    trained = train_flow(points[:, :m].astype(np.float64), blur, schedule, rng, progress, find_device(device))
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
    candidates: Ints32,
    lengths: Floats32,
    sample: Ints32,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Nodes, Ints32, Floats32]:
    """The nodes with their extras, and their kept neighbours and local distances."""
    k = model.settings["neighbours"]
    model.settings["cluster_power"] = adaptive.CLUSTER_POWER
    nodes = with_extras(nodes, scale=adaptive.scales(lengths, k))
    targets, lengths = adaptive.keep(nodes, candidates, lengths, k)
    nodes = with_extras(nodes, neighbours=targets, heat=np.empty((len(targets), 0), np.float32))
    if model.settings["recipe"]["diffusion"]:
        nodes = with_extras(nodes, heat=adaptive.fit_heat(nodes, lengths, rng, progress))
    terms = adaptive.terms(model, take(nodes, sample), nodes, targets[sample], lengths[sample])
    model.parameters["term_weights"] = adaptive.fit_term_weights(terms)
    return nodes, targets, lengths
