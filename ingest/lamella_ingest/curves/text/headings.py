"""The lines over a block of numbers that give its columns' names, units and samples."""

from __future__ import annotations

import re
from typing import NamedTuple

from lamella_ingest.curves.labels import is_axis_name, parse_label
from lamella_ingest.curves.symbols import usual_spelling
from lamella_ingest.curves.text.blocks import Block, Export
from lamella_ingest.tables.cells import tidy_cell
from lamella_ingest.tables.header import is_unit
from lamella_ingest.tables.numbers import is_number

_MARKS = "#%!;*/' "
_LONGEST_PROSE = 1000


class Heading(NamedTuple):
    top: int
    """Its first line."""
    names: list[str]
    """One for each column, with its unit. Empty if no line fits."""
    titles: list[str]
    """A further row, which may name a sample over each pair of columns."""


def heading_of(export: Export, block: Block, limit: int) -> Heading:
    """From the lines between `limit` and the block."""
    start = block.start
    while start > limit and export.delimiter in export.lines[start - 1].strip(" "):
        if [*map(is_number, export.row(start - 1))] != [True]:
            break
        start -= 1  # An x that has no y yet.
    above = [at for at in range(max(limit, start - 8), start) if export.row(at)]
    if export.header_row is not None and limit == 0:
        above = [at for at in above if 0 <= at - export.header_row + 1 <= 2 and export.header_row]
    top, rows, titles = block.start, list[list[str]](), []
    for passed, at in enumerate(reversed(above)):
        cells = _names_in(export, export.lines[at], block)
        # Past a marker such as [Data], a line of two words is more likely a setting.
        fits = _could_head(cells, adjacent=passed == 0 or bool(rows)) or (
            cells and at + 1 == export.header_row
        )
        if fits and len(rows) < 3 and not (rows and _is_title(export, at, cells, rows[-1], top)):
            rows.append(cells)
            top = at
        elif rows or passed == 2:
            titles = export.row(at) if rows and export.delimiter != " " else []
            break
    units = next((row for row in rows[:2] if _are_units(row)), []) if len(rows) > 1 else []
    names = [row for row in rows if row is not units]
    # Under the names may stand each column's sample, as well as over them.
    names.sort(key=lambda row: not (units and rows.index(row) > rows.index(units)))
    joined = list(map(with_unit, names[0], units or [""] * block.width)) if names else []
    return Heading(top, joined, names[1] if len(names) > 1 else titles)


def with_unit(name: str, given: str) -> str:
    unit = usual_spelling(given.strip("()"))
    return name if unit in ("", "1", parse_label(name).unit) else f"{name} ({unit})"


def _is_title(export: Export, at: int, cells: list[str], below: list[str], top: int) -> bool:
    """Whether a line over a row of names is laid out otherwise, or leaves some of them bare."""
    mark = export.delimiter
    is_prose = mark != " " and mark in export.lines[top] and mark not in export.lines[at]
    has_gaps = any(name and not cell for cell, name in zip(cells[1:], below[1:], strict=False))
    return (is_prose and not any(map(is_axis_name, cells))) or (
        has_gaps and (_are_units(below) or not _are_units(cells))
    )


def _names_in(export: Export, line: str, block: Block) -> list[str]:
    """Of the ways to split the line, the first that gives a name for each column."""
    width, row = block.width, export.row(block.start)
    is_percent = line.startswith(("%T", "% T")) or (
        export.cells(line)[0] == "%" and len(export.cells(line)) == width
    )
    line = line if is_percent or line.startswith(export.delimiter) else line.lstrip(_MARKS)
    line = re.sub(r"(?i)^column ?(labels|names|s): *", "", line)
    if re.match(r"[^,;\t]*(=|\s:|:(\s|$))", line[:_LONGEST_PROSE]):
        return []
    if re.fullmatch(r"\[[^\[\],;\t]*\]", line.strip()):  # A section, such as [Data 1].
        return [line.strip()] * (width == 1)
    plain = export.cells(line)
    ways = [plain, [cell for cell in plain if cell]]
    if export.delimiter != " " and line.count(export.delimiter) + 1 >= width:
        is_close = len(plain) <= 2 * width or not plain[width]
        ways += [(plain + [""] * width)[:width]] * (is_close and 2 * len(plain) > width)
    if len(line) < _LONGEST_PROSE:
        ways += [
            re.split(r"\s{2,}|\t", line.strip()),
            re.findall(r"[^\s(\[][^(\[]*+[(\[][^)\]]*+[)\]]|\S+", line),
            re.findall(r"\S+(?: [(\[][^)\]]*[)\]])?", line),
            re.split(r"\s*[,;]\s*|\s+[/|-]\s+", line.strip()),
        ]
    ways = [cells for cells in ways if "/" not in cells]
    # One name short: either a last column of words has none, or a first that counts the rows. R quotes names.
    last = export.row(block.stop - 1)[0]
    is_counted = (
        row[0].isdecimal()
        and last.isdecimal()
        and len(last) < 10 > len(row[0])
        and int(last) - int(row[0]) == len(block) - 1
    )
    if width > 2 and not is_number(row[-1]) and not (is_counted and line.startswith('"')):
        ways.append([*plain, ""])
    elif width > 3 and is_counted:
        ways += [["", *cells] for cells in ways]
    fitting = next((cells for cells in ways if len(cells) == width), [])
    return [tidy_cell(cell).lstrip("#").strip(' "')[:_LONGEST_PROSE] for cell in fitting]


def _could_head(cells: list[str], *, adjacent: bool) -> bool:
    filled = [cell for cell in cells if cell]
    if not filled or filled[0].endswith(":"):
        return False
    if any(map(is_axis_name, filled[:2])) and (len(cells) > 2 or not is_number(filled[-1])):
        return True
    is_wordy = 2 * sum(map(is_number, filled)) < len(filled)
    names_samples = len(cells) > 2 and parse_label(cells[0]).unit != ""
    return (is_wordy and len(cells) > 2 and _are_units(cells)) or (
        adjacent and (names_samples or is_wordy or (cells[0] == "1" and is_unit(cells[-1])))
    )


def _are_units(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    units = sum(cell[0] in "[(" or is_unit(cell) or usual_spelling(cell) != cell for cell in filled)
    return 2 * units >= len(filled)
