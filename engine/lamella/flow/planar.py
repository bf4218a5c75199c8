"""The continuous planar flow (LAMINAR, Eq. 2), and its likelihood (Chen et al. 2018).

    dz/dt = sum_k u_k(t) h_k,    h_k = tanh(w_k(t) . z + b_k(t)),    z(0) = x / spread,    t from 0 to 1
    -log p = |z(1)|^2 / 2 + m log(2 pi) / 2 - integral of sum_k (1 - h_k^2) (u_k . w_k) dt

A hypernetwork with one hidden layer gives u, w and b from t.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lamella.arrays import Floats

Weights = Mapping[str, Floats]

SHARES = (1 / 6, 1 / 3, 1 / 3, 1 / 6)
"""The weight of each of a classical Runge-Kutta step's four stages."""
REACHES = (0.0, 1 / 2, 1 / 2, 1.0)
"""How far into the step each stage probes, along the velocity of the stage before."""


class Field(NamedTuple):
    """The field at several times: u and w are (times, units, m), and b is (times, units)."""

    u: NDArray[Any]
    w: NDArray[Any]
    b: NDArray[Any]


def stage_times(steps: int) -> Floats:
    return np.ravel(np.arange(steps)[:, None] + REACHES) / steps


def field_at(weights: Weights, times: Floats, dtype: type = np.float64) -> Field:
    units, columns = weights["output_bias"].shape
    output = (_hidden(weights, times) @ weights["output_gain"]).reshape(-1, units, columns)
    output += weights["output_bias"]
    m = columns // 2
    parts = output[..., :m] * units**-0.5, output[..., m:-1], output[..., -1]
    return Field(*(np.ascontiguousarray(part, dtype) for part in parts))


def weight_gradient(weights: Weights, times: Floats, d_field: Field) -> dict[str, Floats]:
    """A loss's derivatives by the weights, from those by `field_at(weights, times)`."""
    hidden, units = _hidden(weights, times), d_field.b.shape[1]
    d_output = np.dstack([d_field.u * units**-0.5, d_field.w, d_field.b]).reshape(len(times), -1)
    d_argument = (d_output @ weights["output_gain"].T) * (1 - hidden**2)
    return {
        "time_gain": times @ d_argument,
        "time_bias": d_argument.sum(axis=0),
        "output_gain": hidden.T @ d_output,
        "output_bias": d_output.sum(axis=0).reshape(units, -1),
    }


def _hidden(weights: Weights, times: Floats) -> Floats:
    return np.tanh(times[:, None] * weights["time_gain"] + weights["time_bias"])
