"""The flow against a plain statement of Eq. 2, differentiated by autograd in float64."""

import numpy as np
import pytest
import torch
from scipy import stats

from lamella.errors import TrainingError
from lamella.flow import train
from lamella.flow.adjoint import RungeKutta
from lamella.flow.likelihood import solve_adaptive, solve_fixed
from lamella.flow.planar import Flow, hypernetwork
from lamella.flow.train import Schedule, check_flow, train_flow
from lamella.index.geometry import Geometry
from lamella.index.records import Model
from lamella.index.tensors import unpack

STEPS = 6


def random_weights(m, size=0.4):
    random = np.random.default_rng(m)
    shapes = {
        "time_gain": 3,
        "time_bias": 3,
        "output_gain": (3, 5 * (2 * m + 1)),
        "output_bias": (5, 2 * m + 1),
    }
    return {name: random.normal(0, size, shape) for name, shape in shapes.items()} | {"spread": np.ones(m)}


def as_tensors(weights):
    return {name: torch.from_numpy(value) for name, value in weights.items()}


def transport(weights, x):
    def field(t, z):
        u, w, b = (part[0] for part in hypernetwork(weights, z.new_tensor([t]), torch.tanh))
        return torch.tanh(w @ z + b) @ u

    z, h = x / weights["spread"], 1 / STEPS
    for t in np.arange(STEPS) * h:
        k1 = field(t, z)
        k2 = field(t + h / 2, z + h / 2 * k1)
        k3 = field(t + h / 2, z + h / 2 * k2)
        z = z + h / 6 * (k1 + 2 * k2 + 2 * k3 + field(t + h, z + h * k3))
    return z


@pytest.mark.parametrize("m", [1, 2, 5])
@pytest.mark.parametrize("kind", ["laminar", "adaptive"])
def test_tensors_match_autograd(kind, m):
    weights = random_weights(m) | {"spread": np.linspace(0.7, 2, m)}
    points = np.random.default_rng(0).normal(size=(4, m)).astype(np.float32)

    def total(x):
        z = transport(as_tensors(weights), x)
        mass = torch.special.gammainc(z.new_tensor(m / 2), z @ z / 2)
        return z / z.norm() * mass ** (1 / m) if kind == "laminar" else z

    jacobians = np.array(
        [torch.autograd.functional.jacobian(total, x) for x in torch.tensor(points).double()]
    )
    nodes = Geometry(Model(kind, 1.0, {"solver_steps": STEPS}, weights)).describe(points)
    np.testing.assert_allclose(unpack(nodes.tensors), np.linalg.inv(jacobians.mT @ jacobians), rtol=2e-6)
    if kind == "adaptive":
        np.testing.assert_allclose(Flow(weights, STEPS)(points.astype(float))[1], jacobians, atol=1e-12)


@pytest.mark.parametrize("m", [1, 3])
def test_both_solvers_give_the_change_of_variables(m):
    weights, points = random_weights(m), np.random.default_rng(0).normal(size=(20, m))
    images, jacobians = Flow(weights, 64)(points)
    nats = -stats.norm.logpdf(images).sum(axis=1) - np.linalg.slogdet(jacobians)[1]
    arguments = as_tensors(weights), torch.from_numpy(points)
    for solution in (solve_fixed(*arguments, 64)[0], solve_adaptive(*arguments, 1e-10)):
        np.testing.assert_allclose(solution.images, images, atol=1e-7)
        np.testing.assert_allclose(solution.nats, nats, atol=1e-7)


def test_the_written_gradient_matches_finite_differences():
    random = np.random.default_rng(0)
    shapes = [(2, 2), (8, 3, 3), (8, 2, 3), (8, 3)]
    inputs = [torch.tensor(random.normal(size=shape), requires_grad=True) for shape in shapes]
    assert torch.autograd.gradcheck(RungeKutta.apply, inputs)


def test_training_nears_the_entropy_of_a_known_density():
    random = np.random.default_rng(0)
    points = random.choice([-1.0, 1.0], (1000, 1)) + random.normal(0, 0.2, (1000, 1))
    trained = train_flow(points, 0.0, Schedule(150, 8, 0.015, 0.04), random)
    assert trained.nats == pytest.approx(np.log(2) + stats.norm(0, 0.2).entropy(), abs=0.1)


def test_the_check_rejects_coarse_steps_and_broken_weights():
    weights, points = (
        as_tensors(random_weights(2, size=1.5)),
        torch.linspace(-2, 2, 40).double().reshape(-1, 2),
    )
    assert check_flow(weights, points, 1) is None
    assert check_flow(weights, points, 100) is not None
    assert check_flow(weights | {"time_bias": weights["time_bias"] * torch.nan}, points, 100) is None


def test_a_flow_that_exploits_its_solver_is_retrained_more_finely():
    random = np.random.default_rng(0)
    points = random.choice([-1.0, 1.0], (300, 1)) + random.normal(0, 0.05, (300, 1))
    trained = train_flow(points, 0.0, Schedule(40, 2, 0.02, 0.04), random)
    assert trained.attempts > 1
    assert trained.steps == 2**trained.attempts


def test_a_flow_that_never_passes_is_an_error(monkeypatch):
    monkeypatch.setattr(train, "NATS_TOLERANCE", -1.0)
    with pytest.raises(TrainingError, match="nothing was stored"):
        train_flow(np.array([[-1.0], [1.0]]), 0.0, Schedule(1, 1, 0.01, 0.0), np.random.default_rng(0))
