"""Summaries of columns, from which the page builds its filters and colours."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lamella.arrays import Floats, Mask

if TYPE_CHECKING:
    from lamella_ingest.batch import Column

LISTED_VALUES = 40
_BINS = 24
_MEASURED_ROWS = 2000
_LARGEST_EXACT_INTEGER = 2**53  # In JavaScript.
_FEW_WHOLE_NUMBERS = 10


def facet(column: Column, values: pa.ChunkedArray) -> dict[str, Any]:
    """A number's range and histogram, or a category's commonest values with their counts."""
    summary: dict[str, Any] = {"name": column.name, "role": column.role, "scale": column.scale}
    summary |= {"missing": values.null_count, "length": longest(values.slice(0, _MEASURED_ROWS))}
    if pa.types.is_nested(values.type):
        return summary
    if column.scale == "time":
        return summary | {key: _text(value) for key, value in pc.min_max(values).as_py().items()}
    if is_continuous(column, values):
        numbers = as_numbers(values)
        if len(numbers := numbers[np.isfinite(numbers)]):
            low, high = float(numbers.min()), float(numbers.max())
            shares = (numbers / 2 - low / 2) / (high / 2 - low / 2 or 1)  # Halved, so as not to overflow.
            bins = np.histogram(shares, _BINS, (0, 1))[0]
            summary |= {"min": low, "max": high, "histogram": bins.tolist()}
        return summary
    counts = value_counts(column, values)
    return summary | {"values": list(counts.items())[:LISTED_VALUES], "distinct": len(counts)}


def is_continuous(column: Column, values: pa.ChunkedArray) -> bool:
    """A few whole numbers, such as class labels or set temperatures, are better picked from a list."""
    few = pa.types.is_integer(values.type) and pc.count_distinct(values).as_py() <= _FEW_WHOLE_NUMBERS
    return column.scale in ("numeric", "time") and not few


def value_counts(column: Column, values: pa.ChunkedArray) -> dict[str, int]:
    """Levels and whole numbers in their order; other values with the commonest first."""
    found = pc.value_counts(as_text(values).drop_null())
    counts = dict(zip(found.field("values").to_pylist(), found.field("counts").to_pylist(), strict=True))
    order = column.levels or sorted(counts, key=lambda value: (-counts[value], value))
    if pa.types.is_integer(values.type):
        order = sorted(order, key=int)
    return {value: counts.get(value, 0) for value in order}


def holding(values: pa.ChunkedArray, text: str) -> Mask:
    """Which values contain the text. A number must equal it, or every measurement would match a digit."""
    if not any(
        test(values.type) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    ):
        return np.asarray(pc.match_substring(as_text(values), text, ignore_case=True).fill_null(False))
    try:
        number = np.float32(text) if pa.types.is_float32(values.type) else float(text)
    except ValueError:
        return np.zeros(len(values), np.bool_)
    return np.asarray(as_numbers(values) == number)


def median(values: pa.ChunkedArray) -> float | None:
    """One of the values, so that it has no more digits than they have."""
    numbers = np.sort((numbers := as_numbers(values))[np.isfinite(numbers)])
    return float(numbers[len(numbers) // 2]) if len(numbers) else None


def longest(values: pa.ChunkedArray) -> int:
    return int(pc.max(pc.utf8_length(as_text(values))).as_py() or 0)


def for_script(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """In a type that keeps its digits, and gains none, as a number in JavaScript or else as text."""
    if pa.types.is_float32(values.type):
        return as_text(values).cast(pa.float64())
    if pa.types.is_integer(values.type) or pa.types.is_decimal(values.type):
        return as_text(values) if (np.abs(as_numbers(values)) >= _LARGEST_EXACT_INTEGER).any() else values
    return values


def as_numbers(values: pa.ChunkedArray) -> Floats:
    """NaN where a value is missing."""
    if pa.types.is_temporal(values.type):
        values = values.cast(pa.timestamp("s"), safe=False).cast(pa.int64())
    return np.asarray(values.cast(pa.float64(), safe=False).to_numpy())


def as_text(values: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        return values.cast(pa.string())
    except pa.ArrowException:
        return pa.chunked_array([map(_text, values.to_pylist())], pa.string())


def _text(value: object) -> str | None:
    return None if value is None else str(value)
