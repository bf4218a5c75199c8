"""Makes `etching >= 'light'` compare levels. Left alone, DuckDB casts the ENUM to text, and goes by alphabet.

The plan shows each such cast. Where Lamella can, it casts the other side to the levels instead; whatever
still orders an ordinal as text after that is refused.
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from lamella.errors import InputError, some_of
from lamella.store.sql.plans import Node, Plan, is_operator, parts, type_of, walk
from lamella.store.sql.statements import Token, closing, depths
from lamella.store.text import enum_type, literal

Levels = tuple[str, ...]
Cast = tuple[range, Levels]
"""Tokens, and the levels that they must be cast to; with none, to text."""

_ORDERINGS = {"<", "<=", ">", ">=", "between"}
_ORDER_KINDS = ("COMPARE_LESS", "COMPARE_GREATER", "COMPARE_BETWEEN", "COMPARE_NOT_BETWEEN")
_ORDER_FUNCTIONS = re.compile(r"greatest|least|(^|_)(min|max)|sort|grade_up|list_aggr|median|quantile")


def numbers_to_cast(plan: Plan) -> list[Cast]:
    """In `grade >= 3`, which DuckDB refuses, the number names a level. Those of one test become text."""
    if not re.search(r"Cannot (compare|mix) values of type.*ENUM\(", plan.mistake or ""):
        return []
    words, casts = ["", *(token.word for token in plan.tokens), ""], list[Cast]()
    for at in range(plan.mistaken_from, len(plan.tokens)):
        is_number = plan.tokens[at].kind == "numeric_const" or words[at + 1] == "?" or words[at] == "$"
        first = at - (words[at] in ("-", "$"))
        if is_number and {words[first], words[at + 2]} & {*_ORDERINGS, "and"}:
            casts.append((range(first, at + 1), ()))
            if words[first] != "between":
                break
    return casts


def choices_to_cast(plan: Plan) -> list[Cast]:
    """Levels that `coalesce`, CASE, `greatest` or `least` offer beside an ordinal, so that it stays one."""
    casts = []
    for node in plan.nodes():
        if node.get("type") in ("OPERATOR_COALESCE", "CASE_EXPR") or _function(node) in ("greatest", "least"):
            options = [part for part in parts(node) if type_of(part)["id"] != "BOOLEAN"]
            levels = next(filter(None, (_levels_cast(plan, option) for option in options)), ())
            texts = [option for option in options if _constant(option) is not None]
            if levels and all(_constant(option) in levels for option in texts):
                casts += [(_extent(plan, option), levels) for option in texts]
    return casts


def comparisons_to_cast(plan: Plan) -> list[Cast]:
    """The operands of each `<`, `<=`, `>`, `>=` and BETWEEN that would order an ordinal as text."""
    found = [(node, levels) for node, levels in _orderings(plan) if _is_comparison(node)]
    return [(operand, levels) for node, levels in found for operand in _operands(plan, node)]


def with_casts(sql: str, tokens: list[Token], casts: list[Cast]) -> str:
    raw, inserted = sql.encode(), []
    for span, levels in {cast for cast in casts if cast[0]}:
        inserted.append((tokens[span[0]].start, 1, -len(span), " ("))
        inserted.append(
            (tokens[span[-1]].end, 0, len(span), f")::VARCHAR{f'::{enum_type(levels)}' if levels else ''} ")
        )
    for at, *_, text in sorted(inserted, reverse=True):
        raw = raw[:at] + text.encode() + raw[at:]
    return raw.decode()


def refuse_order_by_alphabet(plan: Plan, ordinals: dict[str, Levels]) -> None:
    by_name = {name.casefold(): levels for name, levels in ordinals.items()}
    words = [token.word for token in plan.unseen]
    unseen = (
        by_name[beside]
        for at, word in enumerate(words)
        if word in _ORDERINGS and {"cast_to_type", "enum"}.isdisjoint(words)
        for beside in words[max(at - 2, 0) : at + 4]
        if beside in by_name
    )
    for levels in (*(levels for _, levels in _orderings(plan)), *_escaped_orderings(plan), *unseen):
        column, highest = _column_with(levels, ordinals), literal(levels[-1])
        raise InputError(
            plan.mistake
            or f"This would order {column} by alphabet, not by its levels. Compare it directly with a level, "
            f"as in {column} >= {highest}, or cast the text: cast_to_type({highest}, {column})."
        )


def refuse_unknown_levels(plan: Plan, ordinals: dict[str, Levels]) -> None:
    for node in plan.nodes():
        if str(node.get("type", node.get("comparison"))).startswith("COMPARE_"):
            levels = next(filter(None, (_levels_cast(plan, part) for part in parts(node))), ())
            for text in map(_constant, parts(node)) if levels else ():
                if text is not None and text not in levels:
                    column = _column_with(levels, ordinals)
                    raise InputError(f"{text!r} is no level of {column}. Use {some_of(levels, 20)}.")


def _column_with(levels: Levels, ordinals: dict[str, Levels]) -> str:
    return next((name for name, known in ordinals.items() if known == levels), "the ordinal")


def _orderings(plan: Plan) -> Iterator[tuple[Node, Levels]]:
    """The nodes that order text made from an ordinal, with its levels."""
    for node in plan.nodes():
        if _is_comparison(node) or _ORDER_FUNCTIONS.search(_function(node)):
            found = sorted({levels for part in parts(node) for levels in _levels_lost(plan, part)}, key=len)
            for levels in found:
                if [level for level in found[-1] if level in levels] != list(levels):
                    raise InputError("These two ordinals have different levels, so neither is the greater.")
            if found:
                yield node, found[-1]


def _escaped_orderings(plan: Plan) -> Iterator[Levels]:
    """Ordinals that a subquery turns into text, which is then compared under its name or with a level."""
    for root in plan.roots:
        escaped: dict[Levels, set[str | None]] = {}
        for operator in filter(is_operator, walk(root)):
            expressions = [part for part in parts(operator) if not is_operator(part)]
            for node in filter(_is_comparison, (node for part in expressions for node in walk(part))):
                names = {p.get("alias", "") for p in parts(node) if p["type"] == "BOUND_REF" and _is_text(p)}
                for levels, aliases in escaped.items() if names else ():
                    if names & aliases or any(_constant(part) in levels for part in parts(node)):
                        yield levels
            for expression in expressions:
                for levels in _levels_lost(plan, expression):
                    escaped.setdefault(levels, set()).add(expression.get("alias") or None)


def _levels_lost(plan: Plan, node: Node) -> Iterator[Levels]:
    """Of the ordinals whose values this expression passes on without their order.

    After a written cast or `||` they are the user's text.
    """
    if levels := _levels_cast(plan, node):
        yield levels
    elif node.get("type") == "OPERATOR_CAST" and not plan.is_implicit_cast(node):
        return
    elif _is_text(node) and _function(node) != "||":
        for part in parts(node):
            yield from _levels_lost(plan, part)


def _levels_cast(plan: Plan, node: Node) -> Levels:
    """Of an ENUM that DuckDB casts to something that has another order."""
    if not plan.is_implicit_cast(node):
        return ()
    before, after = _levels_in(type_of(node["children"][0])), _levels_in(type_of(node))
    return before if before != after and _is_text(node) else ()


def _levels_in(kind: Any) -> Levels:
    """Of an ENUM, or of the first within a list or structure."""
    if isinstance(kind, dict) and kind.get("id") == "ENUM":
        return tuple(kind["type_info"]["values"])
    inner = kind.values() if isinstance(kind, dict) else kind if isinstance(kind, list) else ()
    return next(filter(None, map(_levels_in, inner)), ())


def _is_text(node: Node) -> bool:
    return "'VARCHAR'" in str(type_of(node))


def _is_comparison(node: Node) -> bool:
    return str(node.get("type", node.get("comparison"))).startswith(_ORDER_KINDS)


def _function(node: Node) -> str:
    return str(node.get("qname", {}).get("path", [""])[-1])


def _constant(node: Node) -> str | None:
    while node.get("type") == "OPERATOR_CAST":
        node = node["children"][0]
    value = node["value"].get("value") if node.get("type") == "VALUE_CONSTANT" else None
    if value is not None and type_of(node)["id"] == "DECIMAL":  # The plan has it without its point.
        return (
            str(Decimal(value).scaleb(-type_of(node)["type_info"]["scale"])) if type(value) is int else None
        )
    return None if value is None else str(value)


def _extent(plan: Plan, node: Node) -> range:
    """All of an expression's tokens, with the brackets that they open or close."""
    spans = [span for part in walk(node) if (span := plan.span(part))]
    if not spans or (end := max(span.stop for span in spans)) > len(plan.tokens):
        return range(0)
    start, depth = min(span.start for span in spans), depths(plan.tokens)
    while start and depth[start] > min(depth[start : end + 1]):
        start -= 1
    while end < len(plan.tokens) and depth[end] > depth[start]:
        end += 1
    return range(start, end)


