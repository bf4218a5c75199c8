"""Groups, kept in an ordinary column, and learning from them."""

from typing import Any

import pyarrow.compute as pc

from lamella.errors import InputError
from lamella.web import facets
from lamella.web.catalogue import Catalogue
from lamella.web.gallery import Gallery
from lamella.web.parameters import Parameters

SHOWN_MEMBERS = 14


class UnconfirmedError(InputError):
    """The write would change something of the user's. The page asks, then sends it again as `confirmed`."""


def groups(_: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    column = catalogue.find(given.text("column"))
    if column is None:
        return {"groups": [], "distinct": 0}
    counts = facets.value_counts(column, catalogue.table[column.name])
    labels, listed = facets.as_text(catalogue.table[column.name]).combine_chunks(), []
    for name, count in sorted(list(counts.items())[: facets.LISTED_VALUES]):
        members = pc.indices_nonzero(pc.equal(labels, name))[:SHOWN_MEMBERS].to_pylist()
        listed.append({"name": name, "count": count, "items": catalogue.cards_at(members)})
    return {"groups": listed, "distinct": len(counts)}


def assign(gallery: Gallery, given: Parameters) -> dict[str, Any]:
    """Put items in a group; with no group, take them out of theirs."""
    name, ids = given.text("column"), given.texts("ids")
    group = (given.optional("group") or "").strip() or None
    with gallery.teaching:
        catalogue = gallery.catalogue(None)
        if column := catalogue.find(name):
            is_text = catalogue.table[column.name].type == "string"
            if column.role != "attribute" or not (column.levels or is_text):
                raise InputError(f"The column {column.name!r} cannot hold groups. Give a new column's name.")
            if not given.flag("confirmed"):
                raise UnconfirmedError(
                    f"The archive already has a column {column.name!r}. "
                    f"This replaces its values for {len(ids):,} item{'s' * (len(ids) > 1)}."
                )
        gallery.archive.annotate(name, dict.fromkeys(ids, group), teaching=column is None)
    return {}


def learn(gallery: Gallery, given: Parameters) -> dict[str, Any]:
    column, name = given.text("column"), given.text("name").strip()
    with gallery.teaching:
        if name in gallery.archive.metrics and not given.flag("confirmed"):
            raise UnconfirmedError(f"The archive already has a metric {name!r}. This replaces it.")
        report = gallery.archive.learn(labels=column, name=name, group=given.optional("apart"))
    return {"metric": report.name}


def lesson(_: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    """A learned metric's weights, and its scores when it was made."""
    metric = catalogue.metric(given.text("metric"))
    if metric.kind != "learned":
        raise InputError(
            f"{metric.name!r} was not learned from groups. Press Learn to make a metric that is."
        )
    return {"weights": [(name, weight) for name, _, weight in metric.rows()], **metric.held_out}
