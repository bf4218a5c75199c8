"""The map from a standard normal to the uniform unit ball (LAMINAR, Eq. 3).

    z -> z F(r) / r,    F(r) = P(m / 2, r^2 / 2)^(1 / m),    r = |z|

P is the regularised lower incomplete gamma function, so F^m is the distribution function of r.
"""

import numpy as np
from scipy.special import gammainc, gammaincinv, gammaln

from lamella.arrays import Floats

SMALLEST_RADIUS = 1e-8
"""Nearer the origin the map is linear to machine precision, and its formula is 0 / 0."""


def to_ball(normal: Floats) -> tuple[Floats, Floats]:
    """Each point's image and the Jacobian, F / r (I - e e^T) + F' e e^T with e = z / r."""
    m = normal.shape[1]
    radius = np.maximum(np.linalg.norm(normal, axis=1), SMALLEST_RADIUS)
    half_square = radius**2 / 2
    mass = gammainc(m / 2, half_square)
    across = mass ** (1 / m) / radius
    along = across * 2 / (m * mass) * np.exp(m / 2 * np.log(half_square) - half_square - gammaln(m / 2))
    direction = normal / radius[:, None]
    radial = direction[:, :, None] * direction[:, None, :]
    jacobians = across[:, None, None] * (np.eye(m) - radial) + along[:, None, None] * radial
    return normal * across[:, None], jacobians


def from_ball(uniform: Floats) -> Floats:
    """The inverse of `to_ball`."""
    m = uniform.shape[1]
    radius = np.maximum(np.linalg.norm(uniform, axis=1, keepdims=True), SMALLEST_RADIUS)
    normal: Floats = uniform / radius * np.sqrt(2 * gammaincinv(m / 2, radius**m))
    return normal
