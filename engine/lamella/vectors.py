"""A query that is a list of numbers."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from lamella.arrays import Floats
from lamella.errors import InputError, some_of
from lamella.queries import NewItem

if TYPE_CHECKING:
    from lamella.store.collections import Collection

_LARGEST_VALUE = 1e150  # Its square still fits a double.


def parse_vector(text: str) -> list[Any] | None:
    """`[1, 2]`, `1,2` or `1 2`. A bare number is more likely a mistyped id, so it needs its brackets.

    A curve's points are a list of such lists.
    """
    if nested := re.fullmatch(r"\s*\[\s*(\[.*\])\s*\]\s*", text, re.DOTALL):
        rows = [parse_vector(row) for row in re.findall(r"\[[^][]*\]", nested[1])]
        return None if None in rows else rows
    parts = re.split(r"\s*[,;]\s*|\s+", text.strip().strip("[]()").strip())
    if len(parts) < 2 and not text.lstrip().startswith("["):
        return None
    try:
        return [np.nan if part.casefold() in {"", "na", "null"} else float(part) for part in parts]
    except ValueError:
        return None


def from_vector(collection: Collection, numbers: Floats) -> NewItem:
    vector = numbers.ravel() if numbers.ndim == 0 or numbers.shape[:-1] == (1,) else numbers
    if vector.shape != (collection.width,):
        given = f"{len(vector)} values" if vector.ndim == 1 else f"the shape {vector.shape}"
        raise InputError(
            f"The query has {given}, but the archive's vectors have {collection.width}: "
            f"{some_of([group.name for group in collection.groups], 8)}."
            + ' Give categories by name, as in {"column": "value"}.'
            * any(g.is_category for g in collection.groups)
        )
    return NewItem(checked(vector))


def as_numbers(query: Any) -> Floats:
    try:
        return np.array(query, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"A query is an id, a file or a vector of numbers, not {query!r:.80}.") from None


def checked(vector: Floats) -> Floats:
    if np.vdot(vector, vector) < _LARGEST_VALUE:  # One quick call settles the usual case.
        return vector
    if (np.abs(vector) > _LARGEST_VALUE).any() or (len(vector) and np.isnan(vector).all()):
        raise InputError("The query's values must be finite numbers. Some may be missing (NaN), but not all.")
    return vector
