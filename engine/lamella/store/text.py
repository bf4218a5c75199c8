"""Puts users' text into SQL as data."""

from collections.abc import Iterable


def name(text: str) -> str:
    """A quoted identifier."""
    return '"' + text.replace('"', '""') + '"'


def literal(text: str) -> str:
    """A string constant."""
    return "'" + text.replace("'", "''") + "'"


def enum_type(levels: Iterable[str]) -> str:
    return f"ENUM({', '.join(map(literal, levels))})"
