"""Components that compare items after a projection that was fitted to the groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lamella.arrays import Floats
from lamella.index.space import apply_scaling
from lamella.query.components.base import Component, Rows
from lamella.query.components.columns import steps
from lamella.query.components.items import Items

Input = dict[str, Any]
"""{"group": name}, or {"column": name} with "order" (an ordinal's levels) or "among" (categories)."""


def design(items: Items, inputs: Sequence[Input]) -> Floats:
    """The inputs side by side as numbers, with NaN for what is missing."""
    return np.hstack([np.zeros((len(items), 0)), *(_numbers(items, source) for source in inputs)])


def _numbers(items: Items, source: Input) -> Floats:
    if "group" in source:
        return items.group(source["group"])
    name = source["column"]
    if "order" in source:
        return items.looked_up(name, steps(source["order"], items.layout.column(name).levels))[:, None]
    if "among" in source:
        codes = items.looked_up(name, {level: code for code, level in enumerate(source["among"])})[:, None]
        return np.where(np.isnan(codes), np.nan, codes == np.arange(len(source["among"])))
    return items.numbers(name)[:, None]


@dataclass(frozen=True, eq=False)
class Linear(Component):
    """The Euclidean distance along the axes that part the groups best."""

    inputs: list[Input]
    centre: Floats
    gain: Floats
    axes: Floats

    norm = 2

    def describe(self, items: Items) -> Rows:
        scaling = {"centre": self.centre, "gain": self.gain}
        return apply_scaling(scaling, design(items, self.inputs)) @ self.axes

    @property
    def columns(self) -> list[str]:
        return [source["column"] for source in self.inputs if "column" in source]
