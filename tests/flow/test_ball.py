import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from lamella.flow.ball import from_ball, to_ball


@pytest.mark.parametrize("m", [1, 2, 5, 16])
def test_a_normal_becomes_uniform_in_the_ball(m):
    uniform, _ = to_ball(np.random.default_rng(m).normal(size=(5000, m)))
    enclosed_volume = np.linalg.norm(uniform, axis=1) ** m
    assert stats.kstest(enclosed_volume, "uniform").pvalue > 0.001
    assert stats.kstest((uniform[:, 0] + 1) / 2, stats.beta((m + 1) / 2, (m + 1) / 2).cdf).pvalue > 0.001


@given(st.integers(1, 16), st.integers(0, 1000))
def test_the_inverse_undoes_the_map(m, seed):
    normal = np.random.default_rng(seed).normal(size=(20, m))
    np.testing.assert_allclose(from_ball(to_ball(normal)[0]), normal, atol=1e-8)


@pytest.mark.parametrize("m", [1, 2, 7])
def test_the_jacobian_matches_autograd(m):
    def ball(z):
        return z / z.norm() * torch.special.gammainc(z.new_tensor(m / 2), z @ z / 2) ** (1 / m)

    normal = np.random.default_rng(0).normal(size=(5, m))
    expected = [torch.autograd.functional.jacobian(ball, z) for z in torch.from_numpy(normal)]
    np.testing.assert_allclose(to_ball(normal)[1], np.array(expected), atol=1e-9)


def test_the_origin_and_the_far_tail_are_finite():
    uniform, jacobians = to_ball(np.array([[0.0, 0.0], [1e12, 0.0]]))
    np.testing.assert_allclose(uniform, [[0, 0], [1, 0]])
    np.testing.assert_allclose(jacobians, [np.eye(2) / np.sqrt(2), np.zeros((2, 2))], atol=1e-9)
