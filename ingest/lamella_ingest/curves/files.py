"""One curve a file, or one curve a column beside a shared x."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from lamella_ingest.batch import Attributes
from lamella_ingest.curves.points import Curve, CurveSet, checked_curves, named_axes, order_axes, read_numbers
from lamella_ingest.errors import IngestError
from lamella_ingest.tables.grid import Grid
from lamella_ingest.tables.identity import without_row_index
from lamella_ingest.tables.options import TABLE_SUFFIXES, TEXT_SUFFIXES, TableOptions
from lamella_ingest.tables.sources import load_grid
from lamella_ingest.tables.text import decode
from lamella_ingest.tables.values import ValueReader
from lamella_ingest.tables.wording import count, quote_few

_PLAIN_SUFFIXES = TEXT_SUFFIXES | {".xy", ".xye", ".asc", ".dpt", ".prn"}
CURVE_SUFFIXES = TABLE_SUFFIXES | _PLAIN_SUFFIXES
_NUMBER = r'"?[-+]?[.,]?\d[-+.,\deE]*"?'
_LINE_OF_NUMBERS = re.compile(rf"^[ \t]*{_NUMBER}[,;|\t ]+{_NUMBER}[,;|\t ]*", re.MULTILINE)


def read_pair(grid: Grid, name: str | None, options: TableOptions) -> CurveSet:
    """A table that is one curve."""
    values = ValueReader(grid, options.decimal, None)
    columns = range(len(grid.columns))
    axes = named_axes(grid, columns) or [i for i in columns if len(columns) == 2 or values.is_numeric(i)]
    if len(axes) != 2:
        raise IngestError(
            f"{grid.source} has {count(len(axes), 'column')} of numbers, but a curve has two. "
            "Keep only those, or name them x and y in a header."
        )
    names = [grid.columns[index] for index in columns if index not in axes and not values.is_numeric(index)]
    if any(len(column.unique()) > len(column) / 2 for column in names):
        raise IngestError(f"{grid.source} names something new in most rows, so it is no single curve.")
    if spare := [grid.names[index] for index in columns if index not in axes]:
        grid.note(f"left out, since they are neither x nor y: the columns {quote_few(spare)}.")
    pair = {index: read_numbers(values, index) for index in axes}
    x, y = order_axes(grid, pair)
    return replace(_bare(grid, [name or "0"], [(pair[x], pair[y])]), numbered=name is None)


def read_columns(grid: Grid, options: TableOptions) -> CurveSet:
    """The first column is x, and each other column is a curve named by its header."""
    values = ValueReader(grid, options.decimal, None)
    x, *ys = (read_numbers(values, index) for index in range(len(grid.columns)))
    grid.note(f"each column is read as one curve over {grid.names[0]!r}.")
    return _bare(grid, grid.names[1:], [(x, y) for y in ys])


def _bare(grid: Grid, ids: Sequence[str], raw: list[Curve]) -> CurveSet:
    curves = checked_curves(grid, ids, raw)
    return CurveSet(Attributes(pa.table({"id": ids}), (), tuple(grid.notes)), curves)


def read_file(path: Path, name: str, options: TableOptions) -> CurveSet:
    plain = TableOptions(decimal=options.decimal)
    return read_pair(without_row_index(load_grid(path, plain, ragged=True), plain), name, plain)


def read_folder(folder: Path, options: TableOptions) -> tuple[list[CurveSet], list[str]]:
    """The folder's curves, and notes. A damaged curve is an error; a file that is no curve is reported."""
    found: list[CurveSet] = []
    skipped: list[str] = []
    for path in sorted(folder.rglob("*")):
        below = path.relative_to(folder)
        if path.is_dir() or any(part.startswith((".", "~$", "__MACOSX")) for part in below.parts):
            continue
        if path.suffix.lower() not in CURVE_SUFFIXES:
            skipped.append(below.as_posix())
            continue
        try:
            found.append(read_file(path, below.as_posix(), options))
        except IngestError:
            if path.suffix.lower() not in _PLAIN_SUFFIXES or _LINE_OF_NUMBERS.search(decode(path, None)[0]):
                raise
            skipped.append(below.as_posix())
    if not found:
        raise IngestError(
            f"{folder} holds no curves. Curves are two-column files: {', '.join(sorted(CURVE_SUFFIXES))}."
        )
    note = f"{folder}: {count(len(skipped), 'file')} left out as no curve: {quote_few(skipped)}."
    return found, [note] if skipped else []
