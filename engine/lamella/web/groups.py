"""Groups, which are the values of an ordinary column."""

from collections import Counter
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lamella.errors import InputError, LamellaError, NotFoundError
from lamella.web import facets
from lamella.web.catalogue import Catalogue
from lamella.web.gallery import Gallery
from lamella.web.journal import Step
from lamella.web.parameters import Parameters
from lamella.web.wording import counted

LISTED_GROUPS, SHOWN_MEMBERS = 100, 9


def groups(_: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    """A column's groups. Of very many, it lists the largest and the smallest, where a new one would be."""
    name = given.text("column")
    if (column := catalogue.find(name)) is None:
        return {"column": name, "groups": [], "distinct": 0, "renamable": True, "refusal": None}
    counts, listed = facets.value_counts(column, catalogue.table[column.name]), []
    names, labels = list(counts), _labels(catalogue, name)
    for group in dict.fromkeys(names[: LISTED_GROUPS // 2] + names[-LISTED_GROUPS // 2 :]):
        shown = pc.indices_nonzero(pc.equal(labels, group))[:SHOWN_MEMBERS].to_pylist()
        listed.append({"name": group, "count": counts[group], "items": catalogue.cards_at(shown, columns=())})
    return {
        "column": column.name,
        "groups": listed,
        "distinct": len(counts),
        "renamable": column.scale not in ("ordinal", "boolean"),
        "refusal": _refusal(catalogue, name),
    }


def members(_: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    return {"ids": _members(catalogue, given.text("column"), given.text("group"))}


def assign(gallery: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    """Put the `ids`, or all of the group `whole`, in a `group`. With none, take them out of theirs."""
    column, whole = given.text("column").strip(), given.optional("whole")
    if refusal := _refusal(catalogue, column):
        raise InputError(refusal)
    value, group = _value(gallery, catalogue, column, given.text("group", ""))
    ids = given.texts("ids") if whole is None else _members(catalogue, column, whole)
    if not (ids := [each for each in dict.fromkeys(ids) if each in catalogue.positions]):
        raise NotFoundError("Those items are no longer there. Nothing was changed.")
    positions = [catalogue.positions[each] for each in ids]
    labels = dict(zip(ids, _labels(catalogue, column).take(positions).to_pylist(), strict=True))
    moving = [each for each in ids if (labels[each] or None) != group]
    if given.flag("ungrouped"):
        moving = [each for each in moving if not labels[each]]
    if not moving:
        return {"message": "Nothing needed to change."}

    taken, size = Counter(filter(None, map(labels.get, moving))), _counted(moving)
    origins = ", ".join(f"{number:,} in {name!r}" for name, number in taken.most_common(4))
    origins += f" and {counted(len(taken) - 4, 'more group')}" * (len(taken) > 4)
    if whole is not None and group is None:
        given.require_consent(f"Delete the group {whole!r}? This clears {column} for {size}.", "Delete")
        done = f"Deleted the group {whole!r}"
    elif whole is not None and group is not None and _members(catalogue, column, group):
        given.require_consent(f"There is a group {group!r} already. Merge {whole!r} into it?", "Merge")
        done = f"Merged {whole!r} into {group!r}"
    elif whole is not None:
        done = f"Renamed {whole!r} to {group!r}"
    elif group is None:
        if len(moving) > 1:
            given.require_consent(f"This clears {column} for {size}: {origins}.", "Ungroup")
        done = f"Took {size} out of {', '.join(map(repr, taken)) if len(taken) < 3 else 'their groups'}"
    else:
        if taken:
            question = (
                f"This takes items from other groups of {column}, and puts them in {group!r}: {origins}."
            )
            given.require_consent(question, f"Move {taken.total():,}", len(moving) - taken.total())
        done = f"Put {size} in {group!r}" + f", {taken.total():,} from other groups" * bool(taken)
    _write(
        gallery, catalogue, given, column, dict.fromkeys(moving, value), done := f"{done} (column {column})"
    )
    return {"message": f"{done}."}


def accept(gallery: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    """Give each of the `ids` the label that was predicted for it, in `groups`."""
    column, ids, predicted = given.text("column"), given.texts("ids"), given.texts("groups")
    if refusal := _refusal(catalogue, column) or (len(ids) != len(predicted) and "Each id needs its group."):
        raise InputError(refusal)
    values, now = (
        {group: _value(gallery, catalogue, column, group)[0] for group in set(predicted)},
        _values(catalogue, column, ids),
    )
    after = {
        each: values[group]
        for each, group in zip(ids, predicted, strict=True)
        if now.get(each, values[group]) != values[group]
    }
    if not after:
        return {"message": "Nothing needed to change."}
    if replaced := [each for each in after if now[each] is not None]:
        change = f": {now[replaced[0]]!r} becomes {after[replaced[0]]!r}" * (len(replaced) == 1)
        given.require_consent(f"This replaces the {column} of {_counted(replaced)}{change}.", "Replace")
    _write(
        gallery,
        catalogue,
        given,
        column,
        after,
        done := f"Accepted the predicted {column} of {_counted(list(after))}",
        accepted=True,
    )
    return {"message": f"{done}."}


def _write(
    gallery: Gallery,
    catalogue: Catalogue,
    given: Parameters,
    column: str,
    after: dict[str, Any],
    description: str,
    accepted: bool = False,
) -> None:
    archive, collection, before = gallery.archive, catalogue.name, _values(catalogue, column, list(after))
    is_new = column.casefold() not in map(str.casefold, archive.sql("FROM items LIMIT 0").columns)
    archive.annotate(column, after, teaching=is_new, accepted=accepted)
    after = _values(gallery.catalogue(collection), column, list(after))  # In the type that the column has.

    def swap(old: dict[str, Any], new: dict[str, Any], accepted: bool = False) -> str:
        now = _values(gallery.catalogue(collection), column, list(old))
        if untouched := {each: new[each] for each in now if now[each] == old[each]}:
            archive.annotate(column, untouched, accepted=accepted)
        left = [each for each in old if each not in untouched]
        return f"What was changed elsewhere since stays as it is: {_counted(left)}." if left else ""

    def undo() -> str:
        remark, quoted = swap(after, before), '"' + column.replace('"', '""') + '"'
        with suppress(LamellaError):  # An empty column that has to stay does no harm.
            if is_new and archive.sql(f"SELECT count({quoted}) FROM items").fetchone() == (0,):
                archive.sql(f"ALTER TABLE items DROP {quoted}")
        return remark

    gallery.journal.record(
        Step(description, given.text("view", ""), undo, lambda: swap(before, after, accepted))
    )


def _refusal(catalogue: Catalogue, name: str) -> str | None:
    if (column := catalogue.find(name)) is None:
        return None
    if column.role != "attribute":
        return (
            f"{column.name!r} is one of the archive's {column.role} columns, so its groups cannot be edited."
        )
    kind = catalogue.table[column.name].type
    if column.scale == "categorical" and not (pa.types.is_string(kind) or pa.types.is_null(kind)):
        return f"The values of {column.name!r} are no labels, so they cannot be edited here."
    return None


def _value(gallery: Gallery, catalogue: Catalogue, name: str, typed: str) -> tuple[Any, str | None]:
    """A group's name as a value of the column's type, and as the page shows that."""
    if not typed.strip():
        return None, None
    # Collections share a column of one name, so another one may have set its type.
    others = map(gallery.catalogue, gallery.archive.collections)
    catalogue = catalogue if catalogue.find(name) else next((c for c in others if c.find(name)), catalogue)
    if (column := catalogue.find(name)) is None or column.scale in ("categorical", "ordinal"):
        typed = typed if _members(catalogue, name, typed) else typed.strip()
        return typed, typed
    try:
        value = pa.chunked_array([[typed.strip()]]).cast(catalogue.table[column.name].type)
    except pa.ArrowException:
        wanted = {"boolean": "true or false", "time": "dates such as 2024-07-01"}.get(column.scale, "numbers")
        whole = "whole " * pa.types.is_integer(catalogue.table[column.name].type)
        raise InputError(
            f"The groups of {column.name!r} are {whole}{wanted}, so none can be {typed!r}."
        ) from None
    return value[0].as_py(), facets.as_text(value)[0].as_py()


def _labels(catalogue: Catalogue, name: str) -> pa.Array:
    if (column := catalogue.find(name)) is None:
        return pa.nulls(len(catalogue.ids), pa.string())
    return facets.as_text(catalogue.table[column.name]).combine_chunks()


def _members(catalogue: Catalogue, column: str, group: str) -> list[str]:
    return list(catalogue.table["id"].filter(pc.equal(_labels(catalogue, column), group)).to_pylist())


def _values(catalogue: Catalogue, name: str, ids: list[str]) -> dict[str, Any]:
    """The column's value for each of these ids that the archive still has."""
    column = catalogue.find(name)
    values = catalogue.table[column.name].to_pylist() if column else [None] * len(catalogue.ids)
    return {each: values[catalogue.positions[each]] for each in ids if each in catalogue.positions}


def _counted(ids: list[str]) -> str:
    return ids[0] if len(ids) == 1 else f"{len(ids):,} items"
