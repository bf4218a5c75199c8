"""The flow by fixed Runge-Kutta steps, compiled: its Jacobians, and its loss with the gradient written out.

A field here is one at `stage_times`. `d_x` is a loss's derivative by x.
"""

from math import comb, factorial

import numpy as np
from numba import njit

from lamella.arrays import Floats, Floats32
from lamella.flow.planar import REACHES, SHARES, Field

SLICE = 512
"""How many points to `carry` at a time."""

# The Pade approximant of degree 13 to exp(2x), split into its odd and even powers. tanh x is their ratio.
_PADE = [np.float32(2**j * comb(13, j) * factorial(26 - j) / factorial(26)) for j in range(13, -1, -1)]
_ODD, _EVEN = tuple(_PADE[::2]), tuple(_PADE[1::2])
_ONE, _SATURATED = np.float32(1), np.float32(9)


def carry(field: Field, points: Floats) -> tuple[Floats, Floats]:
    """Each point's image (n, m) and Jacobian (n, m, m)."""
    m = points.shape[1]
    states = np.empty((len(points), m + 1, m))
    states[:, :m], states[:, m] = np.eye(m), points
    _carry(states, np.ascontiguousarray(field.u.mT), np.ascontiguousarray(field.w.mT), field.b)
    return states[:, m], states[:, :m].transpose(0, 2, 1)


def solve(field: Field, points: Floats) -> tuple[Floats32, Floats32]:
    """Each point's image and gain in log volume, as training sees them. The field is float32."""
    images = np.array(points.T, np.float32, order="C")
    volumes = _forward(images, *field)[0]
    return images.T, volumes


def loss_gradient(field: Field, points: Floats, kinetic: float) -> Field:
    """Of the mean nats plus `kinetic` times the mean squared speed. The field is float32."""
    images = np.array(points.T, np.float32, order="C")
    _, probes, activations, velocities = _forward(images, *field)
    sums = _backward(images, probes, activations, velocities, field.u, field.w, kinetic)
    return Field(*(part / len(points) for part in sums))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _tanh(x: np.float32) -> np.float32:
    """Right to float32's precision. Unlike the library's, it vectorises."""
    x = min(max(x, -_SATURATED), _SATURATED)
    odd = even = np.float32(0)
    for power in range(len(_ODD)):
        odd, even = odd * x * x + _ODD[power], even * x * x + _EVEN[power]
    return x * odd / even


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _forward(
    z: Floats32, u: Floats32, w: Floats32, b: Floats32
) -> tuple[Floats32, Floats32, Floats32, Floats32]:
    """Advance the columns of z in place. Returns log volumes, and each stage's probes, h and velocities."""
    (stages, units, m), count = u.shape, z.shape[1]
    probes, velocities = np.empty((stages, m, count), np.float32), np.zeros((stages, m, count), np.float32)
    activations, volumes = np.empty((stages, units, count), np.float32), np.zeros(count, np.float32)
    for stage in range(stages):
        phase, probe, velocity = stage % 4, probes[stage], velocities[stage]
        share, reach = np.float32(4 * SHARES[phase] / stages), np.float32(4 * REACHES[phase] / stages)
        start, before = probes[stage - phase] if phase else z, velocities[stage - 1]
        for i in range(m):
            for point in range(count):
                probe[i, point] = start[i, point] + reach * before[i, point]
        for k in range(units):
            h, gain, bias = activations[stage, k], np.float32(0), b[stage, k]
            for point in range(count):
                h[point] = bias
            for i in range(m):
                inward = w[stage, k, i]
                gain += share * inward * u[stage, k, i]
                for point in range(count):
                    h[point] += inward * probe[i, point]
            for point in range(count):
                h[point] = _tanh(h[point])
                volumes[point] += gain * (_ONE - h[point] * h[point])
            for i in range(m):
                outward = u[stage, k, i]
                for point in range(count):
                    velocity[i, point] += outward * h[point]
        for i in range(m):
            for point in range(count):
                z[i, point] += share * velocity[i, point]
    return volumes, probes, activations, velocities


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _backward(
    d_z: Floats32,
    probes: Floats32,
    activations: Floats32,
    velocities: Floats32,
    u: Floats32,
    w: Floats32,
    kinetic: float,
) -> tuple[Floats32, Floats32, Floats32]:
    """The stages of `_forward` in reverse, for the summed loss. `d_z` begins as the images."""
    (stages, units, m), count = u.shape, d_z.shape[1]
    d_u, d_w, d_b = np.empty_like(u), np.empty_like(w), np.empty((stages, units), np.float32)
    d_end, d_probe, d_velocity = np.empty_like(d_z), np.zeros_like(d_z), np.empty_like(d_z)
    d_argument, drag = np.empty(count, np.float32), np.float32(2 * kinetic / stages)
    for stage in range(stages - 1, -1, -1):
        phase, probe, velocity = stage % 4, probes[stage], velocities[stage]
        share = np.float32(4 * SHARES[phase] / stages)
        reach = np.float32(4 * REACHES[(phase + 1) % 4] / stages)
        for i in range(m):
            for point in range(count):
                if phase == 3:
                    d_end[i, point] = d_z[i, point]
                moved = share * d_end[i, point] + reach * d_probe[i, point]
                d_velocity[i, point], d_probe[i, point] = moved + drag * velocity[i, point], 0
        for k in range(units):
            h = activations[stage, k]
            gain = slopes = total = np.float32(0)
            for i in range(m):
                gain += share * w[stage, k, i] * u[stage, k, i]
            for point in range(count):
                d_argument[point] = (gain + gain) * h[point]
            for i in range(m):
                outward, product = u[stage, k, i], np.float32(0)
                for point in range(count):
                    d_argument[point] += outward * d_velocity[i, point]
                    product += h[point] * d_velocity[i, point]
                d_u[stage, k, i] = product
            for point in range(count):
                slope = _ONE - h[point] * h[point]
                d_argument[point] *= slope
                slopes += slope
                total += d_argument[point]
            d_b[stage, k] = total
            for i in range(m):
                inward, product = w[stage, k, i], np.float32(0)
                for point in range(count):
                    d_probe[i, point] += inward * d_argument[point]
                    product += probe[i, point] * d_argument[point]
                d_w[stage, k, i] = product - share * slopes * u[stage, k, i]
                d_u[stage, k, i] -= share * slopes * inward
        for i in range(m):
            for point in range(count):
                d_z[i, point] += d_probe[i, point]
    return d_u, d_w, d_b


