"""Three ways from labelled items to scores, which estimate `TrainingSet.targets`.

Each has `held_out`, the labelled items' scores without their groups' labels.
`trusted` says whose labels count.
"""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from lamella.arrays import Floats, Floats32, Ints, Mask
from lamella.parallel import map_slices
from lamella.queries import Query
from lamella.validation.ridge import fit_ridge_dual
from lamella.verbs.predictors.training_set import TrainingSet

_NEIGHBOURS = 10
_MOST_KERNEL_ITEMS, _MOST_KERNEL_DISTANCES = 2000, 30_000_000
_DECAY, _PENALTIES, _FEWEST_TO_TUNE = 1.5, (0.2, 0.02, 1.0), 60
_TREES, _FEWER_FROM, _MOST_TREE_CLASSES, _SCORES_A_TREE = 32, 5000, 100, 300_000


class Neighbours(NamedTuple):
    rows: Ints
    """Among the labelled items, nearest first."""
    weights: Floats
    """They sum to 1."""

    def mean(self, values: Any) -> Any:
        """Of a column or a matrix with a row for each labelled item."""
        return sum(
            (values[rows].T * weights).T for rows, weights in zip(self.rows.T, self.weights.T, strict=True)
        )


def neighbours(training: TrainingSet, queries: Sequence[Query], among: Mask) -> Neighbours:
    """The weight falls to 0 at the last neighbour, as in Dudani's rule, which suits distances of any unit."""
    members, count = training.labels.members, min(_NEIGHBOURS, int(among.sum()))
    items, distances = training.metric.nearest_among(queries, members[among], count)
    weights = (distances[:, -1:] - distances + 1e-9 * distances[:, -1:] + 1e-100) ** 3
    rows = np.pad(np.searchsorted(members, items), ((0, 0), (0, _NEIGHBOURS - count)), "edge")
    return Neighbours(
        rows, np.pad(weights / weights.sum(axis=1, keepdims=True), ((0, 0), (0, _NEIGHBOURS - count)))
    )


def held_out_neighbours(training: TrainingSet, trusted: Mask) -> Neighbours:
    shape = len(trusted), _NEIGHBOURS
    rows, weights = np.empty(shape, np.int64), np.empty(shape)
    for fold in np.unique(training.folds):
        own = training.folds == fold
        rows[own], weights[own] = neighbours(training, training.labels.members[own].tolist(), trusted & ~own)
    return Neighbours(rows, weights)


class Vote:
    """The labels of the nearest labelled items."""

    def __init__(self, training: TrainingSet, around: Neighbours) -> None:
        self._targets = training.targets
        self.held_out = around.mean(self._targets)

    def scores(self, queries: Sequence[Query], around: Neighbours) -> Floats:
        return np.asarray(around.mean(self._targets))


class Kernel:
    """Ridge regression on exp(-distance), which weighs all labelled items. It takes a search from each."""

    @staticmethod
    def affordable(training: TrainingSet) -> bool:
        return len(training.folds) <= min(
            _MOST_KERNEL_ITEMS, _MOST_KERNEL_DISTANCES // training.metric.item_count
        )

    def __init__(self, training: TrainingSet, trusted: Mask) -> None:
        self._metric, self._members, targets = (
            training.metric,
            training.labels.members,
            training.targets.astype(np.float64),
        )
        distances = self._metric.distances(self._members.tolist(), self._members)
        self._width = float(np.median(distances[distances > 0])) if distances.any() else 1.0
        kernel = self._kernel((distances + distances.T) / 2)
        penalties = _PENALTIES[: None if training.scored.sum() >= _FEWEST_TO_TUNE else 1]
        fit = fit_ridge_dual(kernel, targets, penalties, training.groups, trusted, training.scored)
        self._heights, self.held_out = fit.slopes, fit.left_out

    def scores(self, queries: Sequence[Query], around: Neighbours) -> Floats:
        scores = np.zeros((len(queries), self._heights.shape[1]))
        for rows, columns, block in self._metric.blocks(queries, self._members):
            scores[rows] += self._kernel(block) @ self._heights[columns]
        return scores

    def _kernel(self, distances: Floats) -> Floats:
        """The constant stands for an intercept."""
        return np.exp(distances * (-_DECAY / self._width)) + 1


class Trees:
    """Extremely randomised trees (Geurts, Ernst and Wehenkel 2006), which find the columns that matter.

    Each fold is withheld from some of the trees, so one forest gives both held-out scores and new ones.
    """

    @staticmethod
    def affordable(training: TrainingSet) -> bool:
        few = training.labels.scale == "numbers" or len(training.labels.values) <= _MOST_TREE_CLASSES
        return few and bool(training.inputs)

    def __init__(self, training: TrainingSet, trusted: Mask) -> None:
        self._training, targets = training, training.targets
        raw = training.columns(training.labels.members.tolist())
        # The trees work in single precision, and take values within 1e-7 for equal.
        self._low = np.nan_to_num(np.fmin.reduce(raw), nan=0.0)
        self._range = np.nan_to_num(np.fmax.reduce(raw), nan=0.0) - self._low
        points, self._outputs = self._scaled(raw), targets.shape[1]
        self.held_out, self._trees = np.zeros(targets.shape), []
        for fold in np.unique(training.folds).tolist():
            own = training.folds == fold
            trees = self._grow(points[trusted & ~own], targets[trusted & ~own], fold)
            self.held_out[own] = self._mean(trees, points[own])
            self._trees += trees

    def scores(self, queries: Sequence[Query], around: Neighbours) -> Floats:
        return self._mean(self._trees, self._scaled(self._training.columns(queries)))

    def _scaled(self, raw: Floats) -> Floats32:
        scaled = (raw - self._low) / np.where(self._range > 0, self._range, 1)
        return np.asarray(scaled.clip(-1, 2), np.float32)

    def _grow(self, points: Floats32, targets: Floats32, fold: int) -> list[Any]:
        scale, width = self._training.labels.scale, points.shape[1]
        tried = max(int(width**0.5), min(width, 24) if scale == "numbers" else min(-(-width // 3), 12))
        options = {"max_features": tried, "min_samples_leaf": 1 + targets.size // _SCORES_A_TREE}
        # Levels are told apart by whether they pass each threshold, so a split knows their order.
        kind, wanted = ExtraTreeRegressor, targets.cumsum(axis=1)
        if scale == "classes":
            kind, wanted = ExtraTreeClassifier, targets.argmax(axis=1)
        count = _TREES if len(points) < _FEWER_FROM else _TREES // 2
        seeds = range(fold * count, (fold + 1) * count)

        def grow(part: slice) -> list[Any]:
            return [kind(random_state=seed, **options).fit(points, wanted) for seed in seeds[part]]

        with warnings.catch_warnings(action="ignore", category=UserWarning):  # That the classes are many.
            return [tree for trees in map_slices(grow, count, 8) for tree in trees]

    def _mean(self, trees: list[Any], points: Floats32) -> Floats:
        scores = np.zeros((len(points), self._outputs))

        def add(part: slice) -> None:
            for tree in trees:
                values = np.zeros((tree.tree_.node_count, self._outputs))
                values[:, getattr(tree, "classes_", slice(None))] = tree.tree_.value.reshape(len(values), -1)
                scores[part] += values.take(tree.apply(points[part], check_input=False), axis=0)

        map_slices(add, len(points), 16_384)
        scores /= len(trees)
        return scores if self._training.labels.scale == "classes" else np.diff(scores, axis=1, prepend=0)
