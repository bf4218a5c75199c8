"""The columns that were made as labels for teaching. No metric reads them unless it is asked to."""

import json

from lamella.reading.snapshot import Snapshot
from lamella.store import settings
from lamella.store.schema import Connection

_KEY = "teaching_columns"
_GALLERY_COLUMN = "my_group"


def mark_for_teaching(connection: Connection, column: str) -> None:
    settings.put(connection, _KEY, json.dumps(sorted({*_marked(connection), column.strip()})))


def teaching_columns(snapshot: Snapshot) -> set[str]:
    """Those that were made for teaching, and the labels of every learned metric."""
    with snapshot.reading() as connection:
        names = [_GALLERY_COLUMN, *_marked(connection)]
    names += [column for name in snapshot.entries for column in labels_so_far(snapshot, name)]
    return {column.name for column in map(snapshot.collection.find, names) if column}


def labels_so_far(snapshot: Snapshot, name: str) -> list[str]:
    """The label columns of a metric, and of those that had its name before it."""
    if name not in snapshot.entries:
        return []
    stored = snapshot.entries[name].learning
    return sorted({stored.labels or "", *stored.earlier_labels} - {""})


def _marked(connection: Connection) -> list[str]:
    return list(json.loads(settings.get(connection, _KEY) or "[]"))
