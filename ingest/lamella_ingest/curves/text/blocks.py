"""Finding the blocks of numbers in a text.

A block is a run of lines that start with a number or a time stamp. Page breaks and remarks do not end it,
as long as its first column goes on.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from lamella_ingest.curves.curve import Floats
from lamella_ingest.curves.labels import is_axis_name
from lamella_ingest.curves.text.respelling import respelled
from lamella_ingest.tables.delimited import likeliest_delimiter
from lamella_ingest.tables.header import is_unit
from lamella_ingest.tables.numbers import is_number
from lamella_ingest.tables.options import TableOptions

LEAST_ROWS = 5
_FAR = 10
"""Steps of x."""
_STAMP = re.compile(r"(\d{1,4}[-/.]\d\d?[-/.]\d{2,4}[ T])?\d{1,6}:\d\d:\d\d")
_OTHER_LINE = re.compile(
    r"""\n(?![ \t,;|"]*+"""
    r"""(?:[-+\N{MINUS SIGN}]?[.,]?\d[\d.:/+-]*+(?:[eET][\d.:+Z-]++)?%?|(?i:nan))(?![^\s,;|"]))"""
)


@dataclass
class Block:
    start: int
    stop: int
    """Positions in the file's lines."""
    width: int
    left_out: list[int] = field(default_factory=list)
    """The lines between them that are no points."""

    def __len__(self) -> int:
        return self.stop - self.start - len(self.left_out)


def as_number(cell: str) -> float:
    """Roughly, for judging order alone. NaN for anything else."""
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan


def _numbers(cells: list[str]) -> int:
    """A time stamp counts where it starts a row."""
    is_stamped = len(cells) > 1 and _STAMP.match(cells[0]) is not None
    return is_stamped + sum(is_number(cell.removesuffix("%")) for cell in cells[:20])


def _runs(text: str) -> list[range]:
    """Of the lines that start with a number. Only the others are visited, so a long run costs little."""
    text, runs, line, seen = f"\n{text}\n", [], -1, 0
    for other in _OTHER_LINE.finditer(text):
        passed, seen = text.count("\n", seen, other.end()), other.end()
        runs += [range(line + 1, line + passed)] if passed > 1 else []
        line += passed
    return runs


class Export:
    def __init__(self, text: str, options: TableOptions) -> None:
        text, self.header_row = respelled(text, options.decimal), options.header_row
        self.lines, first = text.split("\n"), self.header_row or 0
        self.runs = [range(max(run.start, first), run.stop) for run in _runs(text) if run.stop > first]
        long = [run for run in self.runs if len(run) >= LEAST_ROWS]
        chosen = (long[0] if first else max(long, key=len)) if long else [n for run in self.runs for n in run]
        middle = [self.lines[at] for at in chosen[len(chosen) // 2 :: 1 + len(chosen) // 8]]
        is_one_column = options.decimal == "," and all(
            is_number(line.strip()) and " " not in line.strip() for line in middle
        )
        self.delimiter = options.delimiter or (not is_one_column and likeliest_delimiter(middle)) or "\t"
        blocks = self._joined([block for run in self.runs if (block := self._trimmed(run))])
        self.blocks = [block for block in blocks if len(block) >= LEAST_ROWS]
        for block in self.blocks:
            self._take_margin(block)

    def cells(self, line: str) -> list[str]:
        """Without the empty ones at the end."""
        if self.delimiter == " ":
            line = " ".join(line.split())
        is_quoted = '"' in line and len(line) < csv.field_size_limit()
        quoted = csv.reader([line], delimiter=self.delimiter, skipinitialspace=True)
        cells = [cell.strip() for cell in (next(quoted) if is_quoted else line.split(self.delimiter))]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def row(self, at: int) -> list[str]:
        return self.cells(self.lines[at]) if 0 <= at < len(self.lines) else []

    def firsts(self, rows: Iterable[int]) -> Floats:
        """The first number of each of these lines."""
        return np.array([as_number(next(filter(None, self.row(at)), "")) for at in rows])

    def is_row(self, at: int, block: Block) -> bool:
        """Whether a line outside the block looks like one of it, but for its first cell."""
        return len(cells := self.row(at)) == block.width > 1 and all(map(is_number, cells[1:]))

    def _trimmed(self, run: range) -> Block | None:
        """Without the dates, counts and numbered remarks that may adjoin the points."""
        sample = [self.row(at) for at in run[:: 1 + len(run) // 8]]
        width, times = Counter(map(len, reversed(sample))).most_common(1)[0]
        usual = max(_numbers(cells) for cells in sample if len(cells) == width)
        even = times >= len(sample) - 1 and len(run) > LEAST_ROWS

        def is_odd(at: int, *, leading: bool) -> bool:
            cells = self.row(at)
            if cells[width : width + 1] == [""]:  # A remark in the margin, past an empty column.
                cells = cells[:width]
            numbers = _numbers(cells)
            if leading and (even or len(cells) == 1) and len(cells) != width:
                return len(cells) < width or (numbers == len(cells[:20]) and len(self.row(at + 1)) == width)
            wordy = numbers < sum(map(bool, cells[:20])) and (leading or len(cells) != width)
            # A header such as `2 Theta` or `1,MPa` is odd. A first row with a bad cell is not.
            is_damaged = len(cells) > 1 and not (
                is_axis_name(" ".join(cells[:2])) or is_number(cells[1]) or is_unit(cells[1][:40])
            )
            return numbers == 0 or (wordy and 2 * numbers <= usual and not (leading and is_damaged))

        start, stop = run.start, run.stop
        while start < stop and is_odd(start, leading=start + 1 < stop):
            start += 1
        while start < stop and is_odd(stop - 1, leading=False):
            stop -= 1
        first = self.row(start) if start < stop else []
        has_margin = first[width : width + 1] == [""] and not all(map(is_number, filter(None, first[width:])))
        return Block(start, stop, width if has_margin else max(width, len(first))) if first else None

    def _joined(self, blocks: list[Block]) -> list[Block]:
        """Mends the blocks that a remark, a page break or a damaged line has cut."""
        joined = blocks[:1]
        for block in blocks[1:]:
            before = joined[-1]
            gap = {at: self.row(at) for at in range(before.stop, block.start)}
            header = self.lines[max(before.start - 12, 0) : before.start]
            new = [at for at, cells in gap.items() if cells and self.lines[at] not in header]
            damaged = [
                at
                for at in new
                if len(gap[at]) == block.width and _numbers(gap[at]) and gap[at][0][:1] != "#"
            ]
            is_remark = len(new) == 1 and (len(before) >= LEAST_ROWS or self.lines[new[0]].startswith("#"))
            is_headed = 0 < len(new) < sum(map(bool, gap.values()))
            is_spaced = len(block) == 1 and len(before) <= len(before.left_out) + 1  # A line after each.
            if (
                block.width == before.width
                and (is_remark or new == damaged)
                and (
                    (is_spaced and not new)
                    or (block.width > 1 and self._goes_on(before, block, is_headed=is_headed))
                )
            ):
                before.stop = block.stop
                before.left_out += (at for at in gap if at not in damaged)
            else:
                joined.append(block)
        return joined

    def _goes_on(self, before: Block, block: Block, *, is_headed: bool) -> bool:
        """Whether the first column steps on. It goes back for the next curve, and leaps to other numbers."""
        shorter, longer = sorted([len(before), len(block)])
        rows = range(before.start, before.stop)
        last, following = self.firsts(rows[-6:]), self.firsts(range(block.start, block.stop)[:6])
        steps = np.diff(self.firsts(rows[:: 1 + len(rows) // 16])) if is_headed else np.zeros(0)
        if (steps > 0).any() and (steps < 0).any():  # A loop ends where the next one starts.
            return False
        step, leap = np.abs(np.diff(max(last, following, key=len))).max(initial=0), following[0] - last[-1]
        if leap * (last[-1] - last[0]) < 0 and abs(leap) > 2 * step:
            return False
        return not (abs(leap) > _FAR * step > 0 and (is_headed or (4 * shorter < longer and shorter < 16)))

    def _take_margin(self, block: Block) -> None:
        """Takes in the first rows if settings stand to the left of them, as oscilloscopes write."""
        margin = next(at for at, cell in enumerate(self.row(block.start)) if cell)
        while 0 < margin < block.width and block.start > (self.header_row or 0):
            cells = self.row(block.start - 1)
            if (
                len(cells) != block.width
                or not all(map(is_number, cells[margin:]))
                or not any(cells[:margin])
            ):
                return
            block.start -= 1
            self.lines[block.start] = self.delimiter.join([""] * margin + cells[margin:])