def _operands(plan: Plan, comparison: Node) -> list[range]:
    """Nothing if the comparison is not written out, as one that DuckDB has made from ANY is not."""
    extent, tokens = _extent(plan, comparison), plan.tokens
    while extent and tokens[extent.start].text == "(" and closing(tokens, extent.start) == extent[-1]:
        extent = extent[1:-1]
    if extent and "comparison" in comparison:
        extent = _with_other_side(tokens, extent)
    depth = depths(tokens)
    cuts = [
        at for at in extent if depth[at] == depth[extent.start] and tokens[at].word in {*_ORDERINGS, "and"}
    ]
    if len(cuts) != len(parts(comparison)) - 1 or "collate" in (tokens[at].word for at in extent):
        return []
    ends = [cuts[0] - (tokens[cuts[0] - 1].word == "not"), *cuts[1:], extent.stop]
    return [range(start + 1, end) for start, end in zip([extent.start - 1, *cuts], ends, strict=True)]


def _with_other_side(tokens: list[Token], extent: range) -> range:
    """A join's condition does not say where a bare column stands. It is the name across the operator."""
    words, start, stop = (
        ["", "", *(token.word for token in tokens), "", ""],
        extent.start + 2,
        extent.stop + 2,
    )
    if words[stop] in _ORDERINGS and words[stop + 1] not in ("any", "all", "some", "("):
        stop += 2
        while words[stop] == ".":
            stop += 2
    elif words[start - 1] in _ORDERINGS and words[start - 2] != ")":
        start -= 2
        while words[start - 1] == ".":
            start -= 2
    return range(start - 2, stop - 2)
