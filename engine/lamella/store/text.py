"""Puts users' text into SQL as data."""

from collections.abc import Iterable, Mapping


def name(text: str) -> str:
    """A quoted identifier."""
    return '"' + text.replace('"', '""') + '"'


def literal(text: str) -> str:
    """A string constant."""
    return "'" + text.replace("'", "''") + "'"


def enum_type(levels: Iterable[str]) -> str:
    return f"ENUM({', '.join(map(literal, levels))})"


def long_form(table: str, types: Mapping[str, str]) -> str:
    """SQL for the `id`, `name` and `value` of each cell in these columns, as text. 2.0 is spelled 2."""

    def text(title: str, kind: str) -> str:
        value = f"{name(title)}::VARCHAR"
        if kind.startswith(("DOUBLE", "FLOAT", "DECIMAL")):
            return rf"regexp_replace({value}, '^(-?\d+)(?:(\.\d*[1-9])|\.)0*$', '\1\2')"
        return f"replace({value}, ' 00:00:00', '')" if kind == "TIMESTAMP" else value

    names, values = ", ".join(map(literal, types)), ", ".join(text(*column) for column in types.items())
    cells = f"unnest([{names}]::VARCHAR[]) AS name, unnest([{values}]::VARCHAR[]) AS value"
    return f"SELECT id, {cells} FROM {table}"
