"""Fits a flow by maximum likelihood, and accepts it only if an adaptive solver agrees with the fixed one."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lamella.arrays import Floats
from lamella.errors import TrainingError
from lamella.flow import cpu
from lamella.flow.device import Device
from lamella.flow.likelihood import solve_adaptive, solve_fixed
from lamella.flow.planar import Weights, field_at, stage_times, weight_gradient
from lamella.progress import Progress, silent

UNITS = 32
HIDDEN = 16
CHECKED_POINTS = 2000
ATTEMPTS = 4
NATS_TOLERANCE = 0.01
"""The largest accepted mean difference between the two solvers' log-likelihoods, for each dimension."""
IMAGE_TOLERANCE = 0.02
"""The largest accepted root-mean-square difference between their images, in standard deviations."""


@dataclass(frozen=True)
class Schedule:
    iterations: int
    steps: int
    """Runge-Kutta steps in training."""
    rate: float
    kinetic: float
    """The penalty on squared speed. It keeps paths straight, so that few steps solve them (Finlay 2020)."""
    batch: int = 256

    def finer(self) -> "Schedule":
        return replace(self, steps=2 * self.steps, rate=self.rate / 2, kinetic=2 * self.kinetic)


@dataclass(frozen=True)
class Trained:
    weights: dict[str, Floats]
    steps: int
    """Runge-Kutta steps in use."""
    nats: float
    """Mean negative log-likelihood of the (blurred) points, by the adaptive solver."""
    solver_gap: float
    """Mean absolute difference in nats between the fixed and the adaptive solver."""
    attempts: int


def train_flow(
    points: Floats,
    blur: float,
    schedule: Schedule,
    rng: np.random.Generator,
    progress: Progress = silent,
    device: Device = cpu,
) -> Trained:
    """Fit centred `points`, each draw blurred by isotropic noise of standard deviation `blur`."""
    spread = np.sqrt(np.square(points).mean(axis=0) + blur**2)

    def draw(count: int) -> Floats:
        rows = points if count >= len(points) else points[rng.choice(len(points), count, replace=False)]
        return np.asarray((rows + blur * rng.standard_normal(rows.shape)) / spread)

    for attempt in range(1, ATTEMPTS + 1):
        weights, times = _initial_weights(points.shape[1], rng), stage_times(schedule.steps)
        optimiser = _Adam(weights)
        for iteration in range(schedule.iterations):
            field = field_at(weights, times, np.float32)
            d_field = device.loss_gradient(field, draw(schedule.batch), schedule.kinetic)
            optimiser.descend(weight_gradient(weights, times, d_field), _rate(schedule, iteration))
            progress("Training the flow", iteration + 1, schedule.iterations)
        if verdict := check_flow(weights, draw(CHECKED_POINTS), schedule.steps):
            nats, gap, steps = verdict
            nats += float(np.log(spread).sum())
            return Trained(weights | {"spread": spread}, steps, nats, gap, attempt)
        schedule = schedule.finer()
    raise TrainingError(
        f"The flow failed its accuracy check {ATTEMPTS} times, so nothing was stored. "
        "Try another seed, or the kind 'euclidean'."
    )


def check_flow(weights: Weights, points: Floats, steps: int) -> tuple[float, float, int] | None:
    """The true mean nats, the fixed solver's gap to them, and the steps that it needs: `steps` or twice that.

    None if the flow exploits the solver that it was trained with, or is too stiff.
    """
    if (exact := solve_adaptive(weights, points)) is None:
        return None
    tolerance = NATS_TOLERANCE * points.shape[1]
    for used in (steps, 2 * steps):
        fixed = solve_fixed(weights, points, used)
        if (exact.nats - fixed.nats).mean() > tolerance:
            return None
        gap = float(np.abs(fixed.nats - exact.nats).mean())
        if gap <= tolerance and np.square(fixed.images - exact.images).mean() <= IMAGE_TOLERANCE**2:
            return float(exact.nats.mean()), gap, used
    return None


def _initial_weights(m: int, rng: np.random.Generator) -> dict[str, Floats]:
    """Random planes, and u = 0: the flow starts as the identity."""
    size = np.concatenate([np.zeros(m), np.full(m, 1.5 / math.sqrt(m)), [1.0]])
    slopes = rng.normal(0, 4, HIDDEN)
    return {
        "time_gain": slopes,
        "time_bias": -slopes * rng.uniform(0, 1, HIDDEN),
        "output_gain": (rng.normal(0, 0.1, (HIDDEN, UNITS, len(size))) * size).reshape(HIDDEN, -1),
        "output_bias": rng.standard_normal((UNITS, len(size))) * size,
    }


def _rate(schedule: Schedule, iteration: int) -> float:
    """A short warm-up, a plateau, then a linear fall to nothing."""
    done = (iteration + 0.5) / schedule.iterations
    return schedule.rate * min(done / 0.05, 1.0, (1 - done) / 0.6)


class _Adam:
    """Kingma and Ba 2015. It changes the weights in place."""

    def __init__(self, weights: dict[str, Floats]) -> None:
        self._weights = weights
        self._moments = {name: (0 * value, 0 * value) for name, value in weights.items()}
        self._count = 0

    def descend(self, gradient: Weights, rate: float) -> None:
        self._count += 1
        rate *= math.sqrt(1 - 0.99**self._count) / (1 - 0.9**self._count)
        for name, (mean, square) in self._moments.items():
            mean += 0.1 * (gradient[name] - mean)
            square += 0.01 * (gradient[name] ** 2 - square)
            self._weights[name] -= rate * mean / (square**0.5 + 1e-8)
