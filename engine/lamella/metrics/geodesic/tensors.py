"""Metric tensors, and their packed form."""

import math
from functools import cache

import numpy as np

from lamella.arrays import Floats, Floats32, Ints


@cache
def _triangle(m: int) -> tuple[Ints, Ints]:
    return np.tril_indices(m)


def pack(tensors: Floats) -> Floats32:
    """Symmetric matrices (n, m, m) as rows of their lower triangles."""
    rows, columns = _triangle(tensors.shape[1])
    return np.ascontiguousarray(tensors[:, rows, columns], dtype=np.float32)


def unpack(packed: Floats32) -> Floats:
    """The inverse of `pack`. The tensors are over the first m columns of `Nodes.points`."""
    m = math.isqrt(2 * packed.shape[1])
    rows, columns = _triangle(m)
    tensors = np.empty((len(packed), m, m))
    tensors[:, rows, columns] = tensors[:, columns, rows] = packed
    return tensors


def from_jacobians(jacobians: Floats, largest_stretch: float) -> Floats:
    """Sigma = (J^T J)^-1 (LAMINAR, Eq. 5).

    Far out in a tail the ball map is flat and J is singular. There the small singular values are raised.
    """
    gram = jacobians.transpose(0, 2, 1) @ jacobians
    size = np.einsum("nii->n", gram)
    gram += (1e-14 * size + 1e-30)[:, None, None] * np.eye(gram.shape[1])
    tensors = np.asarray(np.linalg.inv(gram), np.float64)
    # The product of the traces bounds the condition number, so few tensors need their eigenvalues.
    doubtful = size * np.abs(np.einsum("nii->n", tensors)) > largest_stretch**2
    if doubtful.any():
        values, vectors = np.linalg.eigh(gram[doubtful])
        values = np.maximum(values, values[:, -1:] / largest_stretch**2)
        tensors[doubtful] = (vectors / values[:, None, :]) @ vectors.transpose(0, 2, 1)
    return tensors
