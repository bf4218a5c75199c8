"""Finding the blocks of numbers in an instrument's text export.

One rule serves all makers. A block is a run of lines that start with a number or a time stamp. The lines
just above it may name its columns and their units. All other lines are settings, markers or remarks.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby, pairwise

import numpy as np

from lamella_ingest.curves.continuity import as_number, jump
from lamella_ingest.curves.curve import Floats
from lamella_ingest.curves.headings import could_head, name_columns
from lamella_ingest.curves.labels import is_axis_name
from lamella_ingest.curves.respelling import respelled
from lamella_ingest.tables.delimited import likeliest_delimiter
from lamella_ingest.tables.header import is_unit
from lamella_ingest.tables.numbers import is_number
from lamella_ingest.tables.options import TableOptions

LEAST_ROWS = 5
_STARTS_WITH_NUMBER = re.compile(
    r"""[\s,;|"]*(?:[-+\N{MINUS SIGN}]?[.,]?\d[\d.:/+-]*(?:[eET][\d.:+Z-]+)?%?|(?i:nan))(?:[\s,;|"]|$)"""
)
_SETTING = re.compile(r"[#%!;*$_\s\"]*([^\W\d_][^=:\t;,\"]{0,59}?)\"?\s*(?:=|:(?![\d\\/])|[\t;,]| {2})(.*)")


@dataclass
class Block:
    start: int
    stop: int
    """Positions in the file's lines."""
    width: int
    left_out: list[int] = field(default_factory=list)
    """The lines between them that are no points."""
    names: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)
    """A row above the names, which may name a sample over each pair of columns."""
    top: int = 0
    """The first line of the header."""

    def __len__(self) -> int:
        return self.stop - self.start - len(self.left_out)


def _numbers(cells: list[str]) -> int:
    return sum(is_number(cell.removesuffix("%")) for cell in cells[:20])


