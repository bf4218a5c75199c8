"""Exports that list y alone, and state x by its ends or its step."""

from __future__ import annotations

import re

import numpy as np

from lamella_ingest.curves.blocks import Block, Export
from lamella_ingest.curves.channels import Channels
from lamella_ingest.curves.continuity import as_number
from lamella_ingest.curves.curve import Curve, Floats
from lamella_ingest.curves.labels import is_axis_name
from lamella_ingest.curves.options import CurveOptions
from lamella_ingest.errors import IngestError
from lamella_ingest.tables.grid import Grid
from lamella_ingest.tables.numbers import is_number, parse_cells
from lamella_ingest.tables.wording import quote_few

_MOST_HEADING_NUMBERS = 12
_OF_X = "(x|scan|angle|wavelength|wavenumber|2?theta)?"
_START_STEP_END = ("start|first|offset", "step|stepsize|stepwidth|perchan|delta|increment", "end|last|stop")


def from_one_column(
    grid: Grid, export: Export, block: Block, fields: dict[str, str], options: CurveOptions
) -> Curve:
    """The numbers that head it may be a count and the ends of x, or settings may give x."""
    values = Channels(grid, options).numbers(0)
    for at in range(min(_MOST_HEADING_NUMBERS, len(values) - 8)):
        count = values[at]
        if count % 1 == 0 and 3 <= len(values) - at - count <= _MOST_HEADING_NUMBERS and count > 20:
            return Curve(np.linspace(values[at + 1], values[at + 2], int(count)), values[-int(count) :])
    heading = export.cells(export.lines[block.start - 1]) if block.start else []
    if len(heading) == 2 and is_axis_name(heading[0]):
        raise IngestError(f"{grid.source} has values for only one of {quote_few(heading)}. Export it again.")
    if (x := _by_settings(fields, len(values))) is not None:
        grid.note(f"there is only one column. By the settings, x runs from {x[0]:g} to {x[-1]:g}.")
        return Curve(x, values)
    grid.note("there is only one column, so x counts the points.")
    return Curve(np.arange(len(values), dtype=np.float64), values)


def below_a_range(export: Export, block: Block) -> Curve | None:
    """Any number to a line, below a start, a step and an end that fit their count, or below such settings."""
    if block.names:
        return None
    for at in range(max(block.start - 8, 0), block.start + 1):
        stated = [float(word) for word in re.findall(r"-?\d*\.?\d+", export.lines[at][:200])[:3]]
        if len(stated) < 3 or not stated[1]:
            continue
        count, rows = (stated[2] - stated[0]) / stated[1] + 1, range(max(at + 1, block.start), block.stop)
        fits = abs(count - round(count)) < 0.01 and 0 <= len(rows) * block.width - round(count) < block.width
        if fits and (y := _run_on(export, rows)) is not None and len(y) == round(count):
            return Curve(np.linspace(stated[0], stated[2], len(y)), y)
    rows, fields = range(block.start, block.stop), export.settings(0, block.start)
    if block.width < 5 or len(export.blocks) > 1 or _by_settings(fields, 2) is None:
        return None
    if (y := _run_on(export, rows)) is None or len(y) <= 2 * block.width:
        return None
    # Channels change less from line to line than along a line.
    runs_on = np.abs(np.diff(y)).mean() < np.abs(y[block.width :] - y[: -block.width]).mean()
    return Curve(x, y) if runs_on and (x := _by_settings(fields, len(y))) is not None else None


def by_plain_key(fields: dict[str, str]) -> dict[str, str]:
    return {re.sub(r"[\W_]", "", key).lower(): value for key, value in fields.items()}


def _run_on(export: Export, rows: range) -> Floats | None:
    cells = [cell for row in rows for cell in export.cells(export.lines[row])]
    return np.array(parse_cells(cells), np.float64) if all(map(is_number, cells)) else None


def _by_settings(fields: dict[str, str], count: int) -> Floats | None:
    given = by_plain_key(fields).items()
    start, step, end = (
        next(
            (
                as_number(value.split()[0])
                for key, value in given
                if re.fullmatch(f"{_OF_X}({words}){_OF_X}", key)
            ),
            np.nan,
        )
        for words in _START_STEP_END
    )
    if not np.isnan(step):
        end = start + (-abs(step) if end < start else step) * (count - 1)
    return np.linspace(start, end, count) if 0 < abs(end - start) < np.inf else None
