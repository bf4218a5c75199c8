"""Exports that list y alone, and state x by its start, its step and its end."""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np

from lamella_ingest.curves.curve import Curve, Floats
from lamella_ingest.curves.text.blocks import Block, Export, as_number
from lamella_ingest.curves.text.settings import by_plain_key
from lamella_ingest.tables.numbers import is_number, parse_cells

_OF_X = "(x|scan|angle|wavelength|wavenumber|2?theta)?"
_START_STEP_END = ("start|first|offset", "step|stepsize|stepwidth|perchan|delta|increment", "end|last|stop")


def over_a_range(export: Export, block: Block, fields: Mapping[str, str]) -> Curve | None:
    """Any number of y to a line, if a start, a step and an end above them give exactly their count."""
    ranges = [(block.start, _stated(fields))]
    for at in range(max(block.start - 8, 0), block.start + 1):
        numbers = [float(word) for word in re.findall(r"-?\d*\.?\d+", export.lines[at][:200])[:3]]
        ranges += [(max(at + 1, block.start), numbers)] * (len(numbers) == 3)
    for first, (start, step, end) in ranges:
        count, rows = abs((end - start) / (step or np.nan)) + 1, range(first, block.stop)
        if not -0.01 < len(rows) * block.width - count < block.width or abs(count - round(count)) > 0.01:
            continue
        cells = [cell for row in rows for cell in export.row(row)]
        if len(cells) == round(count) and all(map(is_number, cells)):
            return Curve(np.linspace(start, end, len(cells)), np.array(parse_cells(cells), np.float64))
    return None


def stated_x(fields: Mapping[str, str], count: int) -> Floats | None:
    """Of one column, from a start with either a step or an end. With all three, `over_a_range` decides."""
    start, step, end = _stated(fields)
    if np.isnan(step) == np.isnan(end):
        return None
    end = start + step * (count - 1) if np.isnan(end) else end
    return np.linspace(start, end, count) if 0 < abs(end - start) < np.inf else None


def _stated(fields: Mapping[str, str]) -> list[float]:
    given = by_plain_key(fields).items()
    return [
        next(
            (as_number(v.split()[0]) for k, v in given if re.fullmatch(f"{_OF_X}({words}){_OF_X}", k)), np.nan
        )
        for words in _START_STEP_END
    ]