@njit(cache=True, nogil=True, fastmath=True)
def _carry(states: Floats, u: Floats, w: Floats, b: Floats) -> None:
    """Advance, in place, states whose last row is z and whose other rows are tangent vectors v.

    Tangents follow the variational equation dv/dt = sum_k u_k (1 - h_k^2) (w_k . v).
    Here units are the last axis of u and w. The products are loops: tiny BLAS calls scale badly over threads.
    """
    stages, m, units = u.shape
    probe, slope, total = np.empty((m + 1, m)), np.empty((m + 1, m)), np.empty((m + 1, m))
    inner, gates = np.empty((m + 1, units)), np.empty(units)
    flat_probe, flat_slope, flat_total = probe.ravel(), slope.ravel(), total.ravel()
    for point in range(len(states)):
        state = states[point].ravel()
        for i in range(len(state)):
            flat_probe[i] = flat_total[i] = state[i]
        for stage in range(stages):
            for row in range(m + 1):
                for k in range(units):
                    inner[row, k] = 0.0
                for i in range(m):
                    along = probe[row, i]
                    for k in range(units):
                        inner[row, k] += along * w[stage, i, k]
            for k in range(units):
                # tanh by one exponential, which is several times quicker than the library's.
                h = 1 - 2 / (np.exp(min(2 * (inner[m, k] + b[stage, k]), 80.0)) + 1)
                inner[m, k], gates[k] = h, 1 - h * h
            for i in range(m):
                for k in range(units):
                    inner[i, k] *= gates[k]
            for row in range(m + 1):
                for i in range(m):
                    along = 0.0
                    for k in range(units):
                        along += inner[row, k] * u[stage, i, k]
                    slope[row, i] = along
            share, reach = 4 * SHARES[stage % 4] / stages, 4 * REACHES[(stage + 1) % 4] / stages
            for i in range(len(state)):
                flat_total[i] += share * flat_slope[i]
                flat_probe[i] = state[i] + reach * flat_slope[i]
            if stage % 4 == 3:
                for i in range(len(state)):
                    state[i] = flat_probe[i] = flat_total[i]
