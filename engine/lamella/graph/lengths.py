"""Edge lengths under local metric tensors."""

import math

import numpy as np
from numba import njit

from lamella.arrays import Floats, Floats32, Ints32


def tensor_lengths(
    points: Floats32,
    tensors: Floats32,
    all_points: Floats32,
    all_tensors: Floats32,
    targets: Ints32,
    weight: float = 1.0,
) -> Floats:
    """From `points[i]` to each of `all_points[targets[i]]`: s^weight |d|^(1 - weight). s is LAMINAR's Eq. 4:

        s^2 = det(S)^(1 / m) d^T S^-1 d,    S = (Sigma_i + Sigma_j) / 2

    The packed tensors cover the first m coordinates of the difference d. The others add their squares.
    """
    lengths = np.empty(targets.shape)
    _measure(
        points, tensors, all_points, all_tensors, targets, math.isqrt(2 * tensors.shape[1]), weight, lengths
    )
    return lengths


def euclidean_lengths(points: Floats32, all_points: Floats32, targets: Ints32) -> Floats:
    """`tensor_lengths` with no tensors."""
    none = np.empty((len(points), 0), np.float32)
    return tensor_lengths(points, none, all_points, none, targets)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _measure(
    points: Floats32,
    tensors: Floats32,
    all_points: Floats32,
    all_tensors: Floats32,
    targets: Ints32,
    m: int,
    weight: float,
    lengths: Floats,
) -> None:
    """Gaussian elimination of S beside d. A point's edges are the innermost axis, which vectorises.

    Eq. 4 does not change when S is scaled, so S is the plain sum.
    """
    width, entries = targets.shape[1], tensors.shape[1]
    matrix, difference = np.empty((entries, width)), np.empty((m, width))
    form, volume, factor = np.empty(width), np.empty(width), np.empty(width)
    rest, straight = np.empty(width), np.empty(width)
    for source in range(len(points)):
        for edge in range(width):
            target = targets[source, edge]
            unit = 1 / (np.float64(tensors[source, 0]) + all_tensors[target, 0]) if m else 1.0
            for entry in range(entries):
                matrix[entry, edge] = (np.float64(tensors[source, entry]) + all_tensors[target, entry]) * unit
            first = square = 0.0
            for i in range(m):
                difference[i, edge] = np.float64(points[source, i]) - all_points[target, i]
                first += difference[i, edge] ** 2
            for i in range(m, points.shape[1]):
                square += (np.float64(points[source, i]) - all_points[target, i]) ** 2
            form[edge], volume[edge], rest[edge], straight[edge] = 0.0, 1.0, square, first + square
        for j in range(m):
            pivot, solved = matrix[j * (j + 3) // 2], difference[j]
            for edge in range(width):
                volume[edge] *= pivot[edge]
                pivot[edge] = 1 / pivot[edge]
                form[edge] += solved[edge] ** 2 * pivot[edge]
            for i in range(j + 1, m):
                row = i * (i + 1) // 2
                for edge in range(width):
                    factor[edge] = matrix[row + j, edge] * pivot[edge]
                for edge in range(width):
                    difference[i, edge] -= factor[edge] * solved[edge]
                for k in range(j + 1, i + 1):
                    changed, column = matrix[row + k], matrix[k * (k + 1) // 2 + j]
                    for edge in range(width):
                        changed[edge] -= factor[edge] * column[edge]
        for edge in range(width):
            square = straight[edge]
            if m and square > 0:
                square *= ((volume[edge] ** (1 / m) * form[edge] + rest[edge]) / square) ** weight
            lengths[source, edge] = np.sqrt(square)
