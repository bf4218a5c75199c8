"""Reads what the page sent, with errors that name the parameter."""

import math
from collections.abc import Mapping
from typing import Any

from lamella.errors import InputError
from lamella.queries import Id, Region, XRange


class UnconfirmedError(InputError):
    """A write would replace something. The page shows this, then sends it back as `confirmed`."""

    def __init__(self, question: str, **choices: Any) -> None:
        super().__init__(question)
        self.choices = choices


class Parameters:
    """A query string or a JSON object."""

    def __init__(self, given: Any) -> None:
        if not isinstance(given, Mapping):
            raise InputError("The request's body must be a JSON object.")
        self._given = {name: value for name, value in given.items() if value is not None}

    def text(self, name: str, default: str | None = None) -> str:
        value = self._given.get(name, default)
        if not _is_text(value):
            raise InputError(f"The request needs the text `{name}`.")
        return str(value)

    def optional(self, name: str) -> str | None:
        return self.text(name, "") or None

    def texts(self, name: str) -> list[str]:
        values = self._given.get(name, [])
        if not isinstance(values, list) or not all(map(_is_text, values)):
            raise InputError(f"`{name}` is a list of texts.")
        return values

    def flag(self, name: str) -> bool:
        return self._given.get(name) in (True, "true", "1")

    def whole(self, name: str, default: int, low: int, high: int = 10**12) -> int:
        text = str(self._given.get(name, default))
        if not (_is_whole(text) and low <= int(text) <= high):
            raise InputError(f"`{name}` is a whole number from {low:,} to {high:,}, not {text!r:.40}.")
        return int(text)

    def number(self, name: str, meaning: str) -> float | None:
        """A number that the user has typed, or None if the box is empty."""
        if not (text := self.text(name, "").strip()):
            return None
        try:
            if math.isfinite(number := float(text)):
                return number
        except ValueError:
            pass
        raise InputError(f"{meaning} is a number such as 2.5, with no unit; not {text!r:.40}.")

    def range(self) -> XRange | None:
        """An end that is not given is open."""
        low, high = (self.number(end, "An end of the range") for end in ("from", "to"))
        if low is None and high is None:
            return None
        return -math.inf if low is None else low, math.inf if high is None else high

    def id(self, name: str = "id") -> Id:
        return Id(self.text(name))

    def region(self) -> Region | None:
        if (text := self.optional("region")) is None:
            return None
        if len(parts := text.split(",")) != 4 or not all(map(_is_whole, parts)):
            raise InputError("A region is four whole numbers of pixels, as in 100,50,256,256.")
        x, y, width, height = map(int, parts)
        return x, y, width, height

    def require_consent(self, question: str, consent: str, ungrouped: int = 0, final: bool = False) -> None:
        """Raises unless the page sent back this exact question, so consent covers no other write or state.

        `consent` is the button's text. `ungrouped` items could be written without loss. A `final` write
        cannot be undone.
        """
        if self._given.get("confirmed") != question:
            raise UnconfirmedError(question, consent=consent, ungrouped=ungrouped, final=final)


def _is_whole(text: str) -> bool:
    return text.isdecimal() and len(text) < 16


def _is_text(value: object) -> bool:
    """JSON can hold half of a surrogate pair, which UTF-8 cannot."""
    return isinstance(value, str) and value.encode(errors="ignore").decode() == value
