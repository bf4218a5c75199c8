"""Fits the projections that part the groups."""

from collections.abc import Callable

import numpy as np

from lamella.arrays import Floats, Ints
from lamella.index.space import apply_scaling, fit_scaling
from lamella.quality import encode
from lamella.query.components.items import Items
from lamella.query.components.projections import Input, Linear, design
from lamella_ingest.batch import FeatureGroup


class Trainable:
    """A component that depends on the labels, and so is fitted anew for every fold."""

    def __init__(
        self,
        name: str,
        fit: Callable[[Floats, Ints], Floats],
        inputs: list[Input],
        items: Items,
        labels: Ints,
    ) -> None:
        self.name, self._fit, self._inputs, self._labels = name, fit, inputs, labels
        by_name = {group.name: group for group in items.layout.groups}
        groups = [
            by_name[source["group"]] if "group" in source else FeatureGroup("", len(source.get("among", "x")))
            for source in inputs
        ]
        raw = design(items, inputs)
        self._scaling = fit_scaling(raw, groups)
        self._points = apply_scaling(self._scaling, raw)

    def fitted(self, rows: Ints) -> Linear:
        axes = self._fit(self._points[rows], self._labels[rows])
        return Linear(self.name, self._inputs, self._scaling["centre"], self._scaling["gain"], axes)

    def describe(self, component: Linear, rows: Ints) -> Floats:
        return self._points[rows] @ component.axes


def linear_axes(points: Floats, labels: Ints) -> Floats:
    if len(np.unique(labels)) < 2:
        return np.zeros((points.shape[1], 1))
    members = np.eye(encode(labels).max() + 1)[encode(labels)]
    means = members.T @ points / members.sum(axis=0)[:, None]
    within = points - members @ means
    scatter = within.T @ within / len(points)
    scatter += np.eye(len(scatter)) * (np.trace(scatter) / len(points) + 1e-6)
    whiten = np.linalg.inv(np.linalg.cholesky(scatter)).T
    return np.asarray(whiten @ np.linalg.svd((means - means.mean(axis=0)) @ whiten, False)[2][:-1].T)


PROJECTIONS = {"discriminant": linear_axes}
