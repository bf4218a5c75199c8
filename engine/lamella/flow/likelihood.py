"""The flow's likelihood in torch, by fixed steps for training and by an adaptive solver for checking.

    -log p(x) = |z(1)|^2 / 2 + m log(2 pi) / 2 - integral of tr(df/dz) dt
    tr(df/dz) = sum_k (1 - h_k^2) (u_k . w_k)

(Chen et al. 2018, as used in LAMINAR, Eq. 2.) The trace is closed, so no point needs autograd of its own.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor
from torchdiffeq import odeint

from lamella.flow.adjoint import RungeKutta
from lamella.flow.planar import hypernetwork, stage_times

Weights = Mapping[str, Tensor]


class Solution(NamedTuple):
    images: Tensor
    nats: Tensor
    """Each point's negative log-likelihood."""


def _solution(images: Tensor, log_volume: Tensor) -> Solution:
    return Solution(images, (images.square() + math.log(2 * math.pi)).sum(1) / 2 - log_volume)


def solve_fixed(weights: Weights, points: Tensor, steps: int) -> tuple[Solution, Tensor]:
    """The solution by Runge-Kutta steps, and the mean squared speed along the way (Finlay et al. 2020)."""
    u, w, b = hypernetwork(weights, torch.from_numpy(stage_times(steps)).to(points), torch.tanh)
    times = [2 * step + offset for step in range(steps) for offset in (0, 1, 1, 2)]
    inward = 2 * torch.cat([w, b[..., None]], dim=2)
    outward, gains = 2 * u.transpose(1, 2), 4 * (u * w).sum(2)
    stages = points.T, inward[times], outward[times], gains[times]
    images, log_volume, velocities = RungeKutta.apply(*stages)  # type: ignore[no-untyped-call]
    return _solution(images.T, log_volume), velocities.square().sum(1).mean()


def solve_adaptive(weights: Weights, points: Tensor, tolerance: float = 1e-5) -> Solution | None:
    """The solution by Dormand-Prince steps; None if the field is too stiff or not finite."""

    def change(time: Tensor, state: Tensor) -> Tensor:
        u, w, b = (part[0] for part in hypernetwork(weights, time.reshape(1), torch.tanh))
        h = torch.tanh(state[:, :-1] @ w.T + b)
        return torch.column_stack([h @ u, (1 - h * h) @ (u * w).sum(1)])

    start = torch.column_stack([points, points.new_zeros(len(points))])
    span = points.new_tensor([0, 1])
    try:
        end = odeint(change, start, span, rtol=tolerance, atol=tolerance, options={"max_num_steps": 1000})[1]
    except AssertionError:  # how torchdiffeq reports a step underflow, too many steps or a non-finite state
        return None
    return _solution(end[:, :-1], end[:, -1])
