"""Builds an index from features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from lamella.arrays import Floats
from lamella.errors import InputError
from lamella.graph.csr import Edges, Graph
from lamella.index.records import KINDS, Index, Model, Nodes
from lamella.index.space import apply_scaling, distinct_rows, embed, fit_scaling
from lamella.progress import Progress, silent
from lamella_ingest.batch import FeatureGroup


def build_index(
    features: Floats,
    groups: Sequence[FeatureGroup],
    kind: str,
    seed: int = 0,
    progress: Progress = silent,
    device: str = "cpu",
) -> Index:
    """The metric `kind` over the rows of `features`, where NaN is a missing value."""
    if kind not in KINDS:
        raise InputError(f"There is no kind {kind!r}. Choose one of {', '.join(KINDS)}.")
    parameters = fit_scaling(features, groups)
    scaled = apply_scaling(parameters, features)
    if scaled.size == 0:
        raise InputError("There is nothing to index. Ingest at least one item that has a numeric feature.")
    firsts, node_of_row = distinct_rows(scaled.astype(np.float32))
    scaled = scaled[firsts]
    settings: dict[str, Any] = {"seed": seed}
    none = np.empty(0, np.int32)
    empty = Graph.from_edges(Edges(none, none, np.empty(0, np.float32)), len(scaled))
    if kind == "euclidean":
        nodes = Nodes(embed(parameters, scaled), np.empty((len(scaled), 0), np.float32), {})
        return Index(Model(kind, 1.0, settings, parameters), nodes, empty, node_of_row)

    from lamella.flow.train import Schedule, train_flow
    from lamella.graph.neighbours import nearest_neighbours
    from lamella.index import rule
    from lamella.index.geometry import Geometry, search_space

    n = len(scaled)
    with threadpool_limits(1):
        values, vectors = np.linalg.eigh(scaled.T @ scaled / n)
        parameters["axes"] = np.ascontiguousarray(vectors[:, ::-1])
        points = embed(parameters, scaled)
        m = min(16, int((values > 1e-6 * values[-1]).sum()))
        k = min(20, max(3, round(n**0.5)), max(n - 1, 1))
        settings |= {"neighbours": k, "candidates": k if kind == "laminar" else 4 * k, "unit": 1.0}
        model = Model(kind, 1.0 if kind == "laminar" else 3.0, settings, parameters)
        if n == 1:
            extras = {"neighbours": np.zeros((1, 1), np.int32), "scale": np.ones((1, 1), np.float32)}
            nodes = Nodes(points, np.empty((1, 0), np.float32), extras if kind == "adaptive" else {})
            return Index(model, nodes, empty, node_of_row)
        blur = 0.0
        if kind == "adaptive":
            found = nearest_neighbours(points, min(4 * k, n - 1), progress)
            blur = (
                0.5
                * float(
                    np.linalg.norm(points[found.indices[:2000, :10]] - points[:2000, None], axis=2).mean()
                )
                / m**0.5
            )
        schedule = Schedule(iterations=min(300, n // 3))
        trained = train_flow(
            points[:, :m].astype(np.float64), blur, schedule, np.random.default_rng(seed), progress, device
        )
        parameters |= trained.weights
        settings |= {"solver_steps": trained.steps, "nats": trained.nats, "solver_gap": trained.solver_gap}
        nodes = Geometry(model).describe(points)
        if kind == "laminar":
            found = nearest_neighbours(search_space(nodes), k, progress)
        settings["candidate_recall"] = found.recall
        nodes, targets, lengths = rule.choose(model, nodes, nodes, found.indices)
        settings["unit"] = float(np.median(rule.weigh(model, nodes, nodes, targets, lengths).min(axis=1)))
        edges = rule.connect(model, nodes, 0, targets, lengths)
    return Index(model, nodes, Graph.from_edges(edges, n), node_of_row)
