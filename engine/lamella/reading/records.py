"""Reads a query's levels, categories, dates and units as the archive's columns hold them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa

from lamella.arrays import Floats
from lamella.errors import InputError, some_of
from lamella.reading.snapshot import Snapshot
from lamella_ingest.batch import Column, FeatureGroup
from lamella_ingest.tables.cells import MISSING_WORDS, as_text, tidy_cell
from lamella_ingest.tables.coding import Coding, digest
from lamella_ingest.tables.ordinals import level_key
from lamella_ingest.tables.units import split_units

_NOUNS = {"numeric": "a number", "boolean": "yes or no", "time": "a date such as 2024-03-31"}
_FLAGS = {"true": 1, "yes": 1, "y": 1, "t": 1, "1": 1, "false": 0, "no": 0, "n": 0, "f": 0, "0": 0}


def coded(snapshot: Snapshot, group: FeatureGroup, value: Any) -> tuple[Floats, Any]:
    """The entries of a feature, and the value as its column would hold it."""
    coding = Coding.of(group)
    try:
        cell = pa.array([str(value) if isinstance(value, np.datetime64) else value], from_pandas=True)
        if pa.types.is_nested(cell.type):
            raise TypeError
        text = tidy_cell(as_text(cell)[0].as_py() or "")
        value = _typed(snapshot, group.name, coding, text)
    except InputError:
        raise
    except (KeyError, OverflowError, TypeError, ValueError, pa.ArrowException):
        wanted = _NOUNS.get(coding.scale) or f"one of {some_of(coding.levels, 10)}"
        wanted = "text" if group.is_category else wanted + f" in {coding.unit}" * bool(coding.unit)
        raise InputError(f"The query's {group.name} must be {wanted}, not {value!r}.") from None
    if value is None:
        return np.full(group.width, np.nan), None
    entries = coding.encode(pa.array([value]))[0]
    return np.where(coding.are_sentinels(entries), np.nan, entries), value


def _typed(snapshot: Snapshot, name: str, coding: Coding, text: str) -> Any:
    """None for a gap. A word such as NA is one, unless it is a level or a category."""
    is_gap = not text or text.lower() in MISSING_WORDS
    if not text or (is_gap and coding.scale not in ("ordinal", "categorical")):
        return None
    is_gap &= text.lower() != "none"
    if coding.scale == "numeric":
        number, unit = (part[0].as_py() for part in split_units(pa.array([text])))
        return float(number if unit == coding.unit else text)
    if coding.scale == "boolean":
        return bool(_FLAGS[text.lower()])
    if coding.scale == "time":
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    if coding.scale == "ordinal":
        if (level := _spelling(name, text, coding.levels)) is None and not is_gap:
            raise KeyError(text)
        return level
    if digest(text) in coding.levels:
        return text
    # The lot 1.10 is not the lot 1.1, though the lot 2.0 is the lot 2.
    exact = isinstance(key := level_key(text), float) and not key.is_integer()
    stored = _categories(snapshot, name)
    alike = [each for each in stored if not exact or each.replace(",", ".") == text.replace(",", ".")]
    return _spelling(name, text, alike) or (None if is_gap else text)


def with_codes(snapshot: Snapshot, values: Mapping[str, Any]) -> dict[str, Any]:
    """Replaces each number that is given for a category or a level by the stored text that it stands for."""

    def code(column: Column, value: Any) -> Any:
        is_number = isinstance(value, Real) and not isinstance(value, bool) and value == value
        if not is_number or column.scale not in ("categorical", "ordinal"):
            return value
        stored = column.levels or _categories(snapshot, column.name)
        return _only_match(column.name, str(value), stored) or value

    return {name: code(snapshot.collection.column(name), value) for name, value in values.items()}


def refuse_ambiguous(snapshot: Snapshot, name: str, numbers: Collection[str]) -> None:
    """Refuses a number that several of the ids, or of a column's categories or levels, could stand for."""
    column = snapshot.collection.find(name)
    if name == "id" or (column and column.scale in ("categorical", "ordinal")):
        stored = (column.levels or _categories(snapshot, column.name)) if column else snapshot.ids.tolist()
        spellings = Counter(map(level_key, stored))
        for number in numbers:
            if spellings[level_key(number)] > 1:
                _only_match(name, number, stored)


def _categories(snapshot: Snapshot, name: str) -> list[str]:
    return list(as_text(snapshot.columns([name]).column(1).combine_chunks()).unique().drop_null().to_pylist())


def _spelling(name: str, text: str, stored: Sequence[str]) -> str | None:
    return text if text in stored else _only_match(name, text, stored)


def _only_match(name: str, text: str, stored: Sequence[str]) -> str | None:
    """The stored value that is the same number, or the same word in any letter case."""
    key = level_key(text)
    if len(matches := sorted(each for each in stored if level_key(each) == key)) > 1:
        raise InputError(
            f"The {name} {text} could mean any of {some_of(matches)}. "
            f'Give the one that you mean as text, in quotes: "{matches[-1]}".'
        )
    return next(iter(matches), None)
