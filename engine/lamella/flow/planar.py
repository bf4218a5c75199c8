"""The continuous planar flow (LAMINAR, Eq. 2).

    dz/dt = sum_k u_k(t) h_k,    h_k = tanh(w_k(t) . z + b_k(t)),    t from 0 to 1

A hypernetwork with one hidden layer gives u, w and b from t. Points are columns, which is the quicker.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lamella.arrays import Floats


class Architecture(NamedTuple):
    units: int
    hidden: int
    """The width of the hypernetwork."""


class Planes(NamedTuple):
    """The field at one time. u is (m, units), w is (units, m), and b is (units, 1)."""

    u: Tensor
    w: Tensor
    b: Tensor
    gains: Tensor
    """u_k . w_k, as a row."""
    total_gain: Tensor

    def velocity(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """dz/dt, and h."""
        h = torch.addmm(self.b, self.w, z).tanh_()
        return self.u.mm(h), h

    def divergence(self, h: Tensor) -> Tensor:
        """The trace of the velocity's Jacobian, sum_k (1 - h_k^2) u_k . w_k (Chen et al. 2018), as a row."""
        return torch.addmm(self.total_gain, self.gains, h * h, alpha=-1)


class PlanarFlow(nn.Module):
    def __init__(self, stored: Mapping[str, Floats]) -> None:
        """From a model's parameters, whose shapes tell the architecture."""
        super().__init__()
        self.time_gain, self.time_bias, self.output_gain, self.output_bias = (
            nn.Parameter(torch.tensor(stored[name], device="cpu"))
            for name in ("time_gain", "time_bias", "output_gain", "output_bias")
        )

    @classmethod
    def initial(cls, m: int, architecture: Architecture, rng: np.random.Generator) -> "PlanarFlow":
        """Random planes, and u = 0: the flow starts as the identity."""
        units, hidden = architecture
        size = np.concatenate([np.zeros(m), np.full(m, 1.5 / math.sqrt(m)), [1.0]])
        slopes = rng.normal(0, 4, hidden)
        return cls(
            {
                "time_gain": slopes,
                "time_bias": -slopes * rng.uniform(0, 1, hidden),
                "output_gain": (rng.normal(0, 0.1, (hidden, units, len(size))) * size).reshape(hidden, -1),
                "output_bias": rng.standard_normal((units, len(size))) * size,
            }
        )

    def forward(self, times: Tensor) -> list[Planes]:
        units, columns = self.output_bias.shape
        hidden = (times[:, None] * self.time_gain + self.time_bias).tanh()
        output = self.output_bias + (hidden @ self.output_gain).view(-1, units, columns)
        u, w, b = output.split([columns // 2, columns // 2, 1], dim=2)
        u = u * units**-0.5
        gains = (u * w).sum(dim=2)[:, None]
        return list(map(Planes, u.mT.contiguous(), w.contiguous(), b.contiguous(), gains, gains.sum(dim=2)))

    def stored(self) -> dict[str, Floats]:
        return {name: value.double().numpy(force=True) for name, value in self.named_parameters()}

    def columns(self, points: Floats) -> Tensor:
        """Rows of points as columns, on the flow's device and in its precision."""
        like = self.time_gain
        return torch.tensor(np.ascontiguousarray(points.T), dtype=like.dtype, device=like.device)
