"""Writes casts into a user's SQL, so that ordinals compare by their levels.

`etching >= 'light'` becomes `(etching)::VARCHAR::ENUM(...) >= ('light')::VARCHAR::ENUM(...)`.
"""

import re
from typing import NamedTuple

from lamella.store.sql.ordinals import ORDER_WORDS, compares_order, levels_cast_to_text, ordered_as_text
from lamella.store.sql.plans import Levels, Node, Plan, constant_text, function_name, parts, type_of, walk
from lamella.store.sql.statements import Token, closing, depths
from lamella.store.text import enum_type

_SEPARATORS = {*ORDER_WORDS, "and"}  # What stands between the operands of a comparison.


class Cast(NamedTuple):
    tokens: range
    levels: Levels = ()
    """Without levels, it is a cast to text."""


def with_casts(sql: str, tokens: list[Token], casts: list[Cast]) -> str:
    insertions = []  # Where several fall on one byte, closing brackets come first, and the brackets nest.
    for span, levels in {cast for cast in casts if cast.tokens}:
        target = f"VARCHAR::{enum_type(levels)}" if levels else "VARCHAR"
        insertions.append((tokens[span[0]].start, 1, -len(span), " ("))
        insertions.append((tokens[span[-1]].end, 0, len(span), f")::{target} "))
    raw = sql.encode()
    for at, *_, text in sorted(insertions, reverse=True):
        raw = raw[:at] + text.encode() + raw[at:]
    return raw.decode()


def for_numbers(plan: Plan) -> list[Cast]:
    """In `grade >= 3` the number names a level, but DuckDB refuses it. So it becomes text.

    DuckDB reports one error at a time, and this mends only the comparison that it has reported.
    """
    if not re.search(r"Cannot (compare|mix) values of type.*ENUM\(", plan.error or ""):
        return []
    casts, word = [], plan.word
    for at in range(plan.error_token, len(plan.tokens)):
        is_value = plan.tokens[at].kind == "numeric_const" or word(at) == "?" or word(at - 1) == "$"
        first = at - 1 if word(at - 1) in ("-", "$") else at
        if is_value and (word(first - 1) in _SEPARATORS or word(at + 1) in _SEPARATORS):
            casts.append(Cast(range(first, at + 1)))
            if word(first - 1) != "between":  # Which has a second number.
                break
    return casts


def for_choices(plan: Plan) -> list[Cast]:
    """Keeps `coalesce(etching, 'none')` an ordinal, and likewise CASE, `greatest` and `least`."""
    casts = []
    for node in plan.nodes():
        if node.get("type") in ("OPERATOR_COALESCE", "CASE_EXPR") or function_name(node) in (
            "greatest",
            "least",
        ):
            choices = [part for part in parts(node) if type_of(part)["id"] != "BOOLEAN"]
            levels = levels_cast_to_text(plan, choices)
            constants = [choice for choice in choices if constant_text(choice) is not None]
            if levels and all(constant_text(constant) in levels for constant in constants):
                casts += [Cast(_tokens_of(plan, constant), levels) for constant in constants]
    return casts


def for_comparisons(plan: Plan) -> list[Cast]:
    """Casts all operands of each comparison that would order an ordinal as text."""
    comparisons = [(node, levels) for node, levels in ordered_as_text(plan) if compares_order(node)]
    return [Cast(operand, levels) for node, levels in comparisons for operand in _operands(plan, node)]


def _operands(plan: Plan, comparison: Node) -> list[range]:
    """The tokens of each operand. There are none if DuckDB made the comparison itself, as it does for ANY."""
    span, word, depth = _tokens_of(plan, comparison), plan.word, depths(plan.tokens)
    while span and word(span.start) == "(" and closing(plan.tokens, span.start) == span[-1]:
        span = span[1:-1]
    if span and "comparison" in comparison:  # A join's condition.
        span = _with_bare_column(plan, span)
    separators = [at for at in span if depth[at] == depth[span.start] and word(at) in _SEPARATORS]
    if len(separators) != len(parts(comparison)) - 1 or "collate" in map(word, span):
        return []
    starts, stops = [span.start, *(at + 1 for at in separators)], [*separators, span.stop]
    if word(stops[0] - 1) == "not":  # NOT BETWEEN.
        stops[0] -= 1
    return list(map(range, starts, stops))


def _tokens_of(plan: Plan, expression: Node) -> range:
    """From its first token to its last, widened until the brackets balance."""
    spans = [span for part in walk(expression) if (span := plan.span(part))]
    if not spans or (stop := max(span.stop for span in spans)) > len(plan.tokens):
        return range(0)
    start, depth = min(span.start for span in spans), depths(plan.tokens)
    while start and depth[start] > min(depth[start : stop + 1]):
        start -= 1
    while stop < len(plan.tokens) and depth[stop] > depth[start]:
        stop += 1
    return range(start, stop)


def _with_bare_column(plan: Plan, span: range) -> range:
    """In a join's condition, the plan gives no place for a bare column such as `b.grade`.

    So if `<` or `>` stands beside the span, this adds it and the dotted name on its other side.
    """
    start, stop, word = span.start, span.stop, plan.word
    if word(stop) in ORDER_WORDS and word(stop + 1) not in ("any", "all", "some", "("):
        stop += 2
        while word(stop) == ".":
            stop += 2
    elif word(start - 1) in ORDER_WORDS and word(start - 2) != ")":
        start -= 2
        while word(start - 1) == ".":
            start -= 2
    return range(start, stop)
