"""The continuous planar flow (LAMINAR, Eq. 2), evaluated from its stored weights without torch.

    dz/dt = sum_k u_k(t) tanh(w_k(t) . z + b_k(t)),    z(0) = x / spread,    t from 0 to 1

A hypernetwork with one hidden layer gives u, w and b from t.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numba import njit

from lamella.arrays import Floats


def hypernetwork(weights: Mapping[str, Any], times: Any, tanh: Callable[[Any], Any]) -> tuple[Any, Any, Any]:
    """u and w (times, units, m) and b (times, units), in the library of `tanh`: NumPy or torch."""
    hidden = tanh(times[:, None] * weights["time_gain"] + weights["time_bias"])
    units, columns = weights["output_bias"].shape
    output = (hidden @ weights["output_gain"]).reshape(len(times), units, columns) + weights["output_bias"]
    m = columns // 2
    return output[..., :m] * units**-0.5, output[..., m:-1], output[..., -1]


def stage_times(steps: int) -> Floats:
    """The times at which `steps` classical Runge-Kutta steps read the field."""
    return np.linspace(0.0, 1.0, 2 * steps + 1)


class Flow:
    """A trained flow, solved by a fixed number of Runge-Kutta steps."""

    def __init__(self, weights: Mapping[str, Floats], steps: int) -> None:
        self.spread = weights["spread"]
        u, w, b = hypernetwork(weights, stage_times(steps), np.tanh)
        self._field = tuple(np.ascontiguousarray(part) for part in (u, w.transpose(0, 2, 1), b))

    @property
    def dimension(self) -> int:
        return len(self.spread)

    def __call__(self, points: Floats) -> tuple[Floats, Floats]:
        """Each point's image z (n, m) and the Jacobian dz/dx (n, m, m)."""
        m = self.dimension
        states = np.empty((len(points), m + 1, m))
        states[:, :m] = np.diag(1 / self.spread)
        states[:, m] = points / self.spread
        _integrate(states, *self._field)
        return states[:, m], states[:, :m].transpose(0, 2, 1)


@njit(cache=True, nogil=True, fastmath=True)
def _integrate(states: Floats, u: Floats, w: Floats, b: Floats) -> None:
    """Advance, in place, states whose last row is z and whose other rows are tangent vectors v.

    Tangents follow the variational equation dv/dt = sum_k u_k (1 - h_k^2) (w_k . v), h_k the unit's tanh.
    """
    times, units, m = u.shape
    steps = times // 2
    probe, slope, total = np.empty((m + 1, m)), np.empty((m + 1, m)), np.empty((m + 1, m))
    inner, gates = np.empty((m + 1, units)), np.empty(units)
    flat_probe, flat_slope, flat_total = probe.ravel(), slope.ravel(), total.ravel()
    for point in range(len(states)):
        state = states[point].ravel()
        for i in range(len(state)):
            flat_probe[i] = flat_total[i] = state[i]
        for stage in range(4 * steps):
            step, phase = divmod(stage, 4)
            time = 2 * step + (phase + 1) // 2
            np.dot(probe, w[time], inner)
            for k in range(units):
                # tanh by one exponential, which is several times quicker than the library's.
                h = 1 - 2 / (np.exp(min(2 * (inner[m, k] + b[time, k]), 80.0)) + 1)
                inner[m, k], gates[k] = h, 1 - h * h
            for i in range(m):
                for k in range(units):
                    inner[i, k] *= gates[k]
            np.dot(inner, u[time], slope)
            share = (1 / 6 if phase == 0 or phase == 3 else 1 / 3) / steps
            reach = (1.0 if phase == 2 else 0.5) / steps
            for i in range(len(state)):
                flat_total[i] += share * flat_slope[i]
                flat_probe[i] = state[i] + reach * flat_slope[i]
            if phase == 3:
                for i in range(len(state)):
                    state[i] = flat_probe[i] = flat_total[i]
