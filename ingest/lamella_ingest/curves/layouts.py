"""Telling how a table holds its curves."""

from __future__ import annotations

import os
from pathlib import Path

from lamella_ingest.curves.files import read_columns, read_pair
from lamella_ingest.curves.long import Groups, read_long
from lamella_ingest.curves.points import CurveSet, is_axis_name, is_monotone, named_axes, read_numbers
from lamella_ingest.curves.wide import read_wide, series
from lamella_ingest.errors import IngestError
from lamella_ingest.tables.cells import as_text, filled
from lamella_ingest.tables.columns import ColumnReader
from lamella_ingest.tables.grid import Grid
from lamella_ingest.tables.identity import id_column, without_row_index
from lamella_ingest.tables.numbers import is_number
from lamella_ingest.tables.options import TableOptions
from lamella_ingest.tables.sources import load_grid
from lamella_ingest.tables.typed import from_array, is_list
from lamella_ingest.tables.values import ValueReader
from lamella_ingest.tables.wording import fold, quote, quote_few

_CURVE_NAMES = ("curve", "series", "trace", "spectrum", "run", "name", "file", "sample", "specimen")


def read_source(source: object, options: TableOptions) -> CurveSet:
    grid = without_row_index(load_grid(source, options, ragged=True), options)
    is_array = bool(grid.typed) and not grid.has_header
    if is_array and len(grid.columns) == 1:
        row = read_numbers(ValueReader(grid, None, None), 0)[None]
        grid = from_array(grid.source, row)
    key = id_column(grid, options)
    reader = ColumnReader(grid, options, key)
    free = [i for i in range(len(grid.columns)) if i != key and not reader.is_attribute(i)]
    name = Path(source).name if isinstance(source, str | os.PathLike) else None
    if len(grid.columns) == 2 == len(free) and not any(map(is_list, grid.columns)):
        return read_pair(grid, name, options)
    runs = series(grid, free) if grid.has_header else []
    if is_array or any(is_list(grid.columns[index]) for index in free):
        return read_wide(grid, key, reader)
    has_xy = named_axes(grid, free) is not None
    has_series = bool(runs) and len(runs[0]) > 2
    if key is not None:
        repeats = _repeats(grid, key)
        # Beside a series of points, x and y are more likely the place where each spectrum was taken.
        is_long = (has_xy and repeats) if has_series else (has_xy or repeats)
        return read_long(grid, key, reader) if is_long else read_wide(grid, key, reader)

    numeric = [index for index in free if reader.values.is_numeric(index)]
    if not has_series and (key := _long_form_key(grid, free, numeric)) is not None:
        return read_long(grid, key, ColumnReader(grid, options, key))
    if (has_xy and not has_series) or (len(numeric) == 2 and not runs):
        return read_pair(grid, name, options)
    if not has_xy and _is_beside_an_axis(grid, reader, numeric):
        return read_columns(grid, options)
    return read_wide(grid, None, reader)


def _repeats(grid: Grid, index: int) -> bool:
    """As the ids of long form do: on average at least twice."""
    values = as_text(grid.columns[index]).drop_null()
    return 0 < 2 * len(values.unique()) <= len(values)


def _long_form_key(grid: Grid, free: list[int], numeric: list[int]) -> int | None:
    """The column that names the curves, in a table that has no column `id`."""
    axes = named_axes(grid, free) or ()
    if not grid.has_header:
        return 0 if len(free) == 3 and numeric[-2:] == [1, 2] and _repeats(grid, 0) else None
    repeating = [i for i in free if i not in axes and not is_axis_name(grid.names[i]) and _repeats(grid, i)]
    named = [i for i in repeating if fold(grid.names[i]).removesuffix("id") in _CURVE_NAMES]
    named = named or [i for i in repeating if grid.names[i].lower().endswith(("_id", " id"))]
    worded = [i for i in repeating if i not in numeric and filled(grid.columns[i]) == len(grid.rows)]
    candidates = named or worded or repeating[:1]
    if not candidates:
        return None
    # The finest division is the curves; a coarser one, such as their material, is an attribute.
    key = max(candidates, key=lambda index: len(grid.columns[index].unique()))
    if not named and len(grid.columns[key].unique()) == 1:
        return None
    points = Groups(as_text(grid.columns[key]).fill_null("")).varying(grid, numeric)
    has_axis = bool(axes) or any(is_axis_name(grid.names[index]) for index in points)
    if not (len(points) == 2 or has_axis or named):
        return None
    grid.note(f"the column {quote(grid.names[key])} names the curves.")
    return key


def _is_beside_an_axis(grid: Grid, reader: ColumnReader, numeric: list[int]) -> bool:
    """Whether the curves run down the columns, with x in the first."""
    width, height = len(grid.columns), len(grid.rows)
    if len(numeric) < width or width < 3 or height < 3 or not is_monotone(read_numbers(reader.values, 0)):
        return False
    if grid.has_header:
        runs = series(grid, numeric)
        numbers_as_names = all(map(is_number, grid.names[1:]))
        if grid.names[0].lower() == "x" and (height > width or not numbers_as_names):
            return True
        if numbers_as_names or any(0 in run for run in runs):
            return False
        if is_axis_name(grid.names[0]) and (height > width or not runs):
            return True
    if height <= max(width, 4) and not is_axis_name(grid.names[0]):
        return False
    raise IngestError(
        f"{grid.source}: the first of the columns {quote_few(grid.names)} rises or falls steadily, so the "
        "curves could run down the columns or along the rows. For one curve a column, call it x in a header. "
        f"For one curve a row, name it with --id {grid.names[0]!r} or --attribute {grid.names[0]!r}."
    )
