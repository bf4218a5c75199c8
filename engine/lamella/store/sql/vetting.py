"""Readies a user's statement, and refuses one that DuckDB would run with a meaning that nobody intends."""

from typing import Any

from lamella.errors import InputError
from lamella.store import collections
from lamella.store.schema import Connection
from lamella.store.sql import ordinals
from lamella.store.sql.plans import Node, Plan, is_operator, parts, type_of
from lamella.store.sql.statements import tokenize

_FILTER_WORDS = {"where", "having", "qualify", "on", "cond", "filter", "when"}
_LOGIC = ("CONJUNCTION_AND", "CONJUNCTION_OR", "OPERATOR_NOT", "CASE_EXPR", "BOUND_AGGREGATE")


def vetted(connection: Connection, statement: str, parameters: Any = None) -> str:
    """One statement, in which ordinals compare by level and every filter is a condition."""
    levels, tokens = collections.ordinals(connection), tokenize(statement)
    if not tokens or (not levels and _FILTER_WORDS.isdisjoint(token.word for token in tokens)):
        return statement
    plan = Plan(connection, tokens, parameters)

    def cast(casts: list[ordinals.Cast]) -> bool:
        nonlocal statement, plan
        if casts:
            statement = ordinals.with_casts(statement, plan.tokens, casts)
            plan = Plan(connection, tokenize(statement), parameters)
        return bool(casts)

    if levels:
        while cast(ordinals.numbers_to_cast(plan)):
            pass
        ordinals.refuse_unknown_levels(plan, levels)
        cast(ordinals.choices_to_cast(plan))
        cast(ordinals.comparisons_to_cast(plan))
        ordinals.refuse_order_by_alphabet(plan, levels)
    _refuse_values_as_conditions(plan)
    return statement


def _refuse_values_as_conditions(plan: Plan) -> None:
    """DuckDB takes any number but 0 for true, so `id = 1 OR 2` would hold for every row."""
    for node in plan.nodes():
        if (is_operator(node) and node["type"] != "LOGICAL_PROJECTION") or node.get("type") in _LOGIC:
            for cast in filter(_makes_boolean, parts(node)):
                if plan.is_implicit_cast(cast):
                    span = plan.span(cast)
                    text = " ".join(token.text for token in plan.tokens[span.start : span.stop]) or "it"
                    raise InputError(
                        f"A filter must be true or false for each row, but {text} is of the type "
                        f"{type_of(cast['children'][0])['id']}. Write a comparison, such as: size > 3"
                    )


def _makes_boolean(node: Node) -> bool:
    if node.get("type") != "OPERATOR_CAST" or type_of(node)["id"] != "BOOLEAN":
        return False
    return type_of(node["children"][0])["id"] not in ("BOOLEAN", "NULL")
