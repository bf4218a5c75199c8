"""What the flow says about each point: its metric tensor, and where its neighbours are sought."""

from concurrent.futures import Executor
from functools import partial

import numpy as np

from lamella.arrays import Floats32
from lamella.flow.ball import to_ball
from lamella.flow.planar import Flow
from lamella.index.records import Model, Nodes
from lamella.index.tensors import from_jacobians, pack
from lamella.parallel import map_slices

BLOCK = 16_384


class Geometry:
    def __init__(self, model: Model) -> None:
        self._ball = model.kind == "laminar"
        has_flow = "spread" in model.parameters
        self._flow = Flow(model.parameters, model.settings["solver_steps"]) if has_flow else None

    def describe(self, points: Floats32) -> Nodes:
        """Nodes at `points`, with their tensors and, under `laminar`, their places in the `ball`."""
        flow = self._flow
        m = flow.dimension if flow else 0
        tensors = np.empty((len(points), m * (m + 1) // 2), np.float32)
        extras = {"ball": np.empty((len(points), m), np.float32)} if self._ball and flow else {}

        def fill(part: slice) -> None:
            assert flow
            normal, jacobians = flow(points[part, :m].astype(np.float64))
            if extras:
                extras["ball"][part], squeeze = to_ball(normal)
                jacobians = squeeze @ jacobians
            tensors[part] = pack(from_jacobians(jacobians))

        if flow:
            map_slices(fill, len(points), 512)
        return Nodes(points, tensors, extras)


def describe_all(model: Model, points: Floats32, executor: Executor | None) -> Nodes:
    """`Geometry.describe`, in blocks that any executor can take. Each block uses all cores of its machine."""
    blocks = np.split(points, range(BLOCK, len(points), BLOCK))
    parts = list((executor.map if executor else map)(partial(_describe, model), blocks))
    extras = {name: np.concatenate([part.extras[name] for part in parts]) for name in parts[0].extras}
    return Nodes(points, np.concatenate([part.tensors for part in parts]), extras)


def _describe(model: Model, points: Floats32) -> Nodes:
    return Geometry(model).describe(points)


def search_space(nodes: Nodes) -> Floats32:
    """The coordinates in which candidates are Euclidean neighbours."""
    return nodes.extras.get("ball", nodes.points)
