"""Choosing x and y among columns that run along a curve."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lamella_ingest.curves.curve import Curve, Floats, NoCurveError, turns
from lamella_ingest.curves.labels import Label, is_axis_name, parse_label
from lamella_ingest.curves.options import CurveOptions
from lamella_ingest.curves.points import named_axes, order_axes, read_numbers
from lamella_ingest.errors import IngestError
from lamella_ingest.tables.cells import as_text
from lamella_ingest.tables.coding import as_floats
from lamella_ingest.tables.dates import read_dates
from lamella_ingest.tables.grid import Grid
from lamella_ingest.tables.values import ValueReader
from lamella_ingest.tables.wording import count, did_you_mean, first_few, fold, quote

_COUNTER = r"^(index|idx|n|no|nr|pt|points?|row|pixel|number|id|#)\W*$"
FLAG = r"^(cycle|segment|step|sweep|loop|mode|ns)\b"
"""Columns that divide one curve."""
_UNCERTAINTY = r"\b(err(or)?s?|sig(ma)?|esd|std|sd|uncertainty)\b|^(e|dy) $"
_CLOCK = r"(\d+):(\d\d):(\d\d(?:[.,]\d+)?)"
_TIME = r"time|zeit|^(?-i:t) "
_DRIVEN = r"temp|strain|potential|voltage|displacement|extension|^e(we)? "
_QUANTITY = (
    rf"{_TIME}|{_DRIVEN}|mass|weight|stress|force|load|current|flow|pressure|dark|reference|background|baseline"
    r"|phase|real|imag|power|mode|cycle|energy|absorb|transmi|intensity|^z\W"
    r"|^[iy]?(raw|corrected|obs|calc|bkg|fit|smoothed|residual|derivative|furnace|setpoint) \S*$"
)


class Channels:
    def __init__(self, grid: Grid, options: CurveOptions) -> None:
        self.grid, self._options = grid, options
        self._values = ValueReader(grid, options.table.decimal, None)
        self._numbers: dict[int, Floats] = {}
        self.labels = [parse_label(header if grid.has_header else "") for header in grid.headers]

    def __str__(self) -> str:
        grid = self.grid
        shown = (
            f"{at + 1} {quote(header)}"
            if grid.has_header and header
            else f"{at + 1} (from {grid.columns[at][0]})"
            for at, header in enumerate(grid.headers)
        )
        return f"the columns {first_few(shown, len(grid.headers), 30)}"

    def numbers(self, index: int) -> Floats:
        if index not in self._numbers:
            seconds = _seconds(self.grid, index)
            self._numbers[index] = read_numbers(self._values, index) if seconds is None else seconds
            if seconds is not None:
                self.labels[index] = Label(self.labels[index].name or "time", "s")
        return self._numbers[index]

    @cached_property
    def numeric(self) -> list[int]:
        columns = self.grid.columns
        filled = [at for at, column in enumerate(columns) if column.null_count < len(column)]
        return [at for at in filled if self._values.is_numeric(at)]

    @cached_property
    def varying(self) -> list[int]:
        return [at for at in self.numeric if len(self.grid.columns[at].drop_null().unique()) > 1]

    def find(self, name: str) -> list[int]:
        """The columns that the user may mean: by header, by number, or by name without the unit."""
        wanted, headers = fold(name), self.grid.headers
        label = parse_label(name)
        ways = (
            [header == name for header in headers],
            [fold(header) == wanted for header in headers],
            [name == str(at + 1) and not self._options.remembered for at in range(len(headers))],
            [
                fold(own.name) == fold(label.name) != "" and label.unit in ("", own.unit)
                for own in self.labels
            ],
            [fold(header.partition(" (")[0]) == wanted for header in headers],
            [name == str(at + 1) and len(headers) > 2 for at in range(len(headers))],
        )
        return next(([at for at, fits in enumerate(way) if fits] for way in ways if any(way)), [])

    def has_named_columns(self) -> bool:
        names = [name for name in (self._options.x, self._options.y) if name]
        return bool(names) and all(map(self.find, names))

    def named(self) -> list[tuple[int, int]] | None:
        """The pairs that --x and --y choose. A name may recur, once for each sample."""
        options = self._options
        if not (options.x or options.y) or (options.remembered and not self.has_named_columns()):
            return None
        for name in (options.x, options.y):
            if name and not self.find(name):
                hint = did_you_mean(name, self.grid.headers)
                raise IngestError(f"{self.grid.source} has no column {quote(name)}.{hint} It has {self}.")
        ys = self.find(options.y) if options.y else []
        others = [at for at in self.varying if at not in ys]
        axes = [at for at in others if is_axis_name(self.grid.headers[at])]
        xs = self.find(options.x) if options.x else others if len(others) == 1 else axes
        ys = ys or [at for at in self.varying if at not in xs]
        if not xs or (not options.x and len(xs) > 1) or not (options.y or len(ys) == 1 or self.are_alike(ys)):
            raise self.undecided()
        pairs = [(max((x for x in xs if x < y), default=xs[0]), y) for y in ys]
        if any(x == y for x, y in pairs):
            raise IngestError(f"{self.grid.source}: --x and --y name the same column. It has {self}.")
        return pairs

    def evident(self) -> list[tuple[int, int]]:
        """The pairs that the file itself makes plain."""
        grid, columns = self.grid, self.numeric
        if len(columns) == 1 and columns[0] and _seconds(grid, 0) is not None:
            return [(0, columns[0])]
        if len(columns) < 2:
            words = [
                cell for at, c in enumerate(grid.columns) if at not in columns for cell in c.drop_null()[:1]
            ]
            raise NoCurveError(
                f"{grid.source} has {count(len(columns), 'column')} of numbers; a curve has two."
                + (f" {quote(words[0])} is no number." if words else "")
            )
        if self._may_be_split():
            raise IngestError(
                f"{grid.source} has four columns of whole numbers, or two with decimal commas. "
                "For the latter give --decimal , and for the former --decimal ."
            )
        if pairs := self._side_by_side():
            return pairs
        if axes := named_axes(grid, columns):
            return [axes]
        if len(columns) > 2 and len(self.varying) > 1:
            columns = [at for at in self.varying if not self.labels[at].says(f"{_UNCERTAINTY}|{FLAG}")]
            columns = columns[1:] if len(columns) > 2 and self._counts_rows(*columns[:2]) else columns
            columns = columns if len(columns) > 1 else self.varying
        if len(columns) == 3 and self._is_uncertainty(*columns[1:]):
            columns = columns[:2]
        if len(columns) == 2:
            return [order_axes(grid, {at: self.numbers(at) for at in columns})]
        if len(columns) > 2 and self.is_steady(columns[0]):
            x, *ys = columns
            if grid.names[x].lower() == "x" or (
                self.are_alike(ys) and (self.is_axis(x) or not (grid.has_header and grid.headers[x]))
            ):
                grid.note(f"each column is read as one curve over {quote(grid.names[x])}.")
                return [(x, y) for y in self.numeric if y > x and (y in ys or y not in self.varying)]
            if pair := self._response(x, ys):
                return [pair]
        raise self.undecided()

    def _may_be_split(self) -> bool:
        """Whether commas may be both the delimiter and the decimal mark, as in `400,5,0,25`."""
        grid = self.grid
        if grid.delimiter != "," or grid.has_header or len(self.numeric) != 4 or self._options.table.decimal:
            return False
        values = np.array([self.numbers(at) for at in self.numeric])
        return not (values % 1).any() and bool(values[1::2].min() >= 0)

    def _counts_rows(self, index: int, following: int) -> bool:
        """Without a header, a column of 1, 2, 3 is x itself, unless the next one is in order too."""
        if self.labels[index].says(_COUNTER):
            return True
        nameless = not self.grid.headers[index] if self.grid.has_header else self.is_steady(following)
        values = self.numbers(index)
        return nameless and values[0] in (0, 1) and bool((np.diff(values) == 1).all())

    def undecided(self) -> IngestError:
        return IngestError(
            f"{self.grid.source} has several channels: {self}. Choose two with --x and --y, by name or "
            "number. For one curve a column, give --x alone; for one curve a row, name a column with --id "
            "or --attribute."
        )

    def is_axis(self, index: int) -> bool:
        return is_axis_name(self.grid.names[index]) or bool(self.labels[index].unit)

    def is_steady(self, index: int) -> bool:
        """Whether the column only rises or only falls. It may stall, as a coarse clock does."""
        values = self.numbers(index)
        steps = np.diff(values[~np.isnan(values)])
        return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))

    def are_alike(self, columns: Sequence[int]) -> bool:
        """Whether the columns hold one quantity for several samples."""
        labels = [self.labels[at] for at in columns]
        if self._options.x and not self._options.remembered:
            return len({label.unit for label in labels}) == 1
        if not self.grid.has_header:
            levels = np.array([np.nanmedian(np.abs(self.numbers(at))) for at in columns])
            return len(columns) > 2 and levels.max() <= 3 * levels.min()
        stems = {re.sub(r"\d+", "", label.name) for label in labels}
        quantities = {
            match[0].lower() for label in labels if (match := re.search(_QUANTITY, f"{label.name} ", re.I))
        }
        distinct = len(quantities) > 1 or (quantities and not all(label.says(_QUANTITY) for label in labels))
        return len({label.unit for label in labels}) == 1 and (len(stems) == 1 or not distinct)

    def _side_by_side(self) -> list[tuple[int, int]]:
        """x, y, x, y: each sample with its own axis."""
        columns = self.numeric
        if len(columns) < 4 or len(columns) % 2:
            return []
        xs, ys = columns[::2], columns[1::2]
        cells, headers = self.grid.columns, self.grid.headers
        if self.is_steady(xs[0]) and all(cells[at].equals(cells[xs[0]]) for at in xs[1:]):
            fits = True
        elif self.grid.has_header:
            # The names may be numbered, or have the sample's name in front.
            stems = [re.sub(r"[\W\d_]", "", fold(header)) for header in headers]
            units = [label.unit for label in self.labels]
            fits = any(
                {kinds[at] for at in xs} == {kinds[xs[0]]} - {"", *(kinds[at] for at in ys)}
                for kinds in (stems, units if all(map(self.is_steady, xs)) else stems)
            )
        else:
            ends = np.array([np.nanquantile(self.numbers(at), [0, 1]) for at in xs])
            shared = ends[:, 1].min() - ends[:, 0].max()
            fits = (
                all(map(self.is_steady, xs))
                and not any(map(self.is_steady, ys))
                and 2 * shared > np.ptp(ends)
            )
        return list(zip(xs, ys, strict=True)) if fits else []

    def _is_uncertainty(self, signal: int, third: int) -> bool:
        """Counting errors are small, and grow with the root of the signal."""
        if self.grid.has_header:
            return False
        if self.grid.source.lower().endswith(".xye"):
            return True
        y, error = self.numbers(signal), self.numbers(third)
        if not (np.isfinite(y + error).all() and y.min() >= 0 and error.min() >= 0):
            return False
        ratios = error[y > 0] / np.sqrt(y[y > 0])
        small = np.median(error) < 0.5 * np.median(y) and ratios.std() < 0.25 * ratios.mean()
        return bool(small and np.corrcoef(np.sqrt(y), error)[0, 1] > 0.95)

    def _response(self, clock: int, others: list[int]) -> tuple[int, int] | None:
        """Time, a quantity that the instrument drives, and one answer to it: mass over temperature."""
        driven = [at for at in others if self.labels[at].says(_DRIVEN)]
        if len(others) != 2 or len(driven) != 1 or not self.labels[clock].says(_TIME):
            return None
        x, y = driven[0], sum(others) - driven[0]
        values = self.numbers(x)[~np.isnan(self.numbers(x))]
        if self.labels[x].says("temp") and not (values[-1] > values[0] and len(turns(values)) == 2):
            return None
        return x, y

    def runs(self) -> tuple[list[int], list[NDArray[np.intp]]] | None:
        """Of a map or a series: the columns that are constant along each curve, and each curve's rows."""
        if not 3 <= len(self.varying) <= 5 or len(self.varying) < len(self.numeric) - 2:
            return None
        *keys, x, _ = self.varying
        if np.isnan(values := np.column_stack([self.numbers(at) for at in (*keys, x)])).any():
            return None
        starts = np.flatnonzero(np.diff(values[:, :-1], axis=0).any(axis=1)) + 1
        parts = np.split(values[:, -1], starts)
        if len(parts[0]) < 5 or not all(np.array_equal(part, parts[0]) for part in parts):
            return None
        if any(self.labels[at].says(FLAG) for at in keys):
            return None
        return keys, np.split(np.arange(len(values)), starts)


