"""The flow against a plain statement of Eq. 2, differentiated by autograd in float64."""

import numpy as np
import pytest
import torch
from scipy import stats
from torchdiffeq import odeint

from lamella.errors import InputError, TrainingError
from lamella.flow import cpu, train
from lamella.flow.device import find_device
from lamella.flow.gpu import Torch
from lamella.flow.likelihood import solve_adaptive, solve_fixed
from lamella.flow.planar import field_at, stage_times, weight_gradient
from lamella.flow.train import Schedule, check_flow, train_flow
from lamella.index.geometry import Geometry
from lamella.index.records import Model
from lamella.index.tensors import unpack

STEPS = 6
DEVICES = [cpu, Torch("cuda" if torch.cuda.is_available() else "cpu")]


def random_weights(m, size=0.4):
    random = np.random.default_rng(m)
    shapes = {
        "time_gain": 3,
        "time_bias": 3,
        "output_gain": (3, 5 * (2 * m + 1)),
        "output_bias": (5, 2 * m + 1),
    }
    return {name: random.normal(0, size, shape) for name, shape in shapes.items()} | {"spread": np.ones(m)}


def transport(weights, x):
    def field(t, z):
        u, w, b = (torch.from_numpy(part[0]) for part in field_at(weights, np.array([t])))
        return torch.tanh(w @ z + b) @ u

    z, h = x / torch.from_numpy(weights["spread"]), 1 / STEPS
    for t in np.arange(STEPS) * h:
        k1 = field(t, z)
        k2 = field(t + h / 2, z + h / 2 * k1)
        k3 = field(t + h / 2, z + h / 2 * k2)
        z = z + h / 6 * (k1 + 2 * k2 + 2 * k3 + field(t + h, z + h * k3))
    return z


@pytest.mark.parametrize("m", [1, 2, 5])
@pytest.mark.parametrize("kind", ["laminar", "adaptive"])
@pytest.mark.parametrize("device", DEVICES)
def test_tensors_match_autograd(device, kind, m):
    weights = random_weights(m) | {"spread": np.linspace(0.7, 2, m)}
    points = np.random.default_rng(0).normal(size=(4, m)).astype(np.float32)

    def total(x):
        z = transport(weights, x)
        mass = torch.special.gammainc(z.new_tensor(m / 2), z @ z / 2)
        return z / z.norm() * mass ** (1 / m) if kind == "laminar" else z

    jacobians = np.array(
        [torch.autograd.functional.jacobian(total, x) for x in torch.tensor(points).double()]
    )
    nodes = Geometry(Model(kind, 1.0, {"solver_steps": STEPS}, weights), device).describe(points)
    np.testing.assert_allclose(unpack(nodes.tensors), np.linalg.inv(jacobians.mT @ jacobians), rtol=2e-6)


@pytest.mark.parametrize("m", [1, 3])
def test_both_solvers_give_the_change_of_variables(m):
    weights, points = random_weights(m), np.random.default_rng(0).normal(size=(20, m))
    images, jacobians = cpu.carry(field_at(weights, stage_times(64)), points)
    nats = -stats.norm.logpdf(images).sum(axis=1) - np.linalg.slogdet(jacobians)[1]
    fixed, adaptive = solve_fixed(weights, points, 64), solve_adaptive(weights, points, 1e-10)
    for solution, precision in ((fixed, 2e-5), (adaptive, 1e-7)):
        np.testing.assert_allclose(solution.images, images, atol=precision)
        np.testing.assert_allclose(solution.nats, nats, atol=precision)


def test_the_adaptive_solver_agrees_with_torchdiffeq_on_a_strong_field():
    weights, points = random_weights(2, size=1.5), np.random.default_rng(0).normal(size=(20, 2))

    def change(t, z):
        u, w, b = (torch.from_numpy(part[0]) for part in field_at(weights, t.numpy()[None]))
        return torch.tanh(z @ w.T + b) @ u

    expected = odeint(change, torch.tensor(points), torch.tensor([0.0, 1.0]), rtol=1e-9, atol=1e-9)[1]
    np.testing.assert_allclose(solve_adaptive(weights, points).images, expected, atol=2e-3)


@pytest.mark.parametrize("size", [0.4, 3])
@pytest.mark.parametrize("m", [1, 2, 5])
def test_the_written_gradient_matches_autograd(m, size):
    field = field_at(random_weights(m, size), stage_times(STEPS))
    points = np.random.default_rng(0).normal(size=(37, m))
    expected = DEVICES[1].loss_gradient(field, points, 0.3)
    found = cpu.loss_gradient(field._make(part.astype(np.float32) for part in field), points, 0.3)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-3 * np.abs(theirs).max())


def test_the_gradient_by_the_weights_matches_finite_differences_of_the_true_likelihood():
    weights, random = random_weights(2), np.random.default_rng(0)
    points, times = random.normal(size=(20, 2)), stage_times(32)
    d_field = cpu.loss_gradient(field_at(weights, times, np.float32), points, 0.0)
    for name, gradient in weight_gradient(weights, times, d_field).items():
        nudge = random.normal(0, 1e-4, gradient.shape)
        above, below = (
            solve_adaptive(weights | {name: weights[name] + change}, points, 1e-12).nats.mean()
            for change in (nudge, -nudge)
        )
        assert (gradient * nudge).sum() == pytest.approx((above - below) / 2, rel=1e-3)


def test_devices_are_found_by_name():
    assert find_device("cpu") is cpu
    with pytest.raises(InputError, match="Choose cpu or cuda"):
        find_device("tpu")
    if not torch.cuda.is_available():
        assert find_device(None) is cpu
        with pytest.raises(InputError, match="no GPU"):
            find_device("cuda")


@pytest.mark.parametrize("device", DEVICES)
def test_training_nears_the_entropy_of_a_known_density(device):
    random = np.random.default_rng(0)
    points = random.choice([-1.0, 1.0], (1000, 1)) + random.normal(0, 0.2, (1000, 1))
    trained = train_flow(points, 0.0, Schedule(150, 8, 0.015, 0.04), random, device=device)
    assert trained.nats == pytest.approx(np.log(2) + stats.norm(0, 0.2).entropy(), abs=0.1)


def test_the_check_rejects_coarse_steps_and_broken_weights():
    weights, points = random_weights(2, size=1.5), np.linspace(-2, 2, 40).reshape(-1, 2)
    assert check_flow(weights, points, 1) is None
    assert check_flow(weights, points, 100) is not None
    assert check_flow(weights | {"time_bias": weights["time_bias"] * np.nan}, points, 100) is None


def test_a_flow_that_exploits_its_solver_is_retrained_more_finely():
    random = np.random.default_rng(0)
    points = random.choice([-1.0, 1.0], (300, 1)) + random.normal(0, 0.05, (300, 1))
    trained = train_flow(points, 0.0, Schedule(40, 2, 0.02, 0.04), random)
    assert trained.attempts > 1
    assert trained.steps >= 2**trained.attempts


def test_a_flow_that_never_passes_is_an_error(monkeypatch):
    monkeypatch.setattr(train, "NATS_TOLERANCE", -1.0)
    with pytest.raises(TrainingError, match="nothing was stored"):
        train_flow(np.array([[-1.0], [1.0]]), 0.0, Schedule(1, 1, 0.01, 0.0), np.random.default_rng(0))
