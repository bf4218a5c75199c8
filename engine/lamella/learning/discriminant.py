"""Discriminant analysis on arrays: a linear projection, and a kernel one onto the groups themselves."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from lamella.arrays import Floats, Ints
from lamella.metrics.learned.components.projections import gaussian_kernel
from lamella.validation.ridge import Ridge, fit_ridge, validation_rows

MOST_CLASSES = 64
"""The kernel projection has a coordinate for each of this many of the commonest labels."""
_MANY_CLASSES, _SMALL_CLASS = 32, 5
_MOST_COLUMNS = 256
_SHRINKAGES = (10.0, 1.0, 0.1, 1e-2, 1e-3, 1e-4)
_KERNEL_PENALTIES = (1.0, 0.03, 0.001)
_FEWEST_LANDMARKS, _MOST_LANDMARKS = 128, 400
_TEMPERATURES = np.geomspace(1, 32, 11)
_SHARPENING = 2.0
"""Calibrated chances leave doubtful items adrift between the groups, where they rank and cluster badly."""


class KernelFit(NamedTuple):
    axes: Floats
    landmarks: Floats
    heights: Floats
    slopes: Floats
    offsets: Floats


class Discriminant:
    """Fitted to standardised points with at least two labels, which may be ranges of `numbers`."""

    def __init__(self, points: Floats, labels: Ints, groups: Ints, numbers: Floats | None = None) -> None:
        _, self._labels, self._sizes = np.unique(labels, return_inverse=True, return_counts=True)
        self._random, self._width = np.random.default_rng(0), points.shape[1]
        self._validation = validation_rows(groups, self._random)
        commonest = np.argsort(-self._sizes, kind="stable")[:MOST_CLASSES]
        self._targets = (self._labels[:, None] == commonest).astype(float)
        self._of_numbers = numbers is not None
        if numbers is not None:
            self._targets = (numbers[:, None] - numbers.mean()) / numbers.std()

        centred = points - points.mean(axis=0)
        sums = np.add.reduceat(centred[np.argsort(self._labels)], np.cumsum(self._sizes) - self._sizes)
        # Their Gram matrix is the between scatter.
        means = sums / np.sqrt(self._sizes * len(points))[:, None]
        variances = np.square(centred).mean(axis=0)
        explained = np.square(means).sum(axis=0) / np.maximum(variances, 1e-12)
        self._kept = np.sort(np.argsort(-explained, kind="stable")[:_MOST_COLUMNS])
        self._points, self._means = points[:, self._kept], means[:, self._kept]
        self._explained = explained[self._kept]
        self._variance = max(float(variances[self._kept].mean()), 1e-12)

    def linear_axes(self) -> Floats:
        """Fisher's axes, each as long as the share of its variance that lies between the groups."""
        axes, shares = self._fisher
        count = min(len(self._sizes) - 1, len(shares))
        return self._widened(axes[:, :count] * np.sqrt(shares[:count]))

    def kernel_fit(self) -> KernelFit:
        """Scores whose softmax is the chance of each label: Gaussian kernel ridge, blended with linear ridge.

        Of numbers, the one score is the expected value.
        The kernel sees two views at once: Fisher's axes, and the columns weighted by what each explains.
        """
        fisher, shares = self._fisher
        relevance = self._explained / (1.2 - self._explained) + 0.01
        views = fisher * np.sqrt(shares + 0.02), np.diag(np.sqrt(relevance))
        # The mean squared distance comes to 1, half from each view.
        tensor = sum(view @ view.T / max(4 * np.sum(view * (self._scatter @ view)), 1e-12) for view in views)
        axes = np.linalg.cholesky(tensor + 1e-12 * np.trace(tensor) * np.eye(len(fisher)))
        placed, chosen = self._points @ axes, self._landmarks()
        kernel = gaussian_kernel(placed, placed[chosen])
        form = kernel[chosen] + 1e-6 * np.eye(len(chosen))
        curved, flat = (
            fit_ridge(kernel, self._targets, form, _KERNEL_PENALTIES, self._validation),
            self._ridge,
        )

        share = 1 / (1 + ((curved.error + 1e-9) / (flat.error + 1e-9)) ** 4)
        left_out = share * curved.left_out + (1 - share) * flat.left_out
        gain = 1.0 if self._of_numbers else _SHARPENING * self._temperature(left_out)
        return KernelFit(
            self._widened(axes),
            placed[chosen],
            gain * share * curved.slopes,
            self._widened(gain * (1 - share) * flat.slopes),
            gain * (share * curved.offsets + (1 - share) * flat.offsets),
        )

    @cached_property
    def _scatter(self) -> Floats:
        centred = self._points - self._points.mean(axis=0)
        return np.asarray(centred.T @ centred / len(centred))

    @cached_property
    def _ridge(self) -> Ridge:
        form = np.eye(len(self._kept)) * self._variance * len(self._points)
        return fit_ridge(self._points, self._targets, form, _SHRINKAGES, self._validation)

    @cached_property
    def _fisher(self) -> tuple[Floats, Floats]:
        """Axes of unit variance within the groups, best first, and each one's share of variance between them.

        Ridge regression onto the labels spans the same axes, so its penalty is the shrinkage to use.
        """
        between = self._means.T @ self._means
        within, shrinkage = self._scatter - between, self._variance * self._ridge.penalty
        if len(self._sizes) > _MANY_CLASSES and self._sizes.mean() < _SMALL_CLASS:
            # Regression cannot tell many tiny groups apart, yet together they show well how a group varies.
            spare = len(self._labels) - len(self._sizes) + 1
            shrinkage = min(shrinkage, 0.1 * np.trace(within) / spare + 1e-6 * self._variance)
        within += shrinkage * np.eye(len(within))
        whiten = np.linalg.inv(np.linalg.cholesky(within)).T
        ratios, turned = np.linalg.eigh(whiten.T @ between @ whiten)
        ratios = ratios[::-1].clip(0)
        return whiten @ turned[:, ::-1], ratios / (1 + ratios)

    def _landmarks(self) -> Ints:
        """A sample in which the rare labels have more than their share."""
        count = int(np.clip(len(self._labels) // 5, _FEWEST_LANDMARKS, _MOST_LANDMARKS))
        return np.argsort(self._random.random(len(self._labels)) * np.sqrt(self._sizes[self._labels]))[:count]

    def _temperature(self, scores: Floats) -> float:
        """The factor under which the left-out scores give the true labels the highest likelihood."""
        below = scores - scores.max(axis=1, keepdims=True)
        truth = self._targets[self._validation.rows]
        normalisers = np.log(np.exp(_TEMPERATURES[:, None, None] * below).sum(axis=2)) @ truth.sum(axis=1)
        return float(_TEMPERATURES[np.argmin(normalisers - _TEMPERATURES * np.sum(below * truth))])

    def _widened(self, rows: Floats) -> Floats:
        """With zeros for the columns that were not kept."""
        widened = np.zeros((self._width, rows.shape[1]))
        widened[self._kept] = rows
        return widened
