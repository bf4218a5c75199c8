"""The curves in an instrument's text export."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from lamella_ingest.curves.blocks import Block, Export
from lamella_ingest.curves.channels import Channels, read_channels
from lamella_ingest.curves.continuity import strays
from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.implied_x import below_a_range, by_plain_key, from_one_column
from lamella_ingest.curves.labels import Label, parse_label
from lamella_ingest.curves.layouts import runs_down
from lamella_ingest.curves.options import CurveOptions
from lamella_ingest.curves.symbols import usual_spelling
from lamella_ingest.errors import IngestError
from lamella_ingest.tables.body import build_grid
from lamella_ingest.tables.delimited import read_body
from lamella_ingest.tables.grid import Grid
from lamella_ingest.tables.header import Layout, Row, is_unit
from lamella_ingest.tables.numbers import is_number
from lamella_ingest.tables.wording import first_few

_MOST_WITH_UNITS = 20
_UNIT_IN_CELL = re.compile(r"\s*[-+]?[\d.,]+(?: |(?=%))([^\d\s]+)\s*")


def is_export(source: str, export: Export, options: CurveOptions) -> bool:
    """Otherwise the text is a table of curves, with ids or with one curve a row, or holds none."""
    if not export.blocks:
        return False
    block = max(export.blocks, key=len)
    if below_a_range(export, block) is not None:
        return True
    inside = {at for other in export.blocks for at in range(other.top, other.stop)}
    outside = (export.cells(line) for at, line in enumerate(export.lines) if at not in inside)
    rows_with_ids = sum(len(cells) == block.width and sum(map(is_number, cells[:9])) > 1 for cells in outside)
    # The top left cell is empty where the first row is the x of a curve in each later row.
    corner = [bool(export.cells(export.lines[at])[0]) for at in (block.start, block.stop - 1)]
    if block.width > 2 and (rows_with_ids > len(block) or (corner == [False, True] and not block.names)):
        return False
    return (block.width < 3 and "id" not in block.names) or runs_down(_grid(source, export, block), options)


def read_export(source: str, export: Export, options: CurveOptions) -> tuple[list[Curve], list[str]]:
    """The curves, and notes."""
    if (listed_y := below_a_range(export, max(export.blocks, key=len))) is not None:
        return [_described(listed_y, export.settings(0, export.blocks[0].start), titled=False)], []
    tables = [block for block in export.blocks if block.width > 1]
    largest = max(tables or export.blocks, key=len)
    if len(longest := max(export.blocks, key=len)) > 10 * len(largest):
        tables, largest = [], longest
    tables = tables or [largest]
    grids = {block.start: _grid(source, export, block) for block in tables}
    if named := [b for b in tables if Channels(grids[b.start], options).has_named_columns()]:
        largest = max(named, key=len)
    else:
        kinds = {block.width: block for block in tables if block.names and 10 * len(block) > len(largest)}
        # Beside one long curve, a short table lists its peaks or results.
        is_plain = largest.width == 2 and all(
            2 * len(b) < len(largest) for b in kinds.values() if b.width > 2
        )
        if len(kinds) > 1 and not is_plain:
            listed = (
                f"Line {b.start + 1} on has {Channels(grids[b.start], options)}." for b in kinds.values()
            )
            raise IngestError(f"{source} holds several tables. Name --x and --y. {' '.join(listed)}")

    chosen = named or [block for block in tables if block.width == largest.width]
    # A list of peaks is short and sparse. A specimen that broke early gives a curve that is only short.
    chosen = [
        block
        for block in chosen
        if 4 * len(block) > len(largest)
        or (block.names == largest.names != [] and _spacing(export, block) < 2 * _spacing(export, largest))
    ]
    curves: list[Curve] = []
    notes: list[str] = []
    common = export.settings(0, export.blocks[0].top)
    for block in chosen:
        before = max((other.stop for other in export.blocks if other.start < block.start), default=0)
        fields = common | export.settings(before, block.top)
        if len(chosen) == 1:
            fields = export.settings(block.stop, len(export.lines)) | fields
        grid = grids[block.start]
        if block.width == 1:
            found = [from_one_column(grid, export, block, fields, options)]
        else:
            found = read_channels(grid, options, block.titles)
            if block.width == 2 and not block.names:
                found = [_without_strays(found[0], grid)]
        curves += (_described(curve, fields, titled=len(chosen) > 1) for curve in found)
        if export.is_row(block.stop, block):
            grid.note(f"line {block.stop + 1} is left out, since it does not start with a number.")
        notes += grid.notes
    if others := [b for b in (*export.blocks, *export.scraps) if b not in chosen and b.width > 1]:
        places = first_few((f"{block.start + 1} to {block.stop}" for block in others), len(others))
        notes.append(f"{source}: other numbers are left out, in lines {places}.")
    return curves, notes


def _spacing(export: Export, block: Block) -> float:
    return float(np.ptp(export.firsts([block.start, block.stop - 1])) / len(block))


def _without_strays(curve: Curve, grid: Grid) -> Curve:
    first, last = strays(curve.x, curve.y)
    kept = slice(first, len(curve.x) - last)
    if lines := [*grid.rows[:first], *grid.rows[kept.stop :]]:
        grid.note(f"left out, as they do not go on from the points: line {first_few(lines, len(lines))}.")
    return replace(curve, x=curve.x[kept], y=curve.y[kept])


def _grid(source: str, export: Export, block: Block) -> Grid:
    lines = export.lines[block.start : block.stop]
    remarks = [at for at in block.left_out if export.cells(export.lines[at])]
    for at in block.left_out:
        lines[at - block.start] = ""
    body = read_body(
        source, "\n".join(lines), export.delimiter, lines[0].count(export.delimiter) + 1, block.start + 1
    )
    units = block.units + [""] * len(body.columns)
    for at, column in enumerate(body.columns[:_MOST_WITH_UNITS]):
        # A spreadsheet's format may put the unit in every cell.
        suffix = _UNIT_IN_CELL.fullmatch(column[len(column) // 2].as_py() or "")
        if suffix and is_unit(suffix[1]):
            body.columns[at] = pc.replace_substring_regex(column, rf"\s*{re.escape(suffix[1])}\s*$", "")
            units[at] = suffix[1]
    names = [
        f"{name} ({unit})"
        if (unit := usual_spelling(given.strip("()"))) not in ("", "1", parse_label(name).unit)
        else name
        for name, given in zip(block.names, units, strict=False)
    ]
    names = (names + [""] * len(body.columns))[: len(body.columns)]
    layout = Layout(Row(block.top + 1, names) if block.names else None, block.start + 1, [])
    grid = build_grid(source, layout, body, row_word="line", delimiter=export.delimiter, ragged=True)
    grid.notes.clear()
    if remarks:
        grid.note(f"left out as remarks: line {first_few((at + 1 for at in remarks), len(remarks))}.")
    return grid


def _described(curve: Curve, fields: dict[str, str], *, titled: bool) -> Curve:
    """With the file's settings, which may also state its axes and its name."""
    by_key = by_plain_key(fields)

    def stated(axis: str, label: Label) -> Label:
        keys = [axis + end for end in ("units", "unit", "axisunit", "label", "axis", "datakind")]
        keys.append(f"axisunit{int(axis == 'x')}")
        return label if any(label) else parse_label(next((by_key[key] for key in keys if key in by_key), ""))

    title = next((by_key[key] for key in ("title", "name", "sample") if key in by_key and titled), "")
    return replace(
        curve,
        x_label=stated("x", curve.x_label),
        y_label=stated("y", curve.y_label),
        name=" ".join(filter(None, (title, curve.name))),
        fields=fields | dict(curve.fields),
    )
