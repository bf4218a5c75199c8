"""The curves in an instrument's text export."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from lamella_ingest.curves.blocks import Block, Export
from lamella_ingest.curves.channels import Channels, read_channels
from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.labels import Label, is_axis_name, parse_label, usual_spelling
from lamella_ingest.curves.layouts import runs_down
from lamella_ingest.curves.options import CurveOptions
from lamella_ingest.errors import IngestError
from lamella_ingest.tables.body import build_grid
from lamella_ingest.tables.delimited import read_body
from lamella_ingest.tables.grid import Grid
from lamella_ingest.tables.header import Layout, Row
from lamella_ingest.tables.numbers import is_number, parse_cells
from lamella_ingest.tables.wording import first_few, quote_few

_MOST_HEADING_NUMBERS = 12


def is_export(source: str, export: Export, options: CurveOptions) -> bool:
    """Otherwise the text is a table of curves, with ids or with one curve a row, or holds none."""
    if not export.blocks:
        return False
    block = max(export.blocks, key=len)
    if _below_a_range(export, block) is not None:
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
    if (listed_y := _below_a_range(export, max(export.blocks, key=len))) is not None:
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
    chosen = [block for block in chosen if 4 * len(block) > len(largest)]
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
            found = [_from_one_column(grid, export, block, options)]
        else:
            found = read_channels(grid, options, block.titles)
        curves += (_described(curve, fields, titled=len(chosen) > 1) for curve in found)
        if export.is_row(block.stop, block):
            grid.note(f"line {block.stop + 1} is left out, since it does not start with a number.")
        notes += grid.notes
    if others := [b for b in (*export.blocks, *export.scraps) if b not in chosen and b.width > 1]:
        places = first_few((f"{block.start + 1} to {block.stop}" for block in others), len(others))
        notes.append(f"{source}: other numbers are left out, in lines {places}.")
    return curves, notes


def _grid(source: str, export: Export, block: Block) -> Grid:
    lines = export.lines[block.start : block.stop]
    remarks = [at for at in block.left_out if export.cells(export.lines[at])]
    for at in block.left_out:
        lines[at - block.start] = ""
    body = read_body(
        source, "\n".join(lines), export.delimiter, lines[0].count(export.delimiter) + 1, block.start + 1
    )
    units = block.units + [""] * len(block.names)
    names = [
        f"{name} ({unit})" if (unit := usual_spelling(given.strip("()"))) else name
        for name, given in zip(block.names, units, strict=False)
    ]
    names = (names + [""] * len(body.columns))[: len(body.columns)]
    layout = Layout(Row(block.top + 1, names) if block.names else None, block.start + 1, [])
    grid = build_grid(source, layout, body, row_word="line", delimiter=export.delimiter, ragged=True)
    grid.notes.clear()
    if remarks:
        grid.note(f"left out as remarks: line {first_few((at + 1 for at in remarks), len(remarks))}.")
    return grid


def _from_one_column(grid: Grid, export: Export, block: Block, options: CurveOptions) -> Curve:
    """y alone. The numbers that head it may be a count and the ends of x."""
    values = Channels(grid, options).numbers(0)
    for at in range(min(_MOST_HEADING_NUMBERS, len(values) - 8)):
        count = values[at]
        if count % 1 == 0 and 3 <= len(values) - at - count <= _MOST_HEADING_NUMBERS and count > 20:
            return Curve(np.linspace(values[at + 1], values[at + 2], int(count)), values[-int(count) :])
    heading = export.cells(export.lines[block.start - 1]) if block.start else []
    if len(heading) == 2 and is_axis_name(heading[0]):
        raise IngestError(f"{grid.source} has values for only one of {quote_few(heading)}. Export it again.")
    grid.note("there is only one column, so x counts the points.")
    return Curve(np.arange(len(values), dtype=np.float64), values)


def _below_a_range(export: Export, block: Block) -> Curve | None:
    """y alone, any number to a line, below a start, a step and an end that fit their count."""
    for at in range(max(block.start - 8, 0), block.start + 1):
        stated = [float(word) for word in re.findall(r"-?\d*\.?\d+", export.lines[at][:200])[:3]]
        if len(stated) < 3 or not stated[1] or block.names:
            continue
        count, rows = (stated[2] - stated[0]) / stated[1] + 1, range(max(at + 1, block.start), block.stop)
        if abs(count - round(count)) < 0.01 and 0 <= len(rows) * block.width - round(count) < block.width:
            cells = [cell for row in rows for cell in export.cells(export.lines[row])]
            if len(cells) == round(count) and all(map(is_number, cells)):
                y = np.array(parse_cells(cells), np.float64)
                return Curve(np.linspace(stated[0], stated[2], len(y)), y)
    return None


def _described(curve: Curve, fields: dict[str, str], *, titled: bool) -> Curve:
    """With the file's settings, which may also state its axes and its name."""
    by_key = {re.sub(r"[\W_]", "", key).lower(): value for key, value in fields.items()}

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
