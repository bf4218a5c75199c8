"""DuckDB's bound plan of a user's statement. It shows the casts that the text hides, and where they stand."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import accumulate
from typing import Any

import duckdb

from lamella.store.schema import Connection
from lamella.store.sql.statements import Token, closing
from lamella.store.text import name

Node = dict[str, Any]
"""An operator, an expression or a join's condition, as `json_serialize_plan` gives it."""
Levels = tuple[str, ...]

_QUERY_STARTS = {"select", "from", "with"}
_NO_EXPRESSIONS = {
    "return_type",
    "arguments",
    "function_data",
    "value",
    "returned_types",
    "table_info",
    "info",
}


class Plan:
    """The plans of a statement, and their links to its tokens."""

    def __init__(self, connection: Connection, tokens: list[Token], parameters: Any) -> None:
        self.tokens, self._connection = tokens, connection
        self._words = _with_stand_ins(connection, tokens, parameters)
        self._starts = [0, *accumulate(len(word.encode()) + 1 for word in self._words)]
        self.roots: list[Node] = []
        self.unplanned: list[Token] = []
        """The tokens for which DuckDB gave no plan, such as those of a PIVOT."""
        self.error: str | None = None
        """DuckDB's message, if the statement is faulty. The fault begins at `error_token`."""
        self.error_token = 0
        self._bind(0, len(tokens))

    def nodes(self) -> Iterator[Node]:
        return (node for root in self.roots for node in walk(root))

    def word(self, at: int) -> str:
        """Empty before the first token and after the last."""
        return self.tokens[at].word if 0 <= at < len(self.tokens) else ""

    def span(self, node: Node) -> range:
        """The tokens from which a node was bound. Empty for one that comes from a view, or from DuckDB."""
        start, length = node.get("query_location", 0), node.get("query_location_length", 0)
        return range(bisect_left(self._starts, start), bisect_left(self._starts, start + length))

    def is_implicit_cast(self, node: Node) -> bool:
        if node.get("type") != "OPERATOR_CAST":
            return False
        span = self.span(node)
        written = self.tokens[span.start : span.stop][:1]
        spelled_out = written and written[0].word in ("::", "cast", "try_cast")
        return not spelled_out or span == self.span(node["children"][0])

    def _bind(self, start: int, end: int) -> None:
        """Plan these tokens or, if DuckDB cannot, the queries among them."""
        words = [token.word for token in self.tokens[start:end]]
        if words[:1] != ["create"] or {"view", "macro", "function"}.isdisjoint(words[:5]):
            query = "SELECT system.main.json_serialize_plan(?, optimize := false, skip_null := true)"
            text = " " * self._starts[start] + " ".join(self._words[start:end])
            found = json.loads(self._connection.execute(query, [text]).fetchall()[0][0])
            if not found["error"]:
                self.roots += found["plans"]
                return
            if not start and found["error_type"] in ("parser", "binder", "catalog"):
                self.error = found["error_message"]
                self.error_token = bisect_left(self._starts, int(found.get("position", 0)))
        at = start
        while at < end:
            opens = at > start and self.tokens[at - 1].text == "("
            follows = at > start and self.tokens[at - 1].word in ("as", "table", "explain", "analyze")
            if self.tokens[at].word in _QUERY_STARTS and (opens or follows):
                stop = closing(self.tokens, at - 1) if opens else end
                self._bind(at, stop)
                at = stop
            else:
                self.unplanned.append(self.tokens[at])
                at += 1


def parts(node: Node) -> list[Node]:
    """The operators and expressions directly below a node; those that feed it come first."""
    below = [value for key, value in node.items() if key not in _NO_EXPRESSIONS]
    return list(_nodes_in(below))


def _nodes_in(value: Any) -> Iterator[Node]:
    if isinstance(value, dict) and (
        is_operator(value) or "expression_class" in value or "comparison" in value
    ):
        yield value
    elif isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from _nodes_in(entry)


def walk(node: Node) -> Iterator[Node]:
    """Everything below a node, then the node."""
    for part in parts(node):
        yield from walk(part)
    yield node


def is_operator(node: Node) -> bool:
    return str(node.get("type")).startswith("LOGICAL_")


def type_of(node: Node) -> Node:
    return dict(node.get("return_type") or node.get("value", {}).get("type", {"id": None}))


def kind_of(node: Node) -> str:
    """Such as COMPARE_EQUAL."""
    return str(node.get("type", node.get("comparison")))


def function_name(node: Node) -> str:
    return str(node.get("qname", {}).get("path", [""])[-1])


def constant_text(node: Node) -> str | None:
    """A constant's value, under any casts. None for any other expression."""
    while node.get("type") == "OPERATOR_CAST":
        node = node["children"][0]
    value = node["value"].get("value") if node.get("type") == "VALUE_CONSTANT" else None
    if value is not None and type_of(node)["id"] == "DECIMAL":  # The plan has it without its point.
        scale = type_of(node)["type_info"]["scale"]
        return str(Decimal(value).scaleb(-scale)) if type(value) is int else None
    return None if value is None else str(value)


def levels_in(kind: Any) -> Levels:
    """The levels of an ENUM type, or of the first ENUM within a list or structure."""
    if isinstance(kind, dict) and kind.get("id") == "ENUM":
        return tuple(kind["type_info"]["values"])
    inner = kind.values() if isinstance(kind, dict) else kind if isinstance(kind, list) else ()
    return next(filter(None, map(levels_in, inner)), ())


def _with_stand_ins(connection: Connection, tokens: list[Token], parameters: Any) -> list[str]:
    """The tokens' texts, with values for parameters and empty tables for files, which no plan can show."""
    words, unnamed = [token.text for token in tokens], 0
    for at, (token, after) in enumerate(zip(tokens, [*tokens[1:], tokens[0]], strict=True)):
        last = at
        with suppress(LookupError, TypeError, ValueError, duckdb.Error):  # Running it will say what is wrong.
            if token.text == "$" or (token.text == "?" and after.text.isdecimal()):
                key = int(after.text) - 1 if after.text.isdecimal() else after.text
                stand_in, last = str(duckdb.ConstantExpression(parameters[key])), at + 1
            elif token.text == "?":
                unnamed += 1
                stand_in = str(duckdb.ConstantExpression(parameters[unnamed - 1]))
            elif at and tokens[at - 1].word in ("from", "join", "using") and _reads_text_file(token):
                last = closing(tokens, at + 1) if token.word.startswith("read_") else at
                table = connection.sql(f"FROM {' '.join(words[at : last + 1])}")
                columns = (f"NULL::{kind} AS {name(column)}" for column, kind, *_ in table.description)
                stand_in = f"(SELECT {', '.join(columns)})"
            else:
                continue
            words[at : last + 1] = [stand_in, *[""] * (last - at)]
    return words


def _reads_text_file(token: Token) -> bool:
    return bool(re.fullmatch(r"read_(csv|json|ndjson)\w*|'.*\.(csv|tsv|json|jsonl)(\.gz)?'", token.word))
