"""Comparing the names that people type, and naming things in messages."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice


def fold(name: str) -> str:
    """The same for spellings that differ only in letter case, spaces, underscores or Unicode form."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def words(name: str) -> list[str]:
    """The words of a column's name, in lower case: `sampleID_2` has sample and id."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def quote(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(values: Iterable[object], total: int, limit: int = 5) -> str:
    shown = ", ".join(str(value) for value in islice(values, limit))
    return shown if total <= limit else f"{shown} and {total - limit:,} more"


def quote_few(values: Sequence[object], limit: int = 5) -> str:
    return first_few(map(quote, values), len(values), limit)


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    by_fold = {fold(choice): choice for choice in choices}
    close = difflib.get_close_matches(fold(name), by_fold, n=1)
    return f" Did you mean {quote(by_fold[close[0]])}?" if close else ""


def unused_name(name: str, taken: set[str]) -> str:
    """`name`, or else `name_2`, `name_3`, ... Adds it to `taken`, which holds case-folded names."""
    candidate, number = name, 1
    while candidate.casefold() in taken:
        number += 1
        candidate = f"{name}_{number}"
    taken.add(candidate.casefold())
    return candidate
