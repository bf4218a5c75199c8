"""Cells as instruments and locales spell them, rewritten as the reader of exports knows them."""

from __future__ import annotations

import re

_PART = r"[-+]?\d+,\d+(?:[eE][-+]?\d+)?"
_SPLIT_PAIR = re.compile(rf"^( *{_PART}),( *{_PART} *)$", re.MULTILINE)
_OVERFLOW = re.compile(
    r"(?<=[,;\t ])(?:-?1[.,]#(?:INF|IND|QNAN)\w*|#NaN|\*{4,})(?= *(?:[,;\t]|$))", re.MULTILINE
)
_WRAPPED_CELL = re.compile(r'"(?<![^,;\t\n]")[^"\n]{1,80}(?:\n[^"\n]{0,80}){1,3}"(?![^,;\t\n])')


def respelled(text: str, decimal: str | None) -> str:
    text = _unwrapped(text.replace("\N{NO-BREAK SPACE}", " "))
    if re.search("D[-+]", text):  # Fortran's exponents.
        text = re.sub(r"(?<=\.\d)(\d*)D(?=[-+]\d\d)", r"\1E", text)
    if re.search("#(INF|IND|QNAN|NaN)", text) or ("*" in text and "****" in text):
        lines = text.split("\n")
        text = "\n".join(
            _OVERFLOW.sub("NaN", line) if re.match(r"\s*[-+]?\d", line) else line for line in lines
        )
    return _SPLIT_PAIR.sub(r"\1;\2", text) if _has_commas_twice(text, decimal) else text


def _unwrapped(text: str) -> str:
    """Puts a row whose cells hold line breaks on one line. Empty ones follow, to keep the numbering."""
    marked, cells = _WRAPPED_CELL.subn(lambda cell: cell[0].replace("\n", "\v"), text)
    if not cells:
        return text
    return "\n".join(line.replace("\v", " ") + "\n" * line.count("\v") for line in marked.split("\n"))


def _has_commas_twice(text: str, decimal: str | None) -> bool:
    """Whether `400,5,0,25` is two numbers. Four whole ones have no exponent, leading zero or lone space."""
    middle = text[len(text) // 2 :][:4000].split("\n")[1:-1]
    pairs = [line for line in middle if _SPLIT_PAIR.match(line)]
    return 2 * len(pairs) > len(middle) and (
        decimal == "," or any(re.search(r"\d[eE]|, |^[^,]*,0\d|,0\d+ *$", line) for line in pairs)
    )
