"""The components that depend on the labels, and so are fitted anew for every fold."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lamella.arrays import Floats, Ints
from lamella.index.space import apply_scaling, fit_scaling
from lamella.learning.discriminant import Discriminant
from lamella.metrics.learned.components.inputs import Items
from lamella.metrics.learned.components.projections import (
    Input,
    Kernel,
    Linear,
    Regression,
    attribute_width,
    bent,
    design,
)
from lamella.validation.folds import Labelled
from lamella_ingest.batch import FeatureGroup

_LONG_TAIL = 15
"""The kurtosis from which a column is bent. A normal one has 3, an exponential one 9."""
_MOST_AXES = 96
_AXES_SAMPLE = 1000


class Projector:
    """The labelled items as standardised numbers. Nothing here is fitted to the labels until it is asked."""

    def __init__(
        self, inputs: list[Input], items: Items, labelled: Labelled, most_missing: float = 1.0
    ) -> None:
        by_name = {group.name: group for group in items.collection.groups}
        parts = [_as_group(source, by_name) for source in inputs]
        raw = design(items, inputs)
        self._labels, self._groups, self._most_missing = labelled.labels, labelled.groups, most_missing
        self._numbers = labelled.numbers
        self.attributes = [source["column"] for source in inputs if "column" in source]
        self._missing, self._features = np.isnan(raw), raw.shape[1] - attribute_width(inputs)
        scaling = fit_scaling(raw, parts)
        bend = _fit_bends(raw, parts, scaling)
        self._head = inputs, scaling["centre"], scaling["gain"], bend
        self.points = bent(apply_scaling(scaling, raw), bend, Linear.farthest_bent)
        blocks = np.split(self.points, np.cumsum([part.width for part in parts])[:-1], axis=1)
        self._bases = [
            _principal_axes(block) if part.shared_scale and part.width > _MOST_AXES else np.eye(part.width)
            for part, block in zip(parts, blocks, strict=True)
        ]
        self._reduced = np.hstack([block @ basis for block, basis in zip(blocks, self._bases, strict=True)])
        self._fits: dict[bytes, Discriminant] = {}

    def placed(self, component: Linear, rows: Ints, *, bare: bool = False) -> Floats:
        """Some items under a fitted projection. With `bare`, as if they had no attributes."""
        points, missing = self.points[rows], self._missing[rows]
        if bare:
            points[:, self._features :], missing[:, self._features :] = 0, True
        return component.place(points, missing)

    def linear(self, name: str, rows: Ints) -> Linear:
        fit = self._fit(rows)
        axes = self._unreduced(fit.linear_axes()) if fit else np.zeros((self.points.shape[1], 1))
        return Linear(name, *self._head, axes, most_missing=self._most_missing)

    def kernel(self, name: str, rows: Ints) -> Linear:
        if (fit := self._fit(rows)) is None:
            return self.linear(name, rows)
        axes, landmarks, heights, slopes, offsets = fit.kernel_fit()
        fitted = self._unreduced(axes), landmarks, heights, self._unreduced(slopes), offsets
        kind = Kernel if self._numbers is None else Regression
        return kind(name, *self._head, *fitted, most_missing=self._most_missing)

    def _fit(self, rows: Ints) -> Discriminant | None:
        """None if the rows hold fewer than two labels, as a fold of a tiny set may."""
        labels, key = self._labels[rows], rows.tobytes()
        if len(labels) < 2 or (labels == labels[0]).all():
            return None
        if key not in self._fits:
            numbers = None if self._numbers is None else self._numbers[rows]
            self._fits = {key: Discriminant(self._reduced[rows], labels, self._groups[rows], numbers)}
        return self._fits[key]

    def _unreduced(self, matrix: Floats) -> Floats:
        if len(matrix) == self.points.shape[1]:
            return matrix
        blocks = np.split(matrix, np.cumsum([basis.shape[1] for basis in self._bases])[:-1])
        return np.vstack([basis @ block for basis, block in zip(self._bases, blocks, strict=True)])


Fit = Callable[[Projector, str, Ints], Linear]


class Trainable(NamedTuple):
    name: str
    fit: Fit
    projector: Projector
    stands_in_for: str | None = None
    """If it reads the features alone: the projection that also reads attributes."""


PROJECTIONS: dict[str, Fit] = {"kernel_discriminant": Projector.kernel, "discriminant": Projector.linear}


def _as_group(source: Input, by_name: dict[str, FeatureGroup]) -> FeatureGroup:
    if "group" in source:
        return by_name[source["group"]]
    if "among" in source:
        # One scale for all of a category's indicators, or its rarest value would loom largest.
        width = len(source["among"])
        return FeatureGroup(
            source["column"], width, shared_scale=True, weight=min(1.0, (2 / max(width, 1)) ** 0.5)
        )
    return FeatureGroup(source["column"])


def _fit_bends(raw: Floats, parts: list[FeatureGroup], scaling: dict[str, Floats]) -> Floats:
    """Rescale the columns in which a few huge values squeeze all others together, and return the bends."""
    widths, bend = [part.width for part in parts], np.zeros(raw.shape[1])
    weights = np.repeat([0.0 if part.shared_scale else part.weight for part in parts], widths)
    kurtosis = np.square(np.square(apply_scaling(scaling, raw))).mean(axis=0)
    for column in np.flatnonzero((weights > 0) & (kurtosis > _LONG_TAIL * weights**4)):
        values = raw[~np.isnan(raw[:, column]), column]
        least, low, middle, high, most = np.quantile(values, [0.03, 0.25, 0.5, 0.75, 0.97])
        if high > low:
            knee = min(gap for gap in (middle - low, high - middle) if gap > 0)
            scaling["centre"][column], scaling["gain"][column] = middle, 1 / knee
            bend[column] = weights[column] / np.arcsinh((values.clip(least, most) - middle) / knee).std()
    return bend


def _principal_axes(block: Floats) -> Floats:
    """A curve or an embedding varies in far fewer ways than it has numbers."""
    sample = block[:: -(-len(block) // _AXES_SAMPLE)]
    variances, mixes = np.linalg.eigh(
        sample @ sample.T if len(sample) < sample.shape[1] else sample.T @ sample
    )
    count = int(np.clip(np.sum(variances > 1e-9 * variances[-1]), 1, _MOST_AXES))
    axes = mixes[:, -count:] if len(mixes) == sample.shape[1] else sample.T @ mixes[:, -count:]
    return np.asarray(axes / np.maximum(np.linalg.norm(axes, axis=0), 1e-300))
