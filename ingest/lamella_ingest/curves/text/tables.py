"""A block of numbers with its heading and its settings, as a grid."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from lamella_ingest.curves.points import grid_of
from lamella_ingest.curves.text.blocks import Block, Export
from lamella_ingest.curves.text.headings import Heading, heading_of, with_unit
from lamella_ingest.curves.text.settings import settings_in
from lamella_ingest.errors import IngestError
from lamella_ingest.tables.body import build_grid
from lamella_ingest.tables.delimited import read_body
from lamella_ingest.tables.grid import Grid, check_width
from lamella_ingest.tables.header import Layout, Row, is_unit

_MOST_WITH_UNITS = 20
_UNIT_IN_CELL = re.compile(r"\s*[-+]?[\d.,]+(?: |(?=%))([^\d\s]+)\s*")


@dataclass
class Table:
    source: str
    export: Export
    block: Block
    heading: Heading
    above: list[str]
    """The lines between the block before it and its heading."""

    @cached_property
    def fields(self) -> dict[str, str]:
        return settings_in(self.above)

    @cached_property
    def grid(self) -> Grid:
        block, left_out = self.block, set(self.block.left_out)
        check_width(self.source, block.width)
        lines, rows = self.export.lines[block.start : block.stop], np.arange(block.start, block.stop) + 1
        if left_out:
            rows = np.setdiff1d(rows, np.array(block.left_out) + 1)
            lines = [line for at, line in enumerate(lines, block.start) if at not in left_out]
        delimiter = self.export.delimiter
        try:
            # Between semicolons, 1.234 may be a thousand, which only the reader of tables can tell.
            if delimiter != ";":
                numbers = np.loadtxt(lines, delimiter=delimiter.strip(" ") or None, comments=None, ndmin=2)
                if numbers.shape[1] == block.width:
                    return grid_of(self.source, self.heading.names, numbers, rows, delimiter)
        except ValueError:
            pass
        return self._as_text(lines, rows)

    def _as_text(self, lines: list[str], rows: np.ndarray) -> Grid:
        """With words, gaps, time stamps or decimal commas."""
        delimiter = self.export.delimiter
        body = read_body(self.source, "\n".join(lines), delimiter, lines[0].count(delimiter) + 1, 0)
        body = type(body)(body.columns, rows[body.rows], body.widths)
        if delimiter == " " and len(uneven := np.flatnonzero(body.widths[:-1] != self.block.width)):
            raise IngestError(
                f"{self.source}, line {body.rows[uneven[0]]} has {body.widths[uneven[0]]} cells where others "
                f"have {self.block.width}, and spaces do not show which is missing. Correct or delete the "
                "line."
            )
        names = (self.heading.names + [""] * len(body.columns))[: len(body.columns)]
        for at, column in enumerate(body.columns[:_MOST_WITH_UNITS]):
            # A spreadsheet's format may put the unit in every cell.
            suffix = _UNIT_IN_CELL.fullmatch((column[len(column) // 2].as_py() or "")[:80])
            if suffix and is_unit(suffix[1]):
                body.columns[at] = pc.replace_substring_regex(column, rf"\s*{re.escape(suffix[1])}\s*$", "")
                names[at] = with_unit(names[at], suffix[1])
        layout = Layout(Row(self.heading.top + 1, names) if self.heading.names else None, int(rows[0]), [])
        grid = build_grid(self.source, layout, body, row_word="line", delimiter=delimiter, ragged=True)
        grid.notes.clear()
        return grid


def tables_in(source: str, export: Export) -> list[Table]:
    tables = []
    for before, block in pairwise([Block(0, 0, 0), *export.blocks]):
        heading = heading_of(export, block, before.stop)
        if heading.top == block.start - 2 and export.is_row(block.start - 1, block):
            block.start -= 1  # Between the names and the points, it is a point with a damaged x.
        tables.append(Table(source, export, block, heading, export.lines[before.stop : heading.top]))
    return tables
