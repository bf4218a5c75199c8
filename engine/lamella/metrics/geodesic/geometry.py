"""What the flow says about each point: its metric tensor, and where its neighbours are sought."""

from concurrent.futures import Executor
from functools import partial

import numpy as np

from lamella.arrays import Floats32
from lamella.flow.ball import to_ball
from lamella.flow.planar import PlanarFlow
from lamella.flow.solve import Solver, carry, own_modes
from lamella.index.records import GraphModel, Nodes
from lamella.metrics.geodesic.tensors import from_jacobians, pack
from lamella.parallel import map_slices

BLOCK = 16_384
SLICE = 1024
"""So many points' derivatives stay in a core's cache."""


def describe(model: GraphModel, points: Floats32, device: str = "cpu", *, in_ball: bool) -> Nodes:
    """Nodes at `points`, with their tensors and, if the flow ends `in_ball`, their places there."""
    spread, constants = model.parameters["spread"], model.constants
    m, solver = len(spread), Solver(constants.solver, model.settings.solver_steps)
    tensors = np.empty((len(points), m * (m + 1) // 2), np.float32)
    extras = {"ball": np.empty((len(points), m), np.float32)} if in_ball else {}

    @own_modes()
    def fill(part: slice) -> None:
        flow = PlanarFlow(model.parameters).to(device).requires_grad_(False)
        carried = carry(flow, flow.columns(points[part, :m] / spread), solver)
        normal, jacobians = (each.contiguous().numpy(force=True) for each in carried)
        if extras:
            extras["ball"][part], squeeze = to_ball(normal.T)
            jacobians = squeeze @ jacobians
        tensors[part] = pack(from_jacobians(jacobians / spread, constants.largest_stretch))

    map_slices(fill, len(points), SLICE)
    return Nodes(points, tensors, extras)


def describe_all(
    model: GraphModel, points: Floats32, device: str, executor: Executor | None, *, in_ball: bool
) -> Nodes:
    """`describe`, in blocks that any executor can take. Each block uses all cores of its machine."""
    blocks = np.split(points, range(BLOCK, len(points), BLOCK))
    work = partial(describe, model, device=device, in_ball=in_ball)
    parts = list((executor.map if executor else map)(work, blocks))
    extras = {name: np.concatenate([part.extras[name] for part in parts]) for name in parts[0].extras}
    return Nodes(points, np.concatenate([part.tensors for part in parts]), extras)
