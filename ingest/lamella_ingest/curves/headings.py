"""The lines over a block of numbers that give its columns' names, units and samples."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from lamella_ingest.curves.labels import is_axis_name, parse_label
from lamella_ingest.curves.symbols import usual_spelling
from lamella_ingest.tables.cells import tidy_cell
from lamella_ingest.tables.header import is_unit
from lamella_ingest.tables.numbers import is_number

if TYPE_CHECKING:
    from lamella_ingest.curves.blocks import Block, Export

_MARKS = "#%!;*/' "


def name_columns(export: Export, block: Block, limit: int) -> None:
    """From the lines between `limit` and the block."""
    start = block.start
    while (
        start > limit
        and export.delimiter in export.lines[start - 1].strip(" ")
        and [*map(is_number, export.cells(export.lines[start - 1]))] == [True]
    ):
        start -= 1  # An x that has no y yet.
    above = [at for at in range(max(limit, start - 8), start) if export.cells(export.lines[at])]
    block.top = block.start
    if export.header_row is not None and limit == 0:
        above = [at for at in above if 0 <= at - export.header_row + 1 <= 1 and export.header_row]
    first, last = (export.cells(export.lines[at])[0] for at in (block.start, block.stop - 1))
    counted = (
        first.isdecimal()
        and last.isdecimal()
        and int(last) - int(first) == len(block) - 1
        and block.width > 3
    )
    rows: list[list[str]] = []
    for passed, at in enumerate(reversed(above)):
        cells = _header_cells(export, export.lines[at], block.width, counted=counted)
        stated = at + 1 == export.header_row
        # Past a marker such as [Data], a line of two words is more likely a setting.
        if stated or (
            could_head(cells, adjacent=passed == len(rows))
            and not (rows and _is_title(export, at, cells, rows[-1], block.top))
        ):
            rows.append(cells)
            block.top = at
        elif rows or passed == 2:
            block.titles = export.cells(export.lines[at]) if rows and export.delimiter != " " else []
            break
        if len(rows) == 3:
            break
    units = next((row for row in rows[:2] if _are_units(row)), None) if len(rows) > 1 else None
    names = [row for row in rows if row is not units]
    # Under the names may stand each column's sample, as well as over them.
    names.sort(key=lambda row: not (units and rows.index(row) > rows.index(units)))
    block.names, block.units = (names[0] if names else []), units or []
    if len(names) > 1:
        block.titles = names[1]


def _is_title(export: Export, at: int, cells: list[str], below: list[str], top: int) -> bool:
    """Whether a line over a row of names is laid out otherwise, or leaves some of them bare."""
    is_prose = (
        export.delimiter != " "
        and export.delimiter in export.lines[top]
        and export.delimiter not in export.lines[at]
    )
    has_gaps = any(name and not cell for cell, name in zip(cells[1:], below[1:], strict=False))
    return (is_prose and not any(map(is_axis_name, cells))) or (
        has_gaps and (_are_units(below) or not _are_units(cells))
    )


def _header_cells(export: Export, line: str, width: int, *, counted: bool) -> list[str]:
    """Of the ways to split the line, the first that gives a name for each column.

    If `counted`, the first column numbers the rows, and may have none.
    """
    is_percent = line.startswith(("%T", "% T")) or (
        export.cells(line)[0] == "%" and len(export.cells(line)) == width
    )
    line = line if is_percent or line.startswith(export.delimiter) else line.lstrip(_MARKS)
    plain = export.cells(line)
    if re.match(r"[^,;\t]*(=|\s:|:(\s|$))", line):
        return []
    ways = [
        plain,
        [cell for cell in plain if cell],
        *(
            [plain[:width]]
            if export.delimiter != " " and (len(plain) <= 2 * width or not plain[width])
            else []
        ),
        re.split(r"\s{2,}|\t", line.strip()),
        re.findall(r"[^\s(\[][^(\[]*[(\[][^)\]]*[)\]]|\S+", line),
        re.findall(r"\S+(?: [(\[][^)\]]*[)\]])?", line),
        re.split(r"\s*[,;]\s*|\s+[/|-]\s+", line.strip()),
    ]
    ways = [cells for cells in ways if "/" not in cells]
    ways += [["", *cells] for cells in ways if counted]
    fitting = next((cells for cells in ways if len(cells) == width), [])
    return [tidy_cell(cell).lstrip("#").strip(' "') for cell in fitting]


def could_head(cells: list[str], *, adjacent: bool) -> bool:
    filled = [cell for cell in cells if cell]
    if len(cells) < 2 or not filled or filled[0].endswith(":"):
        return False
    if any(map(is_axis_name, filled[:2])) and (len(cells) > 2 or not is_number(filled[-1])):
        return True
    names_samples = len(cells) > 2 and parse_label(cells[0]).unit != ""
    return adjacent and (
        names_samples
        or 2 * sum(map(is_number, filled)) < len(filled)
        or (cells[0] == "1" and is_unit(cells[1]))
    )


def _are_units(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    units = sum(cell[0] in "[(" or is_unit(cell) or usual_spelling(cell) != cell for cell in filled)
    return 2 * units >= len(filled)
