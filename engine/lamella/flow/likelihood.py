"""The flow's likelihood, by the fixed steps of training and by an adaptive solver."""

import math
from typing import NamedTuple

import numpy as np
from scipy.integrate import RK45

from lamella.arrays import Floats, Floats32
from lamella.flow import cpu
from lamella.flow.planar import Weights, field_at, stage_times

MOST_ADAPTIVE_STEPS = 1000


class Solution(NamedTuple):
    images: Floats
    nats: Floats
    """Each point's negative log-likelihood."""


def _solution(images: Floats | Floats32, log_volumes: Floats | Floats32) -> Solution:
    wide = np.asarray(images, np.float64)
    return Solution(wide, (wide**2 + math.log(2 * math.pi)).sum(axis=1) / 2 - log_volumes)


def solve_fixed(weights: Weights, points: Floats, steps: int) -> Solution:
    return _solution(*cpu.solve(field_at(weights, stage_times(steps), np.float32), points))


def solve_adaptive(weights: Weights, points: Floats, tolerance: float = 1e-5) -> Solution | None:
    """The solution by Dormand-Prince steps; None if the field is too stiff or not finite."""
    if not all(np.isfinite(value).all() for value in weights.values()):
        return None

    def change(time: float, state: Floats) -> Floats:
        u, w, b = (part[0] for part in field_at(weights, np.array([time])))
        h = np.tanh(w @ state.reshape(-1, len(points))[:-1] + b[:, None])
        return np.append(u.T @ h, (u * w).sum(axis=1) @ (1 - h * h))

    solver = RK45(change, 0, np.append(points.T, np.zeros(len(points))), 1, rtol=tolerance, atol=tolerance)
    for _ in range(MOST_ADAPTIVE_STEPS):
        if solver.status == "running":
            solver.step()
    end = solver.y.reshape(-1, len(points))
    return _solution(end[:-1].T, end[-1]) if solver.status == "finished" else None
