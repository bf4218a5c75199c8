"""Labels that only repeat a prediction. They agree with the labels behind it, so they would raise a score."""

import json
from collections.abc import Mapping
from typing import Any
from zlib import crc32

import numpy as np

from lamella.arrays import Mask
from lamella.metrics.learned.components.inputs import level_text, stored_items
from lamella.reading.snapshot import Snapshot
from lamella.store import items, settings
from lamella.store.schema import Connection

_KEY = "accepted_predictions"


def mark_accepted(connection: Connection, column: str, values: Mapping[str, Any]) -> None:
    """Each item's number is kept with a checksum, so a label that is changed later counts again."""
    marks = json.loads(settings.get(connection, _KEY) or "{}")
    own = marks.setdefault(column.strip().casefold(), {})
    own |= {
        str(number): _checksum(values[each])
        for each, number in items.numbers_of(connection, [*values]).items()
    }
    settings.put(connection, _KEY, json.dumps(marks))


def accepted_predictions(snapshot: Snapshot, column: str) -> Mask:
    """The items whose label was marked as accepted, or was taken from a column that `predict` saved.

    Labels that were checked one by one would contradict such a column about as often as its confidence says.
    """
    collection, accepted = snapshot.collection, np.zeros(snapshot.count, np.bool_)
    with snapshot.reading() as connection:
        marks = json.loads(settings.get(connection, _KEY) or "{}").get(column.strip().casefold(), {})
    saved = [
        c.name
        for c in collection.columns
        if c.role == "prediction" and collection.find(f"{c.name}_confidence")
    ]
    if not (marks or saved) or collection.find(column) is None or collection.column(column).name in saved:
        return accepted
    stored = stored_items(snapshot, [column, *saved, *(f"{name}_confidence" for name in saved)])

    def texts(name: str) -> Any:
        codes, levels = stored.levels(name)
        return np.array([*levels, ""], object)[codes]

    labels = texts(column)
    if marks:
        accepted |= [
            marks.get(str(n)) == _checksum(text) for n, text in zip(snapshot.numbers, labels, strict=True)
        ]
    for name in saved:
        both = (labels != "") & ((predicted := texts(name)) != "")
        expected = np.nansum(1 - stored.numbers(f"{name}_confidence")[both])
        if np.sum(both & (labels != predicted)) <= expected / 2:
            accepted |= both & (labels == predicted)
    return np.asarray(accepted & (labels != ""))


def _checksum(value: Any) -> int:
    return crc32(level_text(value).encode())
