"""The answers behind predictions and outliers."""

from collections import Counter
from typing import Any

from lamella.results import Result
from lamella.web.catalogue import Catalogue
from lamella.web.gallery import Gallery
from lamella.web.parameters import Parameters
from lamella.web.searching import MOST_CARDS, query_of


def predict(_: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    """The surest or least sure predictions for the items that have no label."""
    found = catalogue.archive.predict(**_labelled(given), **scope(catalogue, given))
    records = [each for each in records_of(found) if each["prediction"] is not None]
    withheld, only = len(found) - len(records), given.optional("only")
    counts = Counter(_text(each["prediction"]) for each in records if found.scale != "numbers")
    records = [each for each in records if only is None or _text(each["prediction"]) == only]
    records.sort(key=_sureness, reverse=not given.flag("unsure"))
    shown = records[: given.whole("k", 24, 1, MOST_CARDS)]
    return {
        "scale": found.scale,
        "unlabelled": len(found),
        "withheld": withheld,
        "all": [{key: each[key] for key in ("id", "prediction", "confidence")} for each in records],
        "counts": counts.most_common(100),
        "confusion": found.confusion
        and [[_text(a), _text(b), items] for a, b, items in found.confusion.rows()],
        "notes": _sentences(found.notes),
        "items": catalogue.cards(each["id"] for each in shown),
        "records": [_with_neighbours(catalogue, each) for each in shown],
    }


def predict_one(gallery: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    """For a query as it is searched: within its box or its range."""
    query = query_of(gallery, catalogue, given, given.region())
    found = catalogue.archive.predict(
        [query], **_labelled(given), metric=given.optional("metric"), range=given.range()
    )
    notes = _sentences(found.notes)
    if given.region():
        notes.append("This is for the box. The score and the confidence were measured on whole images.")
    return {"scale": found.scale, "record": _with_neighbours(catalogue, records_of(found)[0]), "notes": notes}


def outliers(_: Gallery, catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    labelled = _labelled(given) if given.optional("labels") else {}
    found = catalogue.archive.outliers(
        given.whole("k", 24, 1, MOST_CARDS), **labelled, **scope(catalogue, given)
    )
    columns = catalogue.leading(given.optional("metric"), [given.text("labels", "")])
    return {
        "items": catalogue.cards(found.ids, columns=columns),
        "columns": columns,
        "typical": catalogue.medians(columns),
        "records": records_of(found),
        "scale": found.scale,
        "notes": _sentences(found.notes),
    }


def scope(catalogue: Catalogue, given: Parameters) -> dict[str, Any]:
    return {"where": catalogue.mask(given.text("where", "")), "metric": given.optional("metric")}


def records_of(found: Result) -> list[dict[str, Any]]:
    columns = found.columns
    return [dict(zip(columns, row, strict=True)) for row in found.rows()]


def _with_neighbours(catalogue: Catalogue, record: dict[str, Any]) -> dict[str, Any]:
    return record | {"id": None, "neighbours": catalogue.cards(record["neighbours"], columns=())}


def _sentences(notes: Any) -> list[str]:
    """Without the notes that are tables. The page draws its own."""
    return [note for note in notes if "\n" not in note]


def _sureness(record: dict[str, Any]) -> tuple[float, float]:
    """A key to sort by. Predicted numbers all have the same confidence, so the narrowest interval wins."""
    low, high = record.get("low"), record.get("high")
    return record["confidence"] or 0, low - high if isinstance(low, float) and isinstance(high, float) else 0


def _labelled(given: Parameters) -> dict[str, Any]:
    return {"labels": given.text("labels"), "group": given.optional("apart")}


def _text(label: object) -> str:
    """A label as JavaScript would write it."""
    if isinstance(label, bool):
        return str(label).lower()
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)
