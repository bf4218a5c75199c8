"""Text cells: tidying them, and the ways in which people write "no value"."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

NEVER_A_CATEGORY = frozenset({"n/a", "#n/a", "#na", "<na>", "n.a.", "n.a", "\\n"})
MISSING_WORDS = NEVER_A_CATEGORY | {
    *("na", "nan", "-nan", "nat", "null", "none", "nil", "missing", "(blank)"),
    *("-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "?", "."),
}
"""In lower case. These mean "no value" among numbers, dates or booleans; among words they may be words."""

_PADDING = " \t\r\n\0\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{IDEOGRAPHIC SPACE}\N{BYTE ORDER MARK}"


def tidy_cell(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip(_PADDING).replace("\N{NO-BREAK SPACE}", " "))


def tidy(text: pa.Array) -> pa.Array:
    """`tidy_cell` for a whole column, with null for empty cells."""
    characters = np.frombuffer(text.buffers()[2] or b"", np.uint8)
    if characters.max(initial=0) > 127:
        plain = pc.string_is_ascii(text).fill_null(True)
        special = map_distinct(blank(text, plain), tidy_cell, pa.string())
        text = pc.if_else(plain, text, special)
    if characters.min(initial=255) <= ord(" "):
        text = pc.ascii_trim(text, _PADDING.encode("ascii", "ignore").decode())
    return blank(text, pc.equal(pc.binary_length(text), 0))


def blank(values: pa.Array, where: pa.Array) -> pa.Array:
    if not some(where):
        return values
    return pc.if_else(pc.fill_null(where, False), pa.scalar(None, values.type), values)


def spelled(text: pa.Array, words: frozenset[str]) -> pa.Array:
    """Which cells are one of the lower-case `words`, in any letter case."""
    return pc.is_in(pc.ascii_lower(text), pa.array(sorted(words), pa.string()))


def without_missing(text: pa.Array) -> pa.Array:
    return blank(text, spelled(text, MISSING_WORDS))


def map_distinct(text: pa.Array, convert: Callable[[str], object], result: pa.DataType) -> pa.Array:
    """Applies a Python function once to each distinct value."""
    encoded = text.dictionary_encode()
    return pa.array([convert(value) for value in encoded.dictionary.to_pylist()], result).take(
        encoded.indices
    )


def some(flags: pa.Array) -> bool:
    return bool(pc.any(flags).as_py())


def every(flags: pa.Array) -> bool:
    return bool(pc.all(flags, min_count=0).as_py())


def first(flags: pa.Array) -> int:
    """The position of the first true flag, or -1."""
    return int(pc.index(flags, True).as_py())


def filled(values: pa.Array) -> int:
    return int(len(values) - values.null_count)


def unread(text: pa.Array, values: pa.Array) -> pa.Array:
    """Which cells hold text that gave no value."""
    return pc.and_(text.is_valid(), values.is_null())


def try_cast(values: pa.Array, target: pa.DataType) -> pa.Array | None:
    try:
        # A failing cast is slow for each cell that fails, so try a few cells first.
        values[:64].cast(target)
        return values.cast(target)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def as_text(values: pa.Array) -> pa.Array:
    """Any column as text, with NaN as null."""
    if pa.types.is_floating(values.type):
        values = blank(values, pc.is_nan(values))
        whole = try_cast(values, pa.int64())
        values = values if whole is None else whole
    text = try_cast(values, pa.string())
    if text is None or pa.types.is_duration(values.type):
        return pa.array([None if v is None else str(v) for v in values.to_pylist()], pa.string())
    return text
