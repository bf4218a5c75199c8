"""Finds the places where DuckDB would order an ordinal by alphabet.

An ordinal is stored as an ENUM. In `etching >= 'light'`, DuckDB silently casts it to text, so 'heavy' comes
before 'light'. The plan shows each such cast. `ordinal_casts` mends most of them, and the rest are refused.
"""

import re
from collections.abc import Iterator

from lamella.errors import InputError, some_of
from lamella.store.sql.plans import (
    Levels,
    Node,
    Plan,
    constant_text,
    function_name,
    is_operator,
    kind_of,
    levels_in,
    parts,
    type_of,
    walk,
)
from lamella.store.text import literal

ORDER_WORDS = {"<", "<=", ">", ">=", "between"}
_ORDER_KINDS = ("COMPARE_LESS", "COMPARE_GREATER", "COMPARE_BETWEEN", "COMPARE_NOT_BETWEEN")
_ORDER_FUNCTIONS = re.compile(r"greatest|least|(^|_)(min|max)|sort|grade_up|list_aggr|median|quantile")


def refuse_unknown_levels(plan: Plan, ordinals: dict[str, Levels]) -> None:
    """`etching = 'lite'` would silently match nothing."""
    for node in plan.nodes():
        if kind_of(node).startswith("COMPARE_") and (levels := levels_cast_to_text(plan, parts(node))):
            for text in map(constant_text, parts(node)):
                if text is not None and text not in levels:
                    column = _column_with(levels, ordinals)
                    raise InputError(f"{text!r} is no level of {column}. Use {some_of(levels, 20)}.")


def refuse_order_by_alphabet(plan: Plan, ordinals: dict[str, Levels]) -> None:
    found = [
        *(levels for _, levels in ordered_as_text(plan)),
        *(levels for root in plan.roots for levels in _ordered_after_subquery(plan, root)),
        *_ordered_outside_plan(plan, ordinals),
    ]
    if found:
        column, highest = _column_with(found[0], ordinals), literal(found[0][-1])
        raise InputError(
            plan.error
            or f"This would order {column} by alphabet, not by its levels. Compare it directly with a level, "
            f"as in {column} >= {highest}, or cast the text: cast_to_type({highest}, {column})."
        )


def _column_with(levels: Levels, ordinals: dict[str, Levels]) -> str:
    return next((name for name, known in ordinals.items() if known == levels), "the ordinal")


def ordered_as_text(plan: Plan) -> Iterator[tuple[Node, Levels]]:
    """The comparisons, and calls such as `max`, that order an ordinal as text; each with its levels.

    Two ordinals can be compared if the levels of one are among those of the other, in the same order.
    """
    for node in plan.nodes():
        if not (compares_order(node) or _ORDER_FUNCTIONS.search(function_name(node))):
            continue
        if found := {levels for part in parts(node) for levels in _ordinals_in_text(plan, part)}:
            longest = max(found, key=len)
            if any(tuple(level for level in longest if level in levels) != levels for levels in found):
                raise InputError("These two ordinals have different levels, so neither is the greater.")
            yield node, longest


def _ordered_after_subquery(plan: Plan, root: Node) -> Iterator[Levels]:
    """Ordinals that an inner query turns into text, which an outer query then orders.

    The plan does not say where a column of text came from. It counts as the ordinal if it has the name that
    the inner query gave, or if it is compared with one of the levels.
    """
    names_so_far: dict[Levels, set[str | None]] = {}
    for operator in filter(is_operator, walk(root)):  # Inner queries come first.
        expressions = [part for part in parts(operator) if not is_operator(part)]
        for comparison in filter(compares_order, (node for each in expressions for node in walk(each))):
            operands = parts(comparison)
            columns = {each.get("alias", "") for each in operands if _is_text_column(each)}
            constants = set(map(constant_text, operands))
            for levels, names in names_so_far.items():
                if columns and (columns & names or constants & set(levels)):
                    yield levels
        for expression in expressions:
            for levels in _ordinals_in_text(plan, expression):
                names_so_far.setdefault(levels, set()).add(expression.get("alias") or None)


def _ordered_outside_plan(plan: Plan, ordinals: dict[str, Levels]) -> Iterator[Levels]:
    """Where there is no plan, as in a PIVOT: ordinals whose names stand next to `<`, `>` or BETWEEN."""
    by_name = {name.casefold(): levels for name, levels in ordinals.items()}
    words = [token.word for token in plan.unplanned]
    if "cast_to_type" in words or "enum" in words:
        return
    for at, word in enumerate(words):
        if word in ORDER_WORDS:
            yield from (by_name[near] for near in words[max(at - 2, 0) : at + 4] if near in by_name)


def _ordinals_in_text(plan: Plan, expression: Node) -> Iterator[Levels]:
    """The levels of each ordinal that an expression passes on as text.

    A user who writes a cast or `||` wants text, so the search stops there.
    """
    is_written_cast = expression.get("type") == "OPERATOR_CAST" and not plan.is_implicit_cast(expression)
    if levels := levels_cast_to_text(plan, [expression]):
        yield levels
    elif _holds_text(expression) and not is_written_cast and function_name(expression) != "||":
        for part in parts(expression):
            yield from _ordinals_in_text(plan, part)


def levels_cast_to_text(plan: Plan, expressions: list[Node]) -> Levels:
    """The levels of the first of these expressions that is DuckDB's own cast of an ordinal to text."""
    for cast in filter(plan.is_implicit_cast, expressions):
        levels = levels_in(type_of(cast["children"][0]))
        if levels and levels != levels_in(type_of(cast)) and _holds_text(cast):
            return levels
    return ()


def compares_order(node: Node) -> bool:
    """Whether it is `<`, `<=`, `>`, `>=` or BETWEEN."""
    return kind_of(node).startswith(_ORDER_KINDS)


def _holds_text(node: Node) -> bool:
    """Also within a list or a structure."""
    return "'VARCHAR'" in str(type_of(node))


def _is_text_column(node: Node) -> bool:
    return node["type"] == "BOUND_REF" and _holds_text(node)
