"""Prepares a user's statement, and refuses one that DuckDB would run with a meaning that nobody intends."""

from typing import Any

from lamella.errors import InputError
from lamella.store import collections, text
from lamella.store.schema import Connection
from lamella.store.sql import ordinal_casts, ordinals
from lamella.store.sql.plans import Node, Plan, constant_text, is_operator, kind_of, levels_in, parts, type_of
from lamella.store.sql.statements import tokenize

_FILTER_WORDS = {"where", "having", "qualify", "on", "cond", "filter", "when"}
_LOGIC = ("CONJUNCTION_AND", "CONJUNCTION_OR", "OPERATOR_NOT", "CASE_EXPR", "BOUND_AGGREGATE")


def vetted(connection: Connection, statement: str, parameters: Any = None) -> str:
    """One statement, in which ordinals compare by level and every filter is a condition."""
    levels, tokens = collections.ordinals(connection), tokenize(statement)
    if not tokens or (not levels and _FILTER_WORDS.isdisjoint(token.word for token in tokens)):
        return statement
    plan = Plan(connection, tokens, parameters)

    def insert(casts: list[ordinal_casts.Cast]) -> None:
        nonlocal statement, plan
        if casts:
            statement = ordinal_casts.with_casts(statement, plan.tokens, casts)
            plan = Plan(connection, tokenize(statement), parameters)

    if levels:
        while casts := ordinal_casts.for_numbers(plan):
            insert(casts)
        ordinals.refuse_unknown_levels(plan, levels)
        insert(ordinal_casts.for_choices(plan))
        insert(ordinal_casts.for_comparisons(plan))
        ordinals.refuse_order_by_alphabet(plan, levels)
    _refuse_values_as_conditions(plan)
    _refuse_codes_as_numbers(connection, plan)
    return statement


def _refuse_values_as_conditions(plan: Plan) -> None:
    """DuckDB takes any number but 0 for true, so `id = 1 OR 2` would hold for every row."""
    for node in plan.nodes():
        if (is_operator(node) and node["type"] != "LOGICAL_PROJECTION") or node.get("type") in _LOGIC:
            for cast in filter(_makes_boolean, parts(node)):
                if plan.is_implicit_cast(cast):
                    span = plan.span(cast)
                    typed = " ".join(token.text for token in plan.tokens[span.start : span.stop]) or "it"
                    raise InputError(
                        f"A filter must be true or false for each row, but {typed} is of the type "
                        f"{type_of(cast['children'][0])['id']}. Write a comparison, such as: size > 3"
                    )


def _makes_boolean(node: Node) -> bool:
    if node.get("type") != "OPERATOR_CAST" or type_of(node)["id"] != "BOOLEAN":
        return False
    return type_of(node["children"][0])["id"] not in ("BOOLEAN", "NULL")


def _refuse_codes_as_numbers(connection: Connection, plan: Plan) -> None:
    """For `lot = 1.10`, DuckDB turns the column into numbers, and so finds the lot 1.1 as well.

    For `lot = 1` it rounds them, too.
    """
    comparisons = (list(parts(node)) for node in plan.nodes() if kind_of(node).startswith("COMPARE_"))
    for cast, operands in ((c, each) for each in comparisons for c in filter(plan.is_implicit_cast, each)):
        column = cast["children"][0]
        name, wanted = column.get("alias") or "lot", type_of(cast)["id"]
        if (wanted in ("DECIMAL", "FLOAT", "DOUBLE") and _may_hold_equal_numbers(column)) or (
            "INT" in wanted and type_of(column)["id"] == "VARCHAR" and _rounds_to(connection, name, operands)
        ):
            raise InputError(
                f"{name} holds text, in which 1.10 and 1.1 are different values. Compare it with text in "
                f"quotes, as in {name} = '1.10', or make it a number: {name}::DOUBLE = 1.1"
            )


def _rounds_to(connection: Connection, column: str, operands: list[Node]) -> bool:
    """Whether a column of `items` holds a fraction that would be taken for one of the constants."""
    title = column.rpartition(".")[2].strip('"')
    if title.casefold() not in map(str.casefold, collections.column_types(connection)):
        return False
    query = f"""FROM archive.items WHERE try_cast({text.name(title)} AS DOUBLE) % 1 <> 0
        AND list_contains(?::VARCHAR[], try_cast({text.name(title)} AS BIGINT)::VARCHAR) LIMIT 1"""
    return bool(connection.execute(query, [list(map(constant_text, operands))]).fetchall())


def _may_hold_equal_numbers(column: Node) -> bool:
    if column["type"] != "BOUND_REF":
        return False
    from lamella_ingest.tables.ordinals import level_key  # Imports Arrow, which few filters need.

    levels = levels_in(type_of(column))
    return type_of(column)["id"] == "VARCHAR" or len(set(map(level_key, levels))) < len(levels)
