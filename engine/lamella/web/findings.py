"""The answers behind predictions, outliers and duplicates."""

from collections import Counter
from typing import Any

from lamella.results import Result
from lamella.web.catalogue import Catalogue
from lamella.web.gallery import Gallery
from lamella.web.parameters import Parameters
from lamella.web.searching import MOST_CARDS, query_of


def predict(gallery: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    """For one query, or for the surest or least sure of the items that have no label."""
    one = given.optional("id") or given.optional("upload")
    found = catalogue.archive.predict(
        [query_of(gallery, catalogue, given)] if one else None, **_labelled(given), **_scope(catalogue, given)
    )
    records = [each for each in _records(found) if each["prediction"] is not None]
    only = given.optional("only")
    counts = Counter(_text(each["prediction"]) for each in records if found.scale != "numbers")
    records = [each for each in records if only is None or _text(each["prediction"]) == only]
    records.sort(key=_sureness, reverse=not given.flag("unsure"))
    shown = records[: given.whole("k", 24, 1, MOST_CARDS)]
    return {
        "scale": found.scale,
        "total": len(records),
        "counts": counts.most_common(100),
        "confusion": found.confusion
        and [[_text(a), _text(b), items] for a, b, items in found.confusion.rows()],
        "notes": [gallery.uploads.unnamed(note) for note in found.notes if "\n" not in note],
        "items": [] if one else catalogue.cards(each["id"] for each in shown),
        "records": [
            each | {"id": None, "neighbours": catalogue.cards(each["neighbours"], columns=0)}
            for each in shown
        ],
    }


def outliers(_: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    labelled = _labelled(given) if given.optional("labels") else {}
    found = catalogue.archive.outliers(
        given.whole("k", 24, 1, MOST_CARDS), **labelled, **_scope(catalogue, given)
    )
    notes = [note for note in found.notes if "\n" not in note]
    return {
        "items": catalogue.cards(found.ids),
        "records": _records(found),
        "scale": found.scale,
        "notes": notes,
    }


def duplicates(_: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    found = catalogue.archive.duplicates(
        within=given.number("within", "A distance"), **_scope(catalogue, given)
    )
    shown = _records(found)[:MOST_CARDS]
    return {
        "items": catalogue.cards(each["id"] for each in shown),
        "records": shown,
        "groups": len(found.groups),
        "copies": found.copies,
        "notes": found.notes,
    }


def _sureness(record: dict[str, Any]) -> tuple[float, float]:
    """A key to sort by. Predicted numbers all have the same confidence, so the narrowest interval wins."""
    low, high = record.get("low"), record.get("high")
    return record["confidence"] or 0, low - high if isinstance(low, float) and isinstance(high, float) else 0


def _labelled(given: Parameters) -> dict[str, Any]:
    return {"labels": given.text("labels"), "group": given.optional("apart")}


def _scope(catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    return {"where": catalogue.mask(given.text("where", "")), "metric": given.optional("metric")}


def _records(found: Result) -> list[dict[str, Any]]:
    columns = found.columns
    return [dict(zip(columns, row, strict=True)) for row in found.rows()]


def _text(label: object) -> str:
    """A label as JavaScript would write it."""
    return (
        str(label).lower()
        if isinstance(label, bool)
        else str(label).removesuffix(".0" * isinstance(label, float))
    )
