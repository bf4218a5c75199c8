"""Fits a flow by maximum likelihood, and accepts it only if an adaptive solver agrees with the fixed one."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from lamella.arrays import Floats
from lamella.errors import InputError, TrainingError
from lamella.flow.likelihood import Weights, solve_adaptive, solve_fixed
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
    """Runge-Kutta steps, in training and in use."""
    rate: float
    kinetic: float
    """The penalty on squared speed. It keeps paths straight, so that few steps solve them."""
    batch: int = 256

    def finer(self) -> "Schedule":
        return replace(self, steps=2 * self.steps, rate=self.rate / 2, kinetic=2 * self.kinetic)


@dataclass(frozen=True)
class Trained:
    weights: dict[str, Floats]
    steps: int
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
    device: str | None = None,
) -> Trained:
    """Fit centred `points`, each draw blurred by isotropic noise of standard deviation `blur`."""
    device = _usable(device)
    spread = np.sqrt(np.square(points).mean(axis=0) + blur**2)

    def draw(count: int) -> Tensor:
        rows = points if count >= len(points) else points[rng.choice(len(points), count, replace=False)]
        return torch.from_numpy((rows + blur * rng.standard_normal(rows.shape)) / spread).to(device)

    with _one_thread():
        for attempt in range(1, ATTEMPTS + 1):
            weights = _initial_weights(points.shape[1], rng, device)
            optimiser = _Adam(list(weights.values()))
            for iteration in range(schedule.iterations):
                solution, speed = solve_fixed(weights, draw(schedule.batch).float(), schedule.steps)
                optimiser.descend(solution.nats.mean() + schedule.kinetic * speed, _rate(schedule, iteration))
                progress("Training the flow", iteration + 1, schedule.iterations)
            fitted = {name: value.detach().double() for name, value in weights.items()}
            if verdict := check_flow(fitted, draw(CHECKED_POINTS), schedule.steps):
                nats, gap = verdict
                stored = {name: value.cpu().numpy() for name, value in fitted.items()} | {"spread": spread}
                return Trained(stored, schedule.steps, nats + float(np.log(spread).sum()), gap, attempt)
            schedule = schedule.finer()
    raise TrainingError(
        f"The flow failed its accuracy check {ATTEMPTS} times, so nothing was stored. "
        "Try another seed, or the kind 'euclidean'."
    )


def _usable(device: str | None) -> str:
    """CUDA where it is present, unless the caller chooses."""
    present = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
    if device not in (None, *present):
        raise InputError(f"There is no device {device!r} here. Choose {' or '.join(present)}.")
    return device or present[-1]


def check_flow(weights: Weights, points: Tensor, steps: int) -> tuple[float, float] | None:
    """The true mean nats and the fixed solver's gap to them; None if the flow exploits its solver."""
    exact = solve_adaptive(weights, points)
    if exact is None:
        return None
    coarse, _ = solve_fixed(weights, points, steps)
    gap = float((coarse.nats - exact.nats).abs().mean())
    drift = float((coarse.images - exact.images).square().mean().sqrt())
    agrees = gap <= NATS_TOLERANCE * points.shape[1] and drift <= IMAGE_TOLERANCE
    return (float(exact.nats.mean()), gap) if agrees else None


def _initial_weights(m: int, rng: np.random.Generator, device: str) -> dict[str, Tensor]:
    """Random planes, and u = 0: the flow starts as the identity."""
    size = np.concatenate([np.zeros(m), np.full(m, 1.5 / math.sqrt(m)), [1.0]])
    slopes = rng.normal(0, 4, HIDDEN)
    weights = {
        "time_gain": slopes,
        "time_bias": -slopes * rng.uniform(0, 1, HIDDEN),
        "output_gain": (rng.normal(0, 0.1, (HIDDEN, UNITS, len(size))) * size).reshape(HIDDEN, -1),
        "output_bias": rng.standard_normal((UNITS, len(size))) * size,
    }
    return {
        name: torch.from_numpy(value).float().to(device).requires_grad_() for name, value in weights.items()
    }


def _rate(schedule: Schedule, iteration: int) -> float:
    """A short warm-up, a plateau, then a linear fall to nothing."""
    done = (iteration + 0.5) / schedule.iterations
    return schedule.rate * min(done / 0.05, 1.0, (1 - done) / 0.6)


class _Adam:
    """Kingma and Ba 2015. `torch.optim` imports the compiler, which takes longer than a small fit."""

    def __init__(self, parameters: list[Tensor]) -> None:
        self._parameters = parameters
        self._moments = [(torch.zeros_like(value), torch.zeros_like(value)) for value in parameters]
        self._count = 0

    def descend(self, loss: Tensor, rate: float) -> None:
        gradients = torch.autograd.grad(loss, self._parameters)
        self._count += 1
        rate *= math.sqrt(1 - 0.99**self._count) / (1 - 0.9**self._count)
        for value, gradient, (mean, square) in zip(self._parameters, gradients, self._moments, strict=True):
            mean.lerp_(gradient, 0.1)
            square.lerp_(gradient * gradient, 0.01)
            value.data.addcdiv_(mean, square.sqrt() + 1e-8, value=-rate)


@contextmanager
def _one_thread() -> Iterator[None]:
    """The matrices are too small to gain from threads, and one thread sums in the same order everywhere."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(before)
