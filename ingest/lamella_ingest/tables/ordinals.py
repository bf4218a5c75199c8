"""Ordered levels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import pyarrow as pa

from lamella_ingest.errors import IngestError
from lamella_ingest.tables.cells import MISSING_WORDS, as_text, first, map_distinct, tidy_cell
from lamella_ingest.tables.grid import Grid
from lamella_ingest.tables.wording import fold, quote, quote_few


def checked_levels(name: str, levels: Sequence[object]) -> tuple[str, ...]:
    spelled = tuple(tidy_cell(str(level)) for level in levels)
    if isinstance(levels, str) or not spelled or "" in spelled or len(set(spelled)) < len(spelled):
        raise IngestError(
            f"The levels of {quote(name)} must be a list of different, non-empty names, lowest first, "
            f"not {quote(levels)}."
        )
    return spelled


def read_levels(grid: Grid, index: int, levels: tuple[str, ...]) -> pa.Array:
    """Each cell spelled as its level is."""
    keys = Counter(map(level_key, levels))
    by_key = {level_key(level): level for level in levels if keys[level_key(level)] == 1}
    # A source that holds numbers has lost the digits that tell the level 1.10 from 1.1.
    exact = set() if pa.types.is_floating(grid.columns[index].type) else set(levels)

    def level_of(cell: str) -> str | None:
        return cell if cell in exact else by_key.get(level_key(cell))

    def is_unknown(cell: str) -> bool:
        # "none" is too likely a level that was left out of the list to pass as a missing value.
        return level_of(cell) is None and cell.lower() not in MISSING_WORDS - {"none"}

    text = as_text(grid.columns[index])
    position = first(map_distinct(text, is_unknown, pa.bool_()))
    if position >= 0 and keys[level_key(text[position].as_py())] > 1:
        raise grid.cell_error(
            position, index, f"fits several of the levels {quote_few(levels, 20)}. Store the column as text."
        )
    if position >= 0:
        raise grid.cell_error(
            position,
            index,
            f"is none of the levels {quote_few(levels, 20)}. Correct it, or add the level to --ordinal.",
        )
    return map_distinct(text, level_of, pa.string())


def level_key(level: str) -> str | float:
    """Equal for Light and light, and for 2, 2.0 and 2,0."""
    folded = fold(level)
    try:
        return float(level.replace(",", ".")) if folded[-1:].isdigit() and "_" not in level else folded
    except ValueError:
        return folded
