"""Makes `etching >= 'light'` compare levels. Left alone, DuckDB compares an ENUM with text by alphabet.

It works on tokens, because DuckDB shows the syntax tree of a SELECT only, and a DELETE needs this most.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from lamella.errors import InputError, some_of
from lamella.store.statements import Token, constant, tokenize
from lamella.store.text import enum_type

Operand = list[Token]

_ORDERINGS = {"<", "<=", ">", ">="}
_EQUALITIES = {"=", "==", "<>", "!="}
# Beside one of these, an operand is only part of its side of the comparison.
_TIGHTER = {"||", "+", "-", "*", "/", "%", "[", ".", "over", "filter", "collate"}
_CLAUSE_WORDS = {
    "where",
    "and",
    "or",
    "not",
    "when",
    "then",
    "else",
    "having",
    "qualify",
    "select",
    "on",
    "by",
}
_NO_OPERAND = {"over", "filter", "any", "all", "some"}
# These return one of their arguments.
_CHOOSERS = {"coalesce", "ifnull", "nullif", "greatest", "least", "min", "max", "first", "last", "any_value"}
_NESTING = {"(": 1, "case": 1, ")": -1, "end": -1}


def order_by_level(sql: str, levels_by_column: Mapping[str, Sequence[str]], parameters: Any = None) -> str:
    """The same SQL, with both sides of an ordinal's `<`, `<=`, `>`, `>=` and BETWEEN cast to its levels."""
    if not levels_by_column:
        return sql
    ordinals = {name.casefold(): tuple(levels) for name, levels in levels_by_column.items()}
    tokens, inserted = tokenize(sql), defaultdict[int, list[str]](list)

    def wrap(operand: Operand, before: str, after: str) -> None:
        inserted[operand[0].start].append(f" {before}")
        inserted[operand[-1].end].insert(0, f"{after} ")

    for ordered, operands in _comparisons(tokens):
        values = [constant(operand, tokens, parameters) for operand in operands]
        named = [name for operand in operands if (name := _ordinal_of(operand, ordinals))]
        texts = [value for value in values if isinstance(value, str)]
        if named and (unknown := [text for text in texts if text not in ordinals[named[0]]]):
            raise InputError(
                f"{unknown[0]!r} is no level of {named[0]}. Use {some_of(ordinals[named[0]], 20)}."
            )
        if ordered and named:
            levels = max((ordinals[name] for name in named), key=len)
            if all(value is None or str(value) in levels for value in values):
                for operand in operands:
                    wrap(operand, "(", f")::VARCHAR::{enum_type(levels)}")
        elif ordered and values[0] is None and len(texts) == len(operands) - 1:
            # It may be an ordinal under an alias. Casting to its type changes nothing if it is not.
            subject = " ".join(token.text for token in operands[0])
            if "?" not in subject and any(set(texts) <= set(levels) for levels in ordinals.values()):
                for operand in operands[1:]:
                    wrap(operand, "cast_to_type(", f", {subject})")

    raw = sql.encode()
    cuts = [0, *sorted(inserted), len(raw)]
    return "".join(raw[start:end].decode() + "".join(inserted.pop(end, ())) for start, end in pairwise(cuts))


def _comparisons(tokens: list[Token]) -> Iterator[tuple[bool, list[Operand]]]:
    """For each comparison: whether it needs an order, and its operands, with a constant never first."""
    edge = [Token("operator", ";", 0)] * 3
    tokens = edge + tokens + edge
    for at, token in enumerate(tokens):
        keyword = token.word if token.kind == "keyword" else ""
        if token.text not in _ORDERINGS | _EQUALITIES and keyword not in ("between", "in"):
            continue
        operands = [
            _operand(tokens, at - 1 - (tokens[at - 1].word == "not"), -1),
            _operand(tokens, at + 1, 1),
        ]
        if keyword == "between" and operands[1]:
            operands.append(_operand(tokens, at + len(operands[1]) + 2, 1))
        elif keyword == "in":
            listed = operands.pop()[1:-1]
            operands += (
                [[entry] for entry in listed[::2]] if all(t.text == "," for t in listed[1::2]) else [[]]
            )
        if all(operands):
            operands.sort(key=lambda operand: operand[0].kind.endswith("_const") or operand[0].text in "?$")
            yield token.text in _ORDERINGS or keyword == "between", operands


def _operand(tokens: list[Token], at: int, step: int) -> Operand:
    """The constant, name, call, bracket or CASE that begins (step 1) or ends (step -1) here; else nothing."""
    far = at + (step > 0 and tokens[at].text in ("$", "-"))
    while True:
        while tokens[far + step].text == "." and tokens[far + 2 * step].kind in ("identifier", "keyword"):
            far += 2 * step
        if (
            step > 0
            and tokens[far + 1].text == "("
            and tokens[far].kind != "operator"
            and not _nesting(tokens[far])
        ):
            far += 1
        if (depth := _nesting(tokens[far])) == step:
            while depth and tokens[far + step].text != ";":
                far += step
                depth += _nesting(tokens[far])
            called = tokens[far - 1].kind != "operator" and tokens[far - 1].word not in _CLAUSE_WORDS
            far -= step < 0 and tokens[far].text == "(" and called
        elif step < 0 and tokens[far - 1].text == "$":
            far -= 1
        if tokens[far + step].text != "::":
            break
        far += 2 * step
    operand = tokens[min(at, far) : max(at, far) + 1]
    return [] if tokens[far + step].word in _TIGHTER or operand[0].word in _NO_OPERAND else operand


def _nesting(token: Token) -> int:
    return _NESTING.get(token.text.casefold(), 0)


def _ordinal_of(operand: Operand, ordinals: Mapping[str, Sequence[str]]) -> str | None:
    """The ordinal whose levels the operand has: a column, or a bracket, choice or CASE that returns one."""
    head = operand[0].word
    if all(token.text == "." for token in operand[1::2]):
        return operand[-1].word if operand[-1].word in ordinals else None
    if head not in {"(", "case", *_CHOOSERS} or not _nesting(operand[-1]):
        return None
    depth = 0
    for before, token, after in zip(operand, operand[1:], operand[2:], strict=False):
        depth += _nesting(before)
        alone = before.word in ("(", ",", ".", "then", "else") and after.word in (
            ")",
            ",",
            "when",
            "else",
            "end",
        )
        if depth == 1 and alone and token.word in ordinals:
            return token.word
    return None
