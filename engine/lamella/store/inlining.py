"""Writes a search's answer into a query, in place of its call. DuckDB plans that in half the time."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from lamella.store.statements import Token, constant, tokenize
from lamella.store.text import literal

LARGEST_K = 100


class Call(NamedTuple):
    """A call of `nearest` whose arguments are constants, and the SQL around it."""

    before: str
    after: str
    query: str
    k: int | None
    cond: str | None
    metric: str | None

    def answered(self, ids: Sequence[str], distances: Sequence[float]) -> str:
        """The whole query, which now takes no parameters."""
        return (
            f"{self.before} (SELECT unnest(range(1, {len(ids) + 1})) AS rank, "
            f"unnest([{', '.join(map(literal, ids))}]::VARCHAR[]) AS id, "
            f"unnest('{list(distances)}'::DOUBLE[]) AS distance) {self.after}"
        )


def constant_call(sql: str, parameters: Any) -> Call | None:
    """The query's first call of `nearest`, if it depends on no other row and uses all the parameters."""
    tokens = tokenize(sql)
    name = next((at for at, token in enumerate(tokens) if token.word == "nearest"), 0)
    if not name or tokens[name - 1].word not in ("from", "join", ","):
        return None
    if sum((token.text == "(") - (token.text == ")") for token in tokens[:name]):
        return None  # A subquery's text may become a column's name.
    if not (arguments := _arguments(tokens[name + 1 :])):
        return None
    closing = tokens[name + len(arguments) + sum(map(len, arguments)) + 1]
    inside = sum(token.text in ("?", "$") for argument in arguments for token in argument)
    if not inside == len(parameters or ()) == sum(token.text in ("?", "$") for token in tokens):
        return None

    raw = sql.encode()
    values: dict[str, Any] = {"query": constant(arguments[0], tokens, parameters)}
    for argument in arguments[1:]:
        if len(argument) < 3 or argument[1].text not in (":=", "=>") or argument[0].word in values:
            return None
        option, value = argument[0].word, argument[2:]
        if option != "cond":
            values[option] = constant(value, tokens, parameters)
        elif {".", "?", "$", "select", "from", "columns"}.isdisjoint(token.word for token in value):
            values[option] = raw[value[0].start : value[-1].end].decode()
        else:  # It may not mean the same as a filter on `items` alone.
            return None
    if isinstance(k := values.get("k"), Decimal) and k == int(k):
        values["k"] = int(k)
    kinds = {"query": str, "k": int, "cond": str, "metric": str}
    if any(type(value) is not kinds.get(option) for option, value in values.items()):
        return None
    given: list[Any] = [values.get(option) for option in kinds]
    call = Call(raw[: tokens[name].start].decode(), raw[closing.end :].decode(), *given)
    return call if (call.k or 0) <= LARGEST_K else None


def _arguments(tokens: list[Token]) -> list[list[Token]]:
    """Split the bracket that the tokens begin with at its commas. Nothing if it is malformed."""
    arguments: list[list[Token]] = []
    depth = 0
    for token in tokens:
        depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        if depth <= 0:
            return arguments if token.text == ")" and all(arguments) else []
        if depth == 1 and token.text in ("(", ","):
            arguments.append([])
        elif arguments:
            arguments[-1].append(token)
    return []
