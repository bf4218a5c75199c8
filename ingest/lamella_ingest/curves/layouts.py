"""Telling how a table holds its curves: one a row, one point a row beside an id, or down its columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from lamella_ingest.curves.channels import FLAG, Channels, read_channels
from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.labels import is_axis_name
from lamella_ingest.curves.long import Groups, read_long
from lamella_ingest.curves.options import CurveOptions
from lamella_ingest.curves.points import CurveSet, checked_curves, named_axes, read_numbers
from lamella_ingest.curves.wide import read_wide, series
from lamella_ingest.tables.cells import as_text, filled
from lamella_ingest.tables.columns import ColumnReader
from lamella_ingest.tables.grid import Grid
from lamella_ingest.tables.identity import id_column
from lamella_ingest.tables.numbers import is_number
from lamella_ingest.tables.typed import from_array, is_list
from lamella_ingest.tables.values import ValueReader
from lamella_ingest.tables.wording import fold, quote

_CURVE_NAMES = ("curve", "series", "trace", "spectrum", "run", "name", "file", "sample", "specimen")


def read_grid(grid: Grid, name: str | None, options: CurveOptions) -> CurveSet:
    """`name` is the file's, if it is one."""
    if grid.typed and not grid.has_header and len(grid.columns) == 1:
        grid = from_array(grid.source, read_numbers(ValueReader(grid, None, None), 0)[None])
    if runs_down(grid, options):
        return named_curves(grid.source, name, read_channels(grid, options), grid.notes)
    channels, key = Channels(grid, options), id_column(grid, options.table)
    if key is None and (key := _long_form_key(channels)) is not None:
        grid.note(f"the column {quote(grid.names[key])} names the curves.")
        return read_long(channels, key, ColumnReader(grid, options.table, key))
    reader = ColumnReader(grid, options.table, key)
    if key is None or any(map(is_list, grid.columns)):
        return read_wide(grid, key, reader)
    free = [at for at in range(len(grid.columns)) if at != key and not reader.is_attribute(at)]
    has_xy, repeats = named_axes(grid, free) is not None, _repeats(grid, key)
    # Beside a series of points, x and y are more likely the place where each spectrum was taken.
    is_long = (has_xy and repeats) if _series_length(grid, free) > 2 else (has_xy or repeats)
    is_long |= repeats and channels.has_named_columns()
    return read_long(channels, key, reader) if is_long else read_wide(grid, key, reader)


def named_curves(source: str, file: str | None, curves: Sequence[Curve], notes: list[str]) -> CurveSet:
    """One curve has its file's name. Several add their own, or else their number."""
    times = Counter(curve.name for curve in curves)
    names = [c.name if c.name and times[c.name] == 1 else str(at + 1) for at, c in enumerate(curves)]
    if len(set(names)) < len(names):
        names = [str(at + 1) for at in range(len(curves))]
    ids = [file or "0"] if len(curves) == 1 else [f"{file}#{name}" if file else name for name in names]
    checked = checked_curves(source, ids, curves, notes)
    return CurveSet(source, ids, checked, notes, numbered=file is None and not curves[0].name)


def runs_down(grid: Grid, options: CurveOptions) -> bool:
    """Whether the columns are channels or curves, so that no row is an item and no column names one."""
    channels, (height, width) = Channels(grid, options), (len(grid.rows), len(grid.columns))
    table = options.table
    described = [grid.lookup(name) for name in (*table.attributes, *table.ordinal)]
    if any(map(is_list, grid.columns)):
        return False
    if (key := id_column(grid, table)) is not None:
        # Rows of two points each would be no curves, so there the ids only count the points.
        return (
            not table.id
            and len(channels.numeric) == width == 3
            and height > 4
            and not _repeats(grid, key)
            and not _series_length(grid, range(width))
        )
    if width == 2 or (_long_form_key(channels) is None and channels.has_named_columns()):
        return width > 2 or all(at is None for at in described)
    if _long_form_key(channels) is not None or (grid.typed and not grid.has_header):
        return False
    stated = (options.x or options.y) and not options.remembered
    if any(at is not None for at in described) or _names_rows(channels):
        return len(channels.numeric) == 2 + len(set(described) & set(channels.numeric)) and not _names_rows(
            channels
        )
    first_is_steady = 0 in channels.numeric and height > 2 and channels.is_steady(0)
    if not grid.has_header:
        return bool(stated) or (height > max(width, 4) and (first_is_steady or _is_smooth(channels)))
    if (length := _series_length(grid, range(width))) > 2 or length == len(channels.numeric):
        down = height > width or not all(map(is_number, grid.names[1:]))
        down &= named_axes(grid, range(width)) is None
        return first_is_steady and down and (channels.is_axis(0) or (not grid.headers[0] and height > width))
    if stated or len(channels.numeric) == 2 or any(map(channels.is_axis, channels.numeric)):
        return True
    return height > max(width, 4) and (first_is_steady or _is_smooth(channels))


