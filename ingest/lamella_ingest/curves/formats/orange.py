"""The tables of Orange and Quasar, whose three header rows give each column's name, type and role."""

from __future__ import annotations

import re

from lamella_ingest.curves.curve_file import CurveFile
from lamella_ingest.tables.body import build_grid
from lamella_ingest.tables.delimited import read_body
from lamella_ingest.tables.grid import Grid
from lamella_ingest.tables.header import Layout, Row

NAME = "Orange's table"
_NUMERIC = ("c", "continuous")
_TYPE = re.compile(r"[cdst]|continuous|discrete|string|text|time|basket|.* .*|")
"""A discrete column may list its values instead."""
_ROLES = re.compile(r"(([cmiw]|class|meta|ignore|weight|multiclass|\S+=(\\ |\S)*+)( |$))*+")


def is_mine(file: CurveFile) -> bool:
    if file.is_binary:
        return False
    delimiter, lines = _lines(file)
    if len(lines) < 4 or sum(cell.strip() in _NUMERIC for cell in lines[1].split(delimiter)) < 2:
        return False
    forms = zip((_TYPE, _ROLES), lines[1:3], strict=True)
    return all(form.fullmatch(cell.strip(' "')) for form, line in forms for cell in line.split(delimiter))


def read(file: CurveFile) -> Grid:
    delimiter, lines = _lines(file)
    head = read_body(str(file), lines[0], delimiter, lines[0].count(delimiter) + 1, 1)
    names = [(column[0].as_py() or "").strip() for column in head.columns]
    body = read_body(str(file), lines[3], delimiter, len(names), 4)
    return build_grid(
        str(file), Layout(Row(1, names), 4, []), body, row_word="line", delimiter=delimiter, ragged=True
    )


def _lines(file: CurveFile) -> tuple[str, list[str]]:
    """The delimiter, and the three header lines with the rest of the text."""
    lines = file.text.content.split("\n", 3)
    return next((mark for mark in "\t;" if mark in lines[0]), ","), lines
