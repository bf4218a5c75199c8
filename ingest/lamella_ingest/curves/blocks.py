"""Finding the blocks of numbers in an instrument's text export.

One rule serves all makers. A block is a run of lines that start with a number or a time stamp. The lines
just above it may name its columns and their units. All other lines are settings, markers or remarks.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from lamella_ingest.curves.labels import is_axis_name, usual_spelling
from lamella_ingest.tables.cells import tidy_cell
from lamella_ingest.tables.delimited import likeliest_delimiter
from lamella_ingest.tables.header import is_unit
from lamella_ingest.tables.numbers import is_number

LEAST_ROWS = 5
_MARKS = "#%!;*/' \t"
_STARTS_WITH_NUMBER = re.compile(
    r"""[\s,;|"]*(?:[-+\N{MINUS SIGN}]?[.,]?\d[\d.:/+-]*(?:[eET][\d.:+Z-]+)?|(?i:nan))(?:[\s,;|"]|$)"""
)
_SETTING = re.compile(r"[#%!;*$\s\"]*([^\W\d_][^=:\t;,\"]{0,59}?)\"?\s*(?:=|:(?![\d\\/])|[\t;,]| {2})(.*)")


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


class Export:
    def __init__(self, text: str, delimiter: str | None, header_row: int | None) -> None:
        if "D+" in text or "D-" in text:  # Fortran's exponents.
            text = re.sub(r"(?<=\.\d)(\d*)D(?=[-+]\d\d)", r"\1E", text)
        self.lines = text.replace("\N{NO-BREAK SPACE}", " ").split("\n")
        self._header_row = header_row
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
            self._name(block, before.stop)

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
        usual = max(sum(map(is_number, cells[:20])) for cells in sample if len(cells) == width)
        even = times >= len(sample) - 1 and len(run) > LEAST_ROWS

        def is_odd(at: int, *, leading: bool) -> bool:
            cells = self.cells(self.lines[at])
            numbers = sum(map(is_number, cells[:20]))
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

    @staticmethod
    def _is_damaged(cells: list[str]) -> bool:
        """A first row with a bad cell, as opposed to a header such as `2 Theta`."""
        return len(cells) > 1 and not is_axis_name(" ".join(cells)) and not is_number(cells[1])

    def _joined(self, blocks: list[Block]) -> list[Block]:
        """Mends the blocks that a remark, a page break or a damaged line has cut."""
        joined = blocks[:1]
        for block in blocks[1:]:
            before = joined[-1]
            gap = {at: self.cells(self.lines[at]) for at in range(before.stop, block.start)}
            damaged = [
                at for at, cells in gap.items() if len(cells) == block.width and self._has_number(cells)
            ]
            header = set(self.lines[max(before.start - 12, 0) : before.start])
            words = [
                at
                for at, cells in gap.items()
                if cells and not self.lines[at].startswith("#") and self.lines[at] not in header
            ]
            mendable = not words or (len(words) == 1 and len(before) >= LEAST_ROWS) or words == damaged
            if block.width == before.width > 1 and mendable and not self._restarts(before, block):
                before.stop = block.stop
                before.left_out += (at for at in gap if at not in damaged or at not in words)
            else:
                joined.append(block)
        return joined

    @staticmethod
    def _has_number(cells: list[str]) -> bool:
        return any(map(is_number, cells[:20]))

    def _restarts(self, before: Block, block: Block) -> bool:
        """Whether the first column jumps back, as it does for the next curve."""
        cells = (self.cells(self.lines[at])[0] for at in (before.start, before.stop - 1, block.start))
        try:
            first, last, following = (float(cell.replace(",", ".")) for cell in cells)
        except ValueError:
            return False
        return (
            min(len(before), len(block)) >= LEAST_ROWS and abs(following - last) > abs(following - first) * 2
        )

    def _extend(self, block: Block, limit: int) -> None:
        """Takes in first rows that start with a word: beside settings, or with a damaged first cell."""
        first = self.cells(self.lines[block.start])
        margin = next(at for at, cell in enumerate(first) if cell)
        while block.start > max(limit, self._header_row or 0) and block.width > max(margin, 1):
            cells = self.cells(self.lines[block.start - 1])
            if len(cells) != block.width or not all(map(is_number, cells[max(margin, 1) :])):
                return
            if margin:
                self.lines[block.start - 1] = self.delimiter.join([""] * margin + cells[margin:])
            else:
                above = self.cells(self.lines[block.start - 2]) if block.start > 1 else []
                if len(above) != block.width or not self._could_head(above, adjacent=False):
                    return
            block.start -= 1

    def _name(self, block: Block, limit: int) -> None:
        above = [at for at in range(max(limit, block.start - 8), block.start) if self.cells(self.lines[at])]
        block.top = block.start
        if self._header_row is not None and limit == 0:
            above = [at for at in above if 0 <= at - self._header_row + 1 <= 1 and self._header_row]
        first, last = (self.cells(self.lines[at])[0] for at in (block.start, block.stop - 1))
        counted = (
            first.isdecimal()
            and last.isdecimal()
            and int(last) - int(first) == len(block) - 1
            and block.width > 3
        )
        rows: list[list[str]] = []
        for passed, at in enumerate(reversed(above)):
            cells = self._header_cells(self.lines[at], block.width, counted=counted)
            stated = at + 1 == self._header_row
            # Past a marker such as [Data], a line of two words is more likely a setting.
            if stated or self._could_head(cells, adjacent=passed == len(rows)):
                rows.append(cells)
                block.top = at
            elif rows or passed == 2:
                block.titles = self.cells(self.lines[at]) if rows and self.delimiter != " " else []
                break
            if len(rows) == 3:
                break
        units = next((row for row in rows[:2] if self._are_units(row)), None) if len(rows) > 1 else None
        names = [row for row in rows if row is not units]
        # Under the names may stand each column's sample, as well as over them.
        names.sort(key=lambda row: not (units and rows.index(row) > rows.index(units)))
        block.names, block.units = (names[0] if names else []), units or []
        if len(names) > 1:
            block.titles = names[1]

    def _header_cells(self, line: str, width: int, *, counted: bool) -> list[str]:
        """Of the ways to split the line, the first that gives a name for each column.

        If `counted`, the first column numbers the rows, and may have none.
        """
        line = line if line.startswith((self.delimiter, "%T", "% T")) else line.lstrip(_MARKS[:-1])
        plain = self.cells(line)
        if re.match(r"[^,;\t]*(=|\s:|:(\s|$))", line):
            return []
        ways = [
            plain,
            [cell for cell in plain if cell],
            *([plain[:width]] if self.delimiter != " " and len(plain) <= 2 * width else []),
            re.split(r"\s{2,}|\t", line.strip()),
            re.findall(r"[^\s(\[][^(\[]*[(\[][^)\]]*[)\]]|\S+", line),
            re.findall(r"\S+(?: [(\[][^)\]]*[)\]])?", line),
            re.split(r"\s*[,;]\s*|\s+[/|-]\s+", line.strip()),
        ]
        ways = [cells for cells in ways if "/" not in cells]
        ways += [["", *cells] for cells in ways if counted]
        fitting = next((cells for cells in ways if len(cells) == width), [])
        return [tidy_cell(cell).lstrip("#").strip(' "') for cell in fitting]

    @staticmethod
    def _could_head(cells: list[str], *, adjacent: bool) -> bool:
        filled = [cell for cell in cells if cell]
        if len(cells) < 2 or not filled or filled[0].endswith(":"):
            return False
        if any(map(is_axis_name, filled[:2])) and (len(cells) > 2 or not is_number(filled[-1])):
            return True
        return adjacent and 2 * sum(map(is_number, filled)) < len(filled)

    @staticmethod
    def _are_units(cells: list[str]) -> bool:
        filled = [cell for cell in cells if cell]
        units = sum(cell[0] in "[(" or is_unit(cell) or usual_spelling(cell) != cell for cell in filled)
        return 2 * units >= len(filled)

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
