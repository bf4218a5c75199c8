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
    # tanh(a) = 2 sigmoid(2 a) - 1 is three times as quick in torch. Points are columns, also for speed.
    parts = (2 * u.transpose(1, 2), -u.sum(1)[..., None], 2 * w, 2 * b[..., None])
    fields = list(zip(*(part.unbind() for part in parts), strict=True))
    gains = (4 * (u * w).sum(2)).unbind()

    def change(time: int, z: Tensor) -> tuple[Tensor, Tensor]:
        outward, offset, inward, bias = fields[time]
        gates = torch.addmm(bias, inward, z).sigmoid_()
        return torch.addmm(offset, outward, gates), gains[time] @ torch.addcmul(gates, gates, gates, value=-1)

    z, dt = points.T.contiguous(), 1 / steps
    traces: list[Tensor] = []
    speeds: list[Tensor] = []
    for time in range(0, 2 * steps, 2):
        first, trace_first = change(time, z)
        second, trace_second = change(time + 1, z.add(first, alpha=dt / 2))
        third, trace_third = change(time + 1, z.add(second, alpha=dt / 2))
        fourth, trace_fourth = change(time + 2, z.add(third, alpha=dt))
        z = z.add((first + fourth).add(second + third, alpha=2), alpha=dt / 6)
        traces += [trace_first, trace_second, trace_third, trace_fourth]
        speeds.append(second)
    log_volume = points.new_tensor([1, 2, 2, 1] * steps) @ torch.stack(traces) * (dt / 6)
    return _solution(z.T, log_volume), torch.stack(speeds).square().sum(1).mean()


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
