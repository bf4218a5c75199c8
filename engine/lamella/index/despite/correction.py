"""x' = x - offset(value), and its form in a stored model.

Each level of the column has an offset. Between the levels of a numeric column, offsets are interpolated. A
row with no value, or an unknown one, gets the offset that its features suggest: the mean over the levels,
weighted by linear discriminant analysis. It counts only as far as the levels hold the same things.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np

from lamella.arrays import Floats, Ints, row_blocks
from lamella.errors import InputError
from lamella.index.records import Model

_ARRAYS = ("offsets", "centre", "explained", "weights", "bias")


@dataclass(frozen=True)
class Correction:
    column: str
    levels: list[Any]
    """Text, or ascending numbers."""
    is_continuum: bool
    trust: float
    """From 0 to 1: how far the levels looked like one cloud in several places."""
    offsets: Floats
    centre: Floats
    explained: Floats
    """1 for a feature that the column settles entirely, which becomes constant."""
    weights: Floats
    bias: Floats
    """With `weights`, the log odds of the levels."""

    def __call__(self, features: Floats, values: Sequence[Any]) -> Floats:
        lower, upper, share = self.positions(values)
        offsets = self.offsets[lower] * (1 - share[:, None]) + self.offsets[upper] * share[:, None]
        unknown = np.flatnonzero(lower < 0)
        for rows in (unknown[block] for block in row_blocks(features[unknown])):
            # Not by BLAS, whose rounding depends on how many rows come together.
            odds = (
                np.einsum("ij,kj->ik", np.nan_to_num(features[rows] - self.centre), self.weights) + self.bias
            )
            odds = np.exp(odds - odds.max(axis=1, keepdims=True))
            offsets[rows] = np.einsum(
                "ik,kj->ij", self.trust * odds / odds.sum(axis=1, keepdims=True), self.offsets
            )
        return np.where((self.explained > 0) & ~np.isnan(features), self.centre, features - offsets)

    def unknown_levels(self, values: Sequence[Any]) -> list[Any]:
        """Once for each value that is present, but has no offset of its own."""
        if self.is_continuum:
            return []
        keys = (level_of(value, self._is_numeric) for value in values)
        return [key for key in keys if key is not None and key not in self._numbers]

    @property
    def _is_numeric(self) -> bool:
        return not isinstance(self.levels[0], str)

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return {level: number for number, level in enumerate(self.levels)}

    def positions(self, values: Sequence[Any]) -> tuple[Ints, Ints, Floats]:
        """For each value, the levels on either side and its share of the way between; -1 if unknown."""
        keys = [level_of(value, self._is_numeric) for value in values]
        if not self._is_numeric:
            found = np.array([self._numbers.get(key, -1) for key in keys], np.int64)
            return found, found, np.zeros(len(keys))
        places = np.interp(np.array(keys, np.float64), self.levels, np.arange(len(self.levels)))
        places = np.nan_to_num(places, nan=-1)
        return np.floor(places).astype(np.int64), np.ceil(places).astype(np.int64), places % 1


def level_of(value: Any, numeric: bool) -> Any:
    """One form for a value, whether it was stored or typed. None if it is empty."""
    if value is None or value != value or value == "":
        return None
    if not numeric:
        return str(value).lower() if isinstance(value, bool) else str(value)
    with suppress(TypeError, ValueError):
        return float(value) if math.isfinite(float(value)) else None
    with suppress(ValueError):
        moment = datetime.fromisoformat(str(value))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    raise InputError(f"`--despite` expected a number or a date in its column, not {value!r}.")


def with_corrections(model: Model, corrections: Sequence[Correction]) -> Model:
    """The model, with these kept in it."""
    listed = [[each.column, each.levels, each.is_continuum, each.trust] for each in corrections]
    arrays = {
        f"despite {at} {key}": getattr(each, key) for at, each in enumerate(corrections) for key in _ARRAYS
    }
    settings = replace(model.settings, despite=listed)
    return replace(model, settings=settings, parameters=model.parameters | arrays)


def corrections_of(model: Model) -> list[Correction]:
    """In the order in which they apply."""
    return [
        Correction(
            column, levels, is_continuum, trust, *(model.parameters[f"despite {at} {key}"] for key in _ARRAYS)
        )
        for at, (column, levels, is_continuum, trust) in enumerate(model.settings.despite)
    ]
