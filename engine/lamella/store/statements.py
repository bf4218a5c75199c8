"""Prepares SQL that a user wrote."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import duckdb

from lamella.errors import InputError
from lamella.store.schema import Connection

_ORDERINGS = {"<", "<=", ">", ">="}
# Beside one of these, an operand is only part of its side of the comparison.
_TIGHTER = {"::", "||", "+", "-", "*", "/", "%", "[", ".", "over", "filter"}
_CLAUSE_WORDS = {"where", "and", "or", "not", "when", "then", "else", "having", "qualify", "select", "on"}
# `cond` names rows by their rowid. The others write, or look at the catalogue.
_NEEDS_THE_FILE = {
    *(";", "cond", "rowid", "insert", "update", "delete", "merge"),
    *("show", "describe", "information_schema", "query"),
}


class _Token(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def word(self) -> str:
        """Unquoted, in lower case."""
        return (self.text[1:-1].replace('""', '"') if self.text.startswith('"') else self.text).casefold()


def _tokens(sql: str) -> list[_Token]:
    """DuckDB's own tokens, without comments. Starts count bytes of UTF-8."""
    raw, found = sql.encode(), duckdb.tokenize(sql)
    ends = [start for start, _ in found[1:]] + [len(raw)]
    return [
        _Token(kind.name, raw[start:end].decode().strip(), start)
        for (start, kind), end in zip(found, ends, strict=False)
        if kind.name != "comment"
    ]


def single_expression(text: str) -> str:
    """Bracket a filter, which then can neither end the statement nor start another."""
    depth = 0
    for token in _tokens(text):
        if token.kind == "operator":
            depth += token.text.count("(") - token.text.count(")")
            if depth < 0 or ";" in token.text:
                raise InputError(f"The filter {text!r} must be one SQL condition, such as: size > 3")
    return f"({text}\n)"


def is_complete(sql: str) -> bool:
    """Whether the text ends in a semicolon that is outside all quotes and comments."""
    return any(token.kind == "operator" and token.text == ";" for token in _tokens(sql)[-1:])


def is_plain_search(sql: str) -> bool:
    """Whether this is one query that calls `nearest`, and cannot tell a copy of `items` from the table."""
    words = [token.word for token in _tokens(sql)]
    return (
        "nearest" in words
        and words[0] in {"select", "from", "with"}
        and _NEEDS_THE_FILE.isdisjoint(words[:-1] if words[-1] == ";" else words)
        and not any(word.startswith(("duckdb_", "pragma_", "pg_", "sqlite_", "current_")) for word in words)
    )


def is_repeatable(connection: Connection, condition: str) -> bool:
    """Whether a filter depends on its row alone: no subquery, clock, chance or macro."""
    tokens = _tokens(condition)
    if any(re.match("(select|from)$|current_|localtime", token.word) for token in tokens):
        return False
    called = {
        token.word for token, after in pairwise(tokens) if token.kind == "identifier" and after.text == "("
    }
    unsteady = (
        "SELECT 1 FROM duckdb_functions() "
        "WHERE list_contains(?, lower(function_name)) AND stability IS DISTINCT FROM 'CONSISTENT'"
    )
    return not called or not connection.execute(unsteady, [list(called)]).fetchall()


def explain(error: Exception) -> str:
    """DuckDB's message, without its quotation of SQL that the user may not have written."""
    return " ".join(re.split(r"\n+LINE \d+:", str(error))[0].split())


def order_by_level(sql: str, levels_by_column: Mapping[str, Sequence[str]]) -> str:
    """Make `etching >= 'light'` compare levels. Left alone, DuckDB compares an ENUM with text by alphabet.

    The value is cast to the type of what it is compared with. That changes nothing for other types, so
    aliases and expressions such as `max(etching)` need not be traced back to their columns.
    """
    ordinals = {name.casefold() for name in levels_by_column}
    levels = set().union(*levels_by_column.values())
    raw, edits = sql.encode(), {}
    for subject, value in _ordering_comparisons(_tokens(sql) if ordinals else []):
        text, is_ordinal = "".join(token.text for token in value), subject[-1].word in ordinals
        if value[0].kind == "string_const":
            wanted = is_ordinal or text[1:-1].replace("''", "'") in levels
        else:
            wanted = is_ordinal and (text in levels or text[0] in "?$")
        if wanted and not any(token.text == "?" for token in subject):
            typed = " ".join(token.text for token in subject)
            end = value[-1].start + len(value[-1].text.encode())
            edits[value[0].start, end] = f" cast_to_type(({text})::VARCHAR, {typed})"
    for (start, end), replacement in sorted(edits.items(), reverse=True):
        raw = raw[:start] + replacement.encode() + raw[end:]
    return raw.decode()


def _ordering_comparisons(tokens: list[_Token]) -> Iterator[tuple[list[_Token], list[_Token]]]:
    """The subject and the constant of each `<`, `<=`, `>`, `>=` and BETWEEN, in either order."""
    edge = [_Token("operator", ";", 0)] * 3
    tokens = edge + tokens + edge
    for at, token in enumerate(tokens):
        pairs = []
        if token.text in _ORDERINGS:
            left, right = _operand(tokens, at - 1, -1), _operand(tokens, at + 1, 1)
            pairs = [(left, right), (right, left)]
        elif token.kind == "keyword" and token.word == "between":
            subject = _operand(tokens, at - 1 - (tokens[at - 1].word == "not"), -1)
            if lower := _operand(tokens, at + 1, 1):
                pairs = [(subject, lower), (subject, _operand(tokens, at + len(lower) + 2, 1))]
        for subject, value in pairs:
            if subject and value and _is_constant(value) and not _is_constant(subject):
                yield subject, value


def _is_constant(operand: list[_Token]) -> bool:
    return operand[0].kind.endswith("_const") or operand[0].text in {"?", "$", "-"}


def _operand(tokens: list[_Token], at: int, step: int) -> list[_Token]:
    """The constant, name, call or bracket that begins (step 1) or ends (step -1) here; else nothing."""
    far = at
    if step > 0 and tokens[at].text in {"$", "-"}:
        far += 1
    while tokens[far + step].text == "." and tokens[far + 2 * step].kind in {"identifier", "keyword"}:
        far += 2 * step
    if step > 0 and tokens[far + 1].text == "(" and tokens[far].kind != "operator":
        far += 1
    if tokens[far].text == ("(" if step > 0 else ")"):
        depth = step
        while depth and tokens[far + step].text != ";":
            far += step
            depth += (tokens[far].text == "(") - (tokens[far].text == ")")
        if step < 0 and tokens[far - 1].kind != "operator" and tokens[far - 1].word not in _CLAUSE_WORDS:
            far -= 1
    elif step < 0 and tokens[far - 1].text == "$":
        far -= 1
    operand = tokens[min(at, far) : max(at, far) + 1]
    whole = tokens[far + step].word not in _TIGHTER
    clause = operand[0].kind == "keyword" and operand[0].word in {
        "case",
        "end",
        "over",
        "filter",
        "any",
        "all",
    }
    return operand if whole and not clause else []
