"""Further uses of the flow in `adaptive`, each beside what is done instead. Means over 1,000 rows a table."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from benchmarks import retrieval
from benchmarks.baselines import figures, geodesic, index_distances, print_header, print_row
from benchmarks.datasets import Dataset, tables
from benchmarks.dirt import with_gaps, with_wild_cells
from lamella.flow.planar import PlanarFlow
from lamella.flow.solve import Solver, likelihood
from lamella.index import constants
from lamella.index.records import Index, Model
from lamella.index.settings import ALL_STEPS
from lamella.index.space import centred, locate
from lamella.metrics.build import build_index
from lamella.metrics.geodesic import adaptive, edges, fit

ROWS = 1000
WITHOUT_FLOW = geodesic("adaptive", ALL_STEPS._replace(flow=False))


def nats(model: Model, points: torch.Tensor) -> torch.Tensor:
    flow, spread = (
        PlanarFlow(model.parameters).requires_grad_(False),
        torch.tensor(model.parameters["spread"]),
    )
    solver = Solver(model.constants.solver, model.settings.solver_steps)
    return likelihood(flow, (points[:, : len(spread)].double() / spread).T, solver).nats


def axes(count: int) -> AbstractContextManager:
    return patch.object(adaptive, "FLOW_DIMENSIONS", count)


def by_density(factor: Callable[[np.ndarray, np.ndarray, int], np.ndarray]) -> AbstractContextManager:
    """Multiplies each local distance by a `factor` of the nats at its middle and ends, less their median."""
    measure = edges.measure

    def measured(model, sources, nodes, targets):
        middles = (sources.points[:, None] + nodes.points[targets]).reshape(targets.size, -1) / 2
        middle, own, all_ = (
            nats(model, torch.tensor(p)).numpy() for p in (middles, sources.points, nodes.points)
        )
        ends, usual = (own[:, None] + all_[targets]) / 2, np.median(all_)
        factors = factor(middle.reshape(targets.shape) - usual, ends - usual, len(model.parameters["spread"]))
        return np.float32(measure(model, sources, nodes, targets) * factors)

    return patch.object(edges, "measure", measured)


USES = {
    "tensors over 8 axes, as built": nullcontext,
    "tensors over 24 axes": lambda: axes(24),
    "tensors at full weight": lambda: patch.object(
        constants, "CURRENT", constants.CURRENT._replace(tensor_axes=8)
    ),
    "trained twice as long": lambda: patch.object(
        adaptive, "SCHEDULE", replace(adaptive.SCHEDULE, iterations=300)
    ),
    "edges dearer where density is low": lambda: by_density(
        lambda at, _, m: np.exp((at / m).clip(-3, 3) / 2)
    ),
    "edges cheaper where it is low": lambda: by_density(lambda at, _, m: np.exp((at / m).clip(-3, 3) / -2)),
    "edges dearer across a dip in it": lambda: by_density(
        lambda at, ends, _: np.exp((at - ends).clip(-3, 3) / 10)
    ),
}


def with_flow_over_all_axes(data: Dataset, features: np.ndarray) -> Index:
    with axes(features.shape[1]):
        return build_index(features, data.groups, "adaptive")


def filling(data: Dataset) -> list[list[float]]:
    """The fills' error in standard deviations and the mAP: the mixture's, and after a climb up the flow."""
    gappy = with_gaps(data.features, np.random.default_rng(0))
    model, missing = with_flow_over_all_axes(data, gappy).model, np.isnan(gappy)
    start, steps = torch.tensor(centred(model, gappy)), torch.zeros(gappy.shape, requires_grad=True)
    optimiser, free = torch.optim.Adam([steps], 0.01), torch.tensor(missing)
    for _ in range(30):
        optimiser.zero_grad()
        nats(model, (start + steps * free) @ torch.tensor(model.parameters["axes"])).sum().backward()
        optimiser.step()
    truth, doubts, found = centred(model, data.features), locate(model, gappy)[1], []
    for filled in (start.numpy(), (start + steps * free).detach().numpy()):
        with patch.object(
            fit, "locate", return_value=(np.float32(filled @ model.parameters["axes"]), doubts)
        ):
            mean_precision = retrieval.score(data._replace(features=gappy), WITHOUT_FLOW)[1]
        found.append([np.abs(filled - truth)[missing].mean(), mean_precision])
    return found


def finding_wild_cells(data: Dataset) -> list[list[float]]:
    """The AUC of their rows: by the distance to the 20th neighbour, and by the flow's likelihood."""
    wild = with_wild_cells(data.features, np.random.default_rng(0))
    index, changed = with_flow_over_all_axes(data, wild), (wild != data.features).any(axis=1)
    reach = np.sort(index_distances(index, np.arange(len(wild))), axis=1)[:, 20]
    surprise = nats(index.model, torch.tensor(index.nodes.points[index.node_of_row]))
    return [[roc_auc_score(changed, scores)] for scores in (reach, surprise)]


def main() -> None:
    sets = [data._replace(features=data.features[:ROWS], labels=data.labels[:ROWS]) for data in tables()]
    print_header("the flow", ["P@10 / mAP"])
    print_row("none", [figures(np.mean([retrieval.score(data, WITHOUT_FLOW) for data in sets], axis=0))])
    for title, use in USES.items():
        with use():
            print_row(
                title, [figures(np.mean([retrieval.score(s, geodesic("adaptive")) for s in sets], axis=0))]
            )
    print_header("work", ["as built", "by the flow"])
    trials = {"filling gaps: mean error / mAP": filling, "finding wild cells: AUC": finding_wild_cells}
    for title, trial in trials.items():
        print_row(title, map(figures, np.mean([trial(data) for data in sets], axis=0)))


if __name__ == "__main__":
    main()