def _seconds(grid: Grid, index: int) -> Floats | None:
    """Since the first row, if the column holds time stamps or times such as 1:02:03."""
    column = grid.columns[index]
    first = column.drop_null()[:1].to_pylist()
    if first and isinstance(first[0], str) and re.fullmatch(_CLOCK, first[0]):
        clocks = (re.fullmatch(_CLOCK, cell or "") for cell in column.to_pylist())
        parts = [[float(p.replace(",", ".")) for p in c.groups()] if c else [np.nan] * 3 for c in clocks]
        seconds = np.array(parts) @ [3600, 60, 1]
        seconds += 86_400 * np.cumsum(np.diff(seconds, prepend=seconds[0]) < -43_200)  # Past midnight.
    elif first and re.match(r"\d+[-/.]\d+[-/.]\d+[ T]\d+:", str(first[0])):
        text = replace(grid, columns=[as_text(each) for each in grid.columns])
        seconds = as_floats(read_dates(text, index, guess_is_error=False).cast(pa.int64())) / 1e6
    else:
        return None
    return None if np.isnan(seconds).all() else np.asarray(seconds - np.nanmin(seconds))


def read_channels(grid: Grid, options: CurveOptions, titles: Sequence[str] = ()) -> list[Curve]:
    channels = Channels(grid, options)
    pairs = channels.named()
    if (mapped := channels.runs()) and pairs in (None, [tuple(channels.varying[-2:])]):
        keys, parts = mapped
        whole = _curve(channels, channels.varying[-2], channels.varying[-1], "")
        return [
            replace(
                whole,
                x=whole.x[rows],
                y=whole.y[rows],
                fields={grid.names[at]: str(grid.columns[at][int(rows[0])]) for at in keys},
            )
            for rows in parts
        ]
    if pairs is None:
        pairs = channels.evident()
        if len(pairs) == 1 and len(channels.numeric) > 2:
            x, y = (quote(grid.names[at]) if grid.has_header else f"column {at + 1}" for at in pairs[0])
            grid.note(f"x is {x}, and y is {y}. To choose other columns, give --x and --y.")
    if len(pairs) == 1:
        others = (at for at in range(len(grid.columns)) if at not in pairs[0] and grid.has_header)
        values = {grid.names[at]: as_text(grid.columns[at]).drop_null().unique() for at in others}
        constants = {name: str(distinct[0]) for name, distinct in values.items() if len(distinct) == 1}
        return [replace(_curve(channels, *pairs[0], ""), fields=constants)]
    named = {at: title for at, title in enumerate(titles) if title} if len(titles) > 2 else {}
    shared = len({x for x, _ in pairs}) == 1
    return [
        _curve(
            channels, x, y, grid.names[y] if shared and grid.has_header else named.get(x, named.get(y, ""))
        )
        for x, y in pairs
    ]


def _curve(channels: Channels, x: int, y: int, name: str) -> Curve:
    xs, ys = channels.numbers(x), channels.numbers(y)
    x_label, y_label = channels.labels[x], channels.labels[y]
    is_column = name == channels.grid.names[y]
    if is_column and not y_label.says(_QUANTITY):
        y_label = y_label._replace(name="")
    return Curve(xs, ys, x_label, y_label, name, is_column=is_column)
