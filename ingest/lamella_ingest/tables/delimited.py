"""CSV and its relatives, read as text: no cell is converted here."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from lamella_ingest.errors import IngestError
from lamella_ingest.tables.body import Body, build_grid, gather
from lamella_ingest.tables.cells import tidy_cell
from lamella_ingest.tables.grid import Grid, check_width
from lamella_ingest.tables.header import HEAD_ROWS, Layout, Row, find_layout
from lamella_ingest.tables.numbers import is_number
from lamella_ingest.tables.options import TableOptions
from lamella_ingest.tables.text import read_text

_DELIMITERS = "\t;|, "
"""In order of preference. A space stands for any run of spaces and tabs."""
_QUOTED_CELL = re.compile(r'"(?<![^,;|\t\n]")(?:[^"]++|"")*+"(?![^,;|\t\n])')
_HEAD_CHARACTERS = 200_000
_LEAST_HEAD_ROWS = 12
_ROWS_THAT_SETTLE = 100
"""So many lines in a row that start with a digit are past any title."""


def read_delimited(
    path: Path, options: TableOptions, parts: Iterable[bytes | None] = (None,), *, ragged: bool = False
) -> Iterator[Grid]:
    """A grid for each of the file's `parts`, which end between rows, or one for the whole file."""
    source, layout = str(path), None
    for part in parts:
        data, notes = read_text(path, options.encoding, part)
        if layout is None:
            layout, delimiter, width, data = _below_header(source, data, options)
            start = layout.start
        lines = data.count("\n")
        if start == layout.start or data.strip(delimiter + " \n"):
            body = read_body(source, data, delimiter, width, start)
            grid = build_grid(source, layout, body, row_word="line", delimiter=delimiter, ragged=ragged)
            del part, data, body  # They may be gigabytes.
            grid.notes.extend(notes)
            yield grid
        start += lines


def _below_header(source: str, text: str, options: TableOptions) -> tuple[Layout, str, int, str]:
    """The header, the delimiter, the width of the first row of data, and the text from that row on."""
    first = options.header_row or 1
    text = text[sum(map(len, islice(_lines(text), first - 1))) :]
    lines = _head_lines(text)
    rows = _QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", " "), "".join(lines))
    delimiter = options.delimiter or likeliest_delimiter(list(_lines(rows))) or "\t"
    head = [Row(at, [tidy_cell(c) for c in cells]) for at, cells in _split(source, lines, delimiter, first)]
    check_width(source, max((len(row.cells) for row in head), default=0))
    if delimiter == " ":
        head = [_join_comment_mark(row) for row in head]
    if delimiter != "," and text.startswith('"') and len(head) > 1 and _is_one_longer(head[1], head[0]):
        head[0] = Row(first, ["", *head[0].cells])  # R's write.table gives the row names no header field.
    layout = find_layout(source, head, options.expected_names, options.header_row, spaced=delimiter == " ")
    # The row above the data has several lines if one of its cells has.
    start = next((row.number for row in head if row.number >= layout.start), first + len(lines))
    width = next((len(row.cells) for row in head if row.number >= start and row.values), 0)
    if layout.header:
        names = list(layout.header.cells)
        # numpy.savetxt and its kin mark the header as a comment. "# of pores" and "% C" are names.
        names[0] = re.sub(r"^[#%] " if delimiter == " " else r"^# (?!of )", "", names[0])
        layout = replace(layout, header=Row(layout.header.number, names))
    return replace(layout, start=start), delimiter, width, text[sum(map(len, lines[: start - first])) :]


def read_body(source: str, data: str, delimiter: str, width: int, start: int) -> Body:
    """The cells of `data`, whose first line has the number `start` and probably `width` cells."""
    return _read_regular(data, delimiter, width, start) or gather(
        source, _split(source, _lines(data), delimiter, start, strict=True)
    )


def likeliest_delimiter(lines: list[str]) -> str | None:
    """None if no delimiter splits most lines."""
    fitness = {
        candidate: _fitness(lines, candidate) for candidate in _DELIMITERS if candidate in "".join(lines)
    }
    best = max(fitness, key=fitness.__getitem__, default=None)
    return best if best and fitness[best] > -1 else None


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r"[^\n]*\n|[^\n]+", text))


def _head_lines(text: str) -> list[str]:
    lines: list[str] = []
    size = numeric = 0
    for line in islice(_lines(text), HEAD_ROWS):
        if numeric > _ROWS_THAT_SETTLE or (size > _HEAD_CHARACTERS and len(lines) >= _LEAST_HEAD_ROWS):
            break
        lines.append(line)
        size += len(line)
        numeric = numeric + 1 if line.lstrip(" -+")[:1].isdigit() else 0
    return lines


def _split(
    source: str, lines: Iterable[str], delimiter: str, start: int = 1, *, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each record with the number of its first line."""
    if delimiter == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    elif strict:
        # The strict reader, which finds unclosed quotes, would also refuse spaces after a closing one.
        padding = re.compile(f'" +(?=$|{re.escape(delimiter)}(?: *"|[^"]*$))')
        lines = (padding.sub('"', line) if '" ' in line else line for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    number = start
    try:
        for cells in reader:
            yield number, cells
            number = start + reader.line_num
    except csv.Error as error:
        raise IngestError(
            f"{source}, line {number}: a quoted value does not end properly ({error}). "
            'Close the quote, and write a quote inside a quoted value as "".'
        ) from None


def _fitness(lines: list[str], delimiter: str) -> float:
    """High when the rows have one width, and the cells are numbers and free of other delimiters."""
    sample = [line for line in lines if line.strip() and not line.startswith("#")][-40:]
    # Line by line, so that a quote that another delimiter would close cannot swallow the sample.
    rows = [cells for line in sample for _, cells in _split("", [line[:5000]], delimiter)]
    split = [cells for cells in rows if len(cells) > 1]
    if 2 * len(split) <= len(rows):
        return -1.0
    cells = [cell.strip() for row in split for cell in row[:20]]
    words = [cell for cell in cells if not is_number(cell)]
    numbers = 1 - len(words) / len(cells)
    if delimiter == " " and numbers == 0:
        return -1.0
    uncut = sum(re.search(r"[\t;|]|,(?! )", word) is not None for word in words) / len(cells)
    even = max(Counter(map(len, split)).values()) / len(rows)
    return len(split) / len(rows) + even / 2 + numbers - uncut - (0.25 if delimiter == " " else 0)


def _is_one_longer(row: Row, header: Row) -> bool:
    return len(row.cells) == len(header.cells) + 1 and bool(row.cells[-1]) and bool(row.numbers)


def _join_comment_mark(row: Row) -> Row:
    """Joins a leading # to the next cell: the header `# x y` has two names, not three."""
    if len(row.cells) > 1 and row.cells[0] in ("#", "%"):
        return Row(row.number, [" ".join(row.cells[:2]), *row.cells[2:]])
    return row


def _read_regular(data: str, delimiter: str, width: int, start: int) -> Body | None:
    """The fast reader, for files in which each line is one full row. None for other files."""
    quoted = '"' in data
    if width == 0 or (quoted and (f'{delimiter} "' in data or data.count('"') % 2)):
        return None
    if delimiter == " " and any(gap in data for gap in ("  ", "\t", "\n ", " \n")):
        return None
    names = [str(index) for index in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            io.BytesIO(data.encode()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, ignore_empty_lines=False, newlines_in_values=quoted
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != data.count("\n") + (not data.endswith("\n")):
        return None
    columns = [column.combine_chunks() for column in table.columns]
    return Body(columns, start + np.arange(len(table)), np.full(len(table), width))
