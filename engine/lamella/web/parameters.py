"""Reads what the page sent, with errors that name the parameter."""

from collections.abc import Mapping
from typing import Any

from lamella.errors import InputError
from lamella.queries import Id, Region


class Parameters:
    """A query string or a JSON object."""

    def __init__(self, given: Any) -> None:
        if not isinstance(given, Mapping):
            raise InputError("The request's body must be a JSON object.")
        self._given = given

    def text(self, name: str, default: str | None = None) -> str:
        value = self._given.get(name, default)
        if not _is_text(value):
            raise InputError(f"The request needs the text `{name}`.")
        return str(value)

    def optional(self, name: str) -> str | None:
        return self.text(name) if self._given.get(name) not in (None, "") else None

    def texts(self, name: str) -> list[str]:
        values = self._given.get(name)
        if not isinstance(values, list) or not values or not all(map(_is_text, values)):
            raise InputError(f"The request needs `{name}`, a list of texts.")
        return values

    def flag(self, name: str) -> bool:
        return self._given.get(name) in (True, "true", "1")

    def whole(self, name: str, default: int, low: int, high: int) -> int:
        text = str(self._given.get(name, default))
        if not (_is_whole(text) and low <= int(text) <= high):
            raise InputError(f"`{name}` is a whole number from {low:,} to {high:,}, not {text!r:.40}.")
        return int(text)

    def id(self, name: str = "id") -> Id:
        return Id(self.text(name))

    def region(self) -> Region | None:
        if (text := self.optional("region")) is None:
            return None
        if len(parts := text.split(",")) != 4 or not all(map(_is_whole, parts)):
            raise InputError("A region is four whole numbers of pixels, as in 100,50,256,256.")
        x, y, width, height = map(int, parts)
        return x, y, width, height


def _is_whole(text: str) -> bool:
    return text.isdecimal() and len(text) < 16


def _is_text(value: object) -> bool:
    """JSON can hold half of a surrogate pair, which UTF-8 cannot."""
    return isinstance(value, str) and value.encode(errors="ignore").decode() == value
