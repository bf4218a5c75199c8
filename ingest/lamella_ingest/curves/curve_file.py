"""A file while its curves are read: its bytes, its text, and what the user said of it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from lamella_ingest.curves.curve import Floats
from lamella_ingest.curves.options import CurveOptions
from lamella_ingest.tables.text import Text, decode
from lamella_ingest.tables.wording import quote

_HEAD_BYTES = 8192
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19\x1c-\x1f]")


class DamageError(Exception):
    """A file breaks its format's rules. The message completes "The file is damaged: ..."."""


@dataclass
class CurveFile:
    path: Path
    options: CurveOptions
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return str(self.path)

    def note(self, text: str) -> None:
        self.notes.append(f"{self}: {text}")

    @cached_property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @cached_property
    def head(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(_HEAD_BYTES)

    @cached_property
    def data(self) -> bytes:
        return self.path.read_bytes()

    @cached_property
    def is_wide_text(self) -> bool:
        """UTF-16 or UTF-32, with or without a byte-order mark."""
        starts_so = re.match(rb"(?:[\t-~]\0){8}|(?:\0[\t-~]){8}", self.head) is not None
        return starts_so or self.head.startswith(_BYTE_ORDER_MARKS)

    @cached_property
    def is_binary(self) -> bool:
        """Zero bytes alone do not make it so, since some programs pad their titles with them."""
        if self.is_wide_text:
            return False
        is_padded_text = b"\n" in self.head and not self.head.startswith(b"\0")
        return len(_CONTROL.findall(self.head)) > 2 or (b"\0" in self.head and not is_padded_text)

    @cached_property
    def text(self) -> Text:
        data = self.data if self.is_wide_text else self.data.replace(b"\0", b"")
        return decode(self.path, self.options.table.encoding, data)

    @cached_property
    def opening(self) -> str:
        """The start of the text, by which a format knows its files. Empty for a binary file."""
        return "" if self.is_binary else self.text.content[:_HEAD_BYTES].lstrip()


def numbers_in(words: list[str]) -> Floats:
    """With a decimal point or comma."""
    return np.array([number_in(word) for word in words], np.float64)


def number_in(word: str) -> float:
    try:
        return float(word.replace(",", "."))
    except ValueError:
        raise DamageError(f"{quote(word)} stands where a number belongs") from None


def require_count(found: int, stated: float, key: str) -> None:
    if found != stated:
        raise DamageError(f"it has {found:,} points where {key} says {stated:g}")


def string_in(data: bytes) -> str:
    """A field of a binary file, up to its first zero byte. Latin-1 gives every byte a letter."""
    return data.partition(b"\0")[0].decode("latin-1").strip()
