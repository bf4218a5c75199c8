"""A value that a query names is used or refused, never ignored."""

from collections.abc import Iterable

from lamella.errors import InputError, some_of
from lamella.queries import NewItem, Query
from lamella.reading.snapshot import Snapshot
from lamella.store.metrics import Entry

_GAPS = ("", "None", "nan", "<NA>", "NaT")


def require_read(
    snapshot: Snapshot, metric_name: str | None, queries: Iterable[Query], also_read: Iterable[str] = ()
) -> None:
    if not snapshot.kind.has_columns or isinstance(queries, range):
        return
    given = {name: each.values[name] for each in queries if isinstance(each, NewItem) for name in each.asked}
    if not given:
        return
    read = {*snapshot.collection.feature_columns, *also_read}
    others = [name for name, value in given.items() if name not in read and str(value) not in _GAPS]
    if not others:
        return
    entry = snapshot.entry(metric_name)
    attributes = _attributes_read(snapshot, entry)
    if unread := [name for name in others if name not in attributes]:
        remedy = "Leave that out, or filter on it with --where."
        if entry.traits.is_index:
            remedy += " To compare by it, ingest the table again with --feature COL and --replace."
        raise InputError(f"The metric {entry.name!r} does not compare by {some_of(unread)}. {remedy}")


def _attributes_read(snapshot: Snapshot, entry: Entry) -> set[str]:
    """A column that learning weighed counts even at a weight of 0, so that learning again breaks no query."""
    if entry.traits.is_index:
        return set(entry.settings.despite_columns)
    weighed = entry.learning.weighed
    read = {column.name for column in snapshot.collection.columns} if weighed is None else set(weighed)
    for index in entry.settings.uses:
        read |= _attributes_read(snapshot, snapshot.entry(index))
    return read
