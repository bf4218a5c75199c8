"""Reads a user's table of level-to-level dissimilarities."""

import math
import os
from collections.abc import Mapping
from typing import Any

from lamella.errors import InputError, reading_input
from lamella.metrics.learned.components.inputs import level_text

MAX_LEVELS = 500

Pairs = list[tuple[Any, Any, Any]]


def read_dissimilarities(column: str, source: Any) -> dict[str, Any]:
    """The `levels` and their square `table`. A pair that is given in one direction only holds for both.

    `source` is {(from, to): d}, {from: {to: d}}, a square data frame, or a table's file.
    """
    given: dict[tuple[str, str], float] = {}
    for first, second, value in _pairs(column, source):
        if level_text(value):
            pair = level_text(first), level_text(second)
            given[pair] = _checked(column, pair, value)
    levels = list(dict.fromkeys(level for pair in given for level in pair))
    if not 2 <= len(levels) <= MAX_LEVELS:
        raise InputError(
            f"The dissimilarities of {column!r} must cover 2 to {MAX_LEVELS} levels, not {len(levels):,}."
        )
    complete = {(a, a): 0.0 for a in levels} | {(b, a): value for (a, b), value in given.items()} | given
    if gap := next(((a, b) for a in levels for b in levels if (a, b) not in complete), None):
        raise InputError(f"The dissimilarities of {column!r} lack {gap[0]!r} to {gap[1]!r}. Add that pair.")
    return {"levels": levels, "table": [[complete[a, b] for b in levels] for a in levels]}


def _checked(column: str, pair: tuple[str, str], value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not 0 <= number < 1e100 or (pair[0] == pair[1] and number):
        wanted = "0" if pair[0] == pair[1] else "a number of 0 or more"
        raise InputError(
            f"In {column!r}, the dissimilarity of {pair[0]!r} to {pair[1]!r} must be {wanted}, not {value!r}."
        )
    return number


def _pairs(column: str, source: Any) -> Pairs:
    if isinstance(source, str | os.PathLike):
        return _from_file(column, source)
    if hasattr(source, "columns") and hasattr(source, "index"):
        source = source.to_dict("index")
    if isinstance(source, Mapping):
        if all(isinstance(key, tuple) and len(key) == 2 for key in source):
            return [(first, second, value) for (first, second), value in source.items()]
        if all(isinstance(row, Mapping) for row in source.values()):
            return [(first, second, value) for first, row in source.items() for second, value in row.items()]
    raise InputError(
        f"Give the dissimilarities of {column!r} as {{(from, to): d}}, {{from: {{to: d}}}}, "
        "a square data frame or the path of a CSV file."
    )


def _from_file(column: str, path: str | os.PathLike[str]) -> Pairs:
    """A square table with the levels along its top and down its side, or a header and rows of from, to, d."""
    from lamella_ingest.tables.numbers import parse_cells
    from lamella_ingest.tables.options import TableOptions
    from lamella_ingest.tables.sources import load_grid

    with reading_input():
        grid = load_grid(path, TableOptions(attributes=(column, "from", "level")))
    if len(grid.rows) * len(grid.columns) > 3 * MAX_LEVELS**2:
        raise InputError(f"{path} is too large for a table of at most {MAX_LEVELS} levels.")
    rows = [[*map(level_text, row)] for row in zip(*(c.to_pylist() for c in grid.columns), strict=True)]
    header, *rows = [list(grid.headers), *rows] if grid.has_header else rows
    if {row[0] for row in rows} == set(header[1:]):
        rows = [[row[0], *cell] for row in rows for cell in zip(header[1:], row[1:], strict=True)]
    elif not grid.has_header:
        rows.append(header)
    if len(rows[0]) == 3:
        numbers = parse_cells([row[2] for row in rows])
        return [(a, b, text if n is None else n) for (a, b, text), n in zip(rows, numbers, strict=True)]
    raise InputError(
        f"{path} must be square, with the same levels along its top and down its side, "
        "or have a header and three columns: from, to, dissimilarity."
    )
