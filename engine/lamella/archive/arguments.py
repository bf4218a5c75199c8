"""Takes one value or many, in the forms in which people have them."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from lamella.results import Findings, Hits

AnyPath = str | os.PathLike[str]


def as_list(values: Any) -> list[Any]:
    """One name or a collection of queries, as a list."""
    if hasattr(values, "to_pylist"):
        return list(values.to_pylist())
    if isinstance(values, str | os.PathLike) or not isinstance(values, Iterable):
        return [values]
    if isinstance(values, Hits):
        return values.ids
    if hasattr(values, "columns") and hasattr(values, "to_dict"):
        return list(values.to_dict("records"))
    return values.tolist() if isinstance(values, np.ndarray) and values.dtype.kind == "U" else list(values)


def as_queries(values: Any) -> list[Any]:
    """One query or several, as a list. Whole numbers are ids, so only floats make a bare vector."""
    if isinstance(values, Mapping) or (
        hasattr(values, "iloc") and values.ndim == 1 and values.dtype.kind == "f"
    ):
        return [values]
    listed = [] if values is None else values.ids if isinstance(values, Findings) else as_list(values)
    return [listed] if any(isinstance(each, float | np.floating) for each in listed) else listed
