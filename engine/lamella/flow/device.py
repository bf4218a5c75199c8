"""Chooses where the flow is computed."""

from typing import Protocol

from lamella.arrays import Floats
from lamella.errors import reading_input
from lamella.flow import cpu
from lamella.flow.planar import Field
from lamella_ingest.devices import usable_device


class Device(Protocol):
    """The module `cpu`, which explains these, or a `gpu.Torch`."""

    SLICE: int

    def carry(self, field: Field, points: Floats) -> tuple[Floats, Floats]: ...

    def loss_gradient(self, field: Field, points: Floats, kinetic: float) -> Field: ...


def find_device(name: str | None) -> Device:
    """The device of that name. None means CUDA where it is present."""
    with reading_input():
        if usable_device(name) == "cpu":
            return cpu

    from lamella.flow.gpu import Torch

    return Torch("cuda")