class Export:
    def __init__(self, text: str, options: TableOptions) -> None:
        delimiter, header_row = options.delimiter, options.header_row
        self.lines = respelled(text, options.decimal).split("\n")
        self.header_row = header_row
        starts = [False] * (header_row or 0)
        starts += (_STARTS_WITH_NUMBER.match(line) is not None for line in self.lines[len(starts) :])
        runs, at = [], 0
        for numeric, group in groupby(starts):
            size = sum(1 for _ in group)
            runs += [range(at, at + size)] if numeric else []
            at += size
        numeric_lines = [line for run in runs for line in run]
        self.has_numbers = (
            len(numeric_lines) > 1 or re.search(r"\d[,;|\t ]+[-+]?\d[\d.]*\s*[,;|\t\n]", text) is not None
        )
        sample = max(runs, key=len, default=range(0))
        chosen = list(sample) if len(sample) >= LEAST_ROWS else numeric_lines
        middle = [self.lines[line] for line in chosen[len(chosen) // 2 :: 1 + len(chosen) // 16]]
        self.delimiter = delimiter or likeliest_delimiter(middle) or "\t"
        blocks = self._joined([block for run in runs if (block := self._trimmed(run))])
        self.blocks = [block for block in blocks if len(block) >= LEAST_ROWS]
        self.scraps = [block for block in blocks if 1 < len(block) < LEAST_ROWS and block.width > 1]
        for before, block in pairwise([Block(0, 0, 0), *self.blocks]):
            self._extend(block, before.stop)
            name_columns(self, block, before.stop)

    def cells(self, line: str) -> list[str]:
        """Without the empty ones at the end."""
        if self.delimiter == " ":
            line = " ".join(line.split())
        quoted = csv.reader([line], delimiter=self.delimiter, skipinitialspace=True)
        cells = [cell.strip() for cell in (next(quoted) if '"' in line else line.split(self.delimiter))]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def _trimmed(self, run: range) -> Block | None:
        """Without the dates, counts and numbered remarks that may adjoin the points."""
        sample = [self.cells(self.lines[at]) for at in run[:: 1 + len(run) // 8]]
        width, times = Counter(map(len, reversed(sample))).most_common(1)[0]
        self._clear_margin(run, width)
        usual = max(_numbers(cells) for cells in sample if len(cells) == width)
        even = times >= len(sample) - 1 and len(run) > LEAST_ROWS

        def is_odd(at: int, *, leading: bool) -> bool:
            cells = self.cells(self.lines[at])
            numbers = _numbers(cells)
            if leading and (even or len(cells) == 1) and len(cells) != width:
                return len(cells) < width or len(self.cells(self.lines[at + 1])) == width
            wordy = numbers < sum(map(bool, cells[:20])) and (leading or len(cells) != width)
            return numbers == 0 or (
                wordy and 2 * numbers <= usual and not (leading and self._is_damaged(cells))
            )

        start, stop = run.start, run.stop
        while start < stop and is_odd(start, leading=start + 1 < stop):
            start += 1
        while start < stop and is_odd(stop - 1, leading=False):
            stop -= 1
        widest = max(width, len(self.cells(self.lines[start]))) if start < stop else 0
        return Block(start, stop, widest) if widest else None

    def _clear_margin(self, run: range, width: int) -> None:
        """Of the remarks that people type beside the first rows of a spreadsheet, past an empty column."""
        beside = {
            at: cells for at in run[:20] if (cells := self.cells(self.lines[at]))[width : width + 1] == [""]
        }
        if len(run) > 2 * len(beside) and any(
            cell and not is_number(cell) for c in beside.values() for cell in c[width:]
        ):
            for at, cells in beside.items():
                self.lines[at] = self.delimiter.join(f'"{cell}"' for cell in cells[:width])

    @staticmethod
    def _is_damaged(cells: list[str]) -> bool:
        """A first row with a bad cell, as opposed to a header such as `2 Theta`, or the units `1,MPa`."""
        return len(cells) > 1 and not (
            is_axis_name(" ".join(cells)) or is_number(cells[1]) or is_unit(cells[1])
        )

    def _joined(self, blocks: list[Block]) -> list[Block]:
        """Mends the blocks that a remark, a page break or a damaged line has cut."""
        joined = blocks[:1]
        for block in blocks[1:]:
            before = joined[-1]
            gap = {at: self.cells(self.lines[at]) for at in range(before.stop, block.start)}
            damaged = [at for at, cells in gap.items() if len(cells) == block.width and _numbers(cells)]
            header = set(self.lines[max(before.start - 12, 0) : before.start])
            words = [
                at
                for at, cells in gap.items()
                if cells and not self.lines[at].startswith("#") and self.lines[at] not in header
            ]
            mendable = not words or (len(words) == 1 and len(before) >= LEAST_ROWS) or words == damaged
            is_headed = bool(words) and any(cells and self.lines[at] in header for at, cells in gap.items())
            if (
                block.width == before.width > 1
                and mendable
                and not self._starts_anew(before, block, any(gap.values()), is_headed)
            ):
                before.stop = block.stop
                before.left_out += (at for at in gap if at not in damaged or at not in words)
            else:
                joined.append(block)
        return joined

    def _starts_anew(self, before: Block, block: Block, is_remarked: bool, is_headed: bool) -> bool:
        """Whether the first column jumps back, as for the next curve, or on to numbers of another sort."""
        shorter, longer = sorted([len(before), len(block)])
        if shorter < 2 and not is_remarked:  # Double spacing.
            return False
        first, last, following = (
            self.firsts(rows)
            for rows in (
                [before.start],
                range(before.start, before.stop)[-6:],
                range(block.start, block.stop)[:6],
            )
        )
        if shorter >= LEAST_ROWS and abs(following[0] - last[-1]) > abs(following[0] - first[0]) * 2:
            return True
        leap, is_scrap = jump(last, following), 4 * shorter < longer and shorter < 16
        return leap != 0 and (is_headed or is_scrap or (leap < 0 and is_remarked))

    def firsts(self, rows: Iterable[int]) -> Floats:
        """The first number of each of these lines."""
        return np.array([as_number(next(filter(None, self.cells(self.lines[at])), "")) for at in rows])

    def _extend(self, block: Block, limit: int) -> None:
        """Takes in first rows that start with a word: beside settings, or with a damaged first cell."""
        first = self.cells(self.lines[block.start])
        margin = next(at for at, cell in enumerate(first) if cell)
        while block.start > max(limit, self.header_row or 0) and block.width > max(margin, 1):
            cells = self.cells(self.lines[block.start - 1])
            if len(cells) != block.width or not all(map(is_number, cells[max(margin, 1) :])):
                return
            if margin:
                self.lines[block.start - 1] = self.delimiter.join([""] * margin + cells[margin:])
            else:
                above = self.cells(self.lines[block.start - 2]) if block.start > 1 else []
                if len(above) != block.width or not could_head(above, adjacent=False):
                    return
            block.start -= 1

    def is_row(self, at: int, block: Block) -> bool:
        """Whether a line outside the block looks like one of it, but for its first cell."""
        cells = self.cells(self.lines[at]) if at < len(self.lines) else []
        return len(cells) == block.width > 1 and all(map(is_number, cells[1:]))

    def settings(self, start: int, stop: int) -> dict[str, str]:
        """From lines such as `name = value`, `name: value` and `name<tab>value`."""
        found: dict[str, str] = {}
        for line in self.lines[start:stop]:
            if (match := _SETTING.match(line)) and (value := " ".join(match[2].strip(' \t=:;,"').split())):
                found.setdefault(match[1], value)
        return found
