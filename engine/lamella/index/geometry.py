"""What the flow says about each point: its metric tensor, and where its neighbours are sought."""

from concurrent.futures import Executor
from functools import partial

import numpy as np

from lamella.arrays import Floats32
from lamella.flow import cpu
from lamella.flow.ball import to_ball
from lamella.flow.device import Device, find_device
from lamella.flow.planar import field_at, stage_times
from lamella.index.records import Model, Nodes
from lamella.index.tensors import from_jacobians, pack
from lamella.parallel import map_slices

BLOCK = 16_384


class Geometry:
    def __init__(self, model: Model, device: Device = cpu) -> None:
        self._ball, self._device = model.kind == "laminar", device
        self._stretch = model.constants.largest_stretch
        self._spread = model.parameters.get("spread", np.empty(0))
        if len(self._spread):
            self._field = field_at(model.parameters, stage_times(model.settings["solver_steps"]))

    def describe(self, points: Floats32) -> Nodes:
        """Nodes at `points`, with their tensors and, under `laminar`, their places in the `ball`."""
        m = len(self._spread)
        tensors = np.empty((len(points), m * (m + 1) // 2), np.float32)
        extras = {"ball": np.empty((len(points), m), np.float32)} if self._ball and m else {}

        def fill(part: slice) -> None:
            normal, jacobians = self._device.carry(self._field, points[part, :m] / self._spread)
            if extras:
                extras["ball"][part], squeeze = to_ball(normal)
                jacobians = squeeze @ jacobians
            tensors[part] = pack(from_jacobians(jacobians / self._spread, self._stretch))

        if m:
            map_slices(fill, len(points), self._device.SLICE)
        return Nodes(points, tensors, extras)


def describe_all(model: Model, points: Floats32, device: str | None, executor: Executor | None) -> Nodes:
    """`Geometry.describe`, in blocks that any executor can take. Each block uses all cores of its machine."""
    blocks = np.split(points, range(BLOCK, len(points), BLOCK))
    parts = list((executor.map if executor else map)(partial(_describe, model, device), blocks))
    extras = {name: np.concatenate([part.extras[name] for part in parts]) for name in parts[0].extras}
    return Nodes(points, np.concatenate([part.tensors for part in parts]), extras)


def _describe(model: Model, device: str | None, points: Floats32) -> Nodes:
    return Geometry(model, find_device(device)).describe(points)