def _series_length(grid: Grid, columns: Sequence[int]) -> int:
    runs = series(grid, list(columns)) if grid.has_header else []
    return len(runs[0]) if runs else 0


def _repeats(grid: Grid, index: int) -> bool:
    """As the ids of long form do: on average at least twice."""
    values = as_text(grid.columns[index]).drop_null()
    return 0 < 2 * len(values.unique()) <= len(values)


def _names_rows(channels: Channels) -> bool:
    """Whether a column of words has something new in most rows. Time stamps are no words."""
    grid = channels.grid
    return any(
        not _repeats(grid, at)
        and not pc.any(pc.match_substring_regex(as_text(column[:5]), r"^\d+[-/.:]\d+[-/.:]")).as_py()
        for at, column in enumerate(grid.columns)
        if at not in channels.numeric and filled(column)
    )


def _is_smooth(channels: Channels) -> bool:
    """Whether each row is much like the one before, as points are and separate curves are not."""
    columns = (channels.numbers(at) for at in channels.varying[-12:])
    smooth = [np.nanmean(np.diff(values) ** 2) < 0.05 * np.nanvar(values) for values in columns]
    return 3 * sum(smooth) > len(smooth)


def _long_form_key(channels: Channels) -> int | None:
    """The column that names the curves, in a table that has no column `id`."""
    grid, numeric = channels.grid, channels.numeric
    everything = range(len(grid.columns))
    if any(map(is_list, grid.columns)) or _series_length(grid, everything) > 2:
        return None
    if not grid.has_header:
        is_long = len(everything) == 3 and numeric[-2:] == [1, 2] and not grid.typed and _repeats(grid, 0)
        return 0 if is_long and _starts_again(channels, 0) else None
    repeating = [at for at in everything if not is_axis_name(grid.names[at]) and fold(grid.names[at]) != "y"]
    named = [at for at in repeating if fold(grid.names[at]).removesuffix("id") in _CURVE_NAMES]
    named = named or [at for at in repeating if grid.names[at].lower().endswith(("_id", " id"))]
    named = [at for at in named if _repeats(grid, at) and (at not in numeric or _is_whole(channels, at))]
    worded = [at for at in repeating if at not in numeric and filled(grid.columns[at]) == len(grid.rows)]
    counted = [at for at in repeating[:1] if at in numeric and not channels.has_named_columns()]
    counted = [at for at in counted if _is_whole(channels, at) and not channels.labels[at].says(FLAG)]
    unnamed = [at for at in worded or counted if _repeats(grid, at) and _starts_again(channels, at)]
    # The finest division is the curves; a coarser one, such as their material, is an attribute.
    return max(named or unnamed, key=lambda at: len(grid.columns[at].unique()), default=None)


def _is_whole(channels: Channels, index: int) -> bool:
    return not (channels.numbers(index) % 1 > 0).any() and not channels.labels[index].unit


def _starts_again(channels: Channels, key: int) -> bool:
    """Whether each value of `key` has a curve of its own, unlike a step, a flag or a coarse channel.

    Then no column runs on from one to the next, as a clock would.
    """
    groups = Groups(as_text(channels.grid.columns[key]).fill_null(""))
    points = groups.varying(channels.grid, channels.numeric)
    has_axis = len(points) == 2 or any(is_axis_name(channels.grid.names[at]) for at in points)
    return len(groups.ids) > 1 and len(points) > 1 and has_axis and not any(map(channels.is_steady, points))
