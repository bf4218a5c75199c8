"""Rows as text: an aligned table, CSV or JSON."""

import csv
import json
import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, TextIO

Row = Sequence[Any]

# A spreadsheet runs a cell that starts like this as a formula, unless it is just a number.
FORMULA_START = r"^\s*[=+\-@]|^[\t\r]"
PLAIN_NUMBER = r"^[+\-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+\-]?[0-9]+)?$"


def printable(text: str) -> str:
    """Show control characters as escapes, so that an id cannot drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def cell_text(value: Any) -> str:
    if value is None:
        return ""
    return f"{value:.6g}" if isinstance(value, float) else printable(str(value))


def as_table(columns: Sequence[str], rows: Sequence[Row]) -> str:
    """Numbers line up on their decimal point."""
    import tabulate

    numeric = [any(isinstance(row[at], int | float | Decimal) for row in rows) for at in range(len(columns))]
    usual, tabulate.MIN_PADDING = tabulate.MIN_PADDING, 0
    try:
        return tabulate.tabulate(
            [list(map(cell_text, row)) for row in rows],
            list(map(printable, columns)),
            disable_numparse=True,
            colalign=["decimal" if each else "left" for each in numeric] if rows else None,
        )
    finally:
        tabulate.MIN_PADDING = usual


def inert(value: Any) -> Any:
    """Text that a spreadsheet will not run: a would-be formula gets an apostrophe in front."""
    if isinstance(value, str) and re.search(FORMULA_START, value) and not re.search(PLAIN_NUMBER, value):
        return "'" + value
    return value


def write_csv(columns: Sequence[str], rows: Iterable[Row], stream: TextIO) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(inert, columns))
    writer.writerows(map(inert, row) for row in rows)


def json_value(value: Any) -> Any:
    """JSON has no NaN, infinity, decimal or date."""
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [json_value(entry) for entry in value]
    if isinstance(value, dict):
        return {str(key): json_value(entry) for key, entry in value.items()}
    return value if value is None or isinstance(value, str | int) else str(value)


def unique_names(columns: Sequence[str]) -> list[str]:
    """`id, id` becomes `id, id_1`, as an object cannot hold one key twice."""
    names: dict[str, None] = {}
    for column in columns:
        options = (f"{column}_{number}" if number else column for number in range(len(columns) + 1))
        names[next(option for option in options if option not in names)] = None
    return list(names)


def write_json(columns: Sequence[str], rows: Iterable[Row], stream: TextIO) -> None:
    names = unique_names(columns)
    stream.write("[")
    for number, row in enumerate(rows):
        stream.write((",\n " if number else "") + json.dumps(dict(zip(names, json_value(row), strict=True))))
    stream.write("]\n")
