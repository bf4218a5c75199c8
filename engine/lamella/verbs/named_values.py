"""A value that a query names is used or refused, never ignored."""

import json
from collections.abc import Iterable

from lamella.errors import InputError, some_of
from lamella.index.despite.correction import despite_columns
from lamella.queries import NewItem, Origin
from lamella.reading.snapshot import Snapshot


def require_read(snapshot: Snapshot, metric_name: str | None, origins: Iterable[Origin]) -> None:
    """An index of a table reads its features, and the columns that it was built despite."""
    if snapshot.layout.kind != "table" or isinstance(origins, range):
        return
    given = {name: each.values[name] for each in origins if isinstance(each, NewItem) for name in each.asked}
    if not given or (entry := snapshot.entry(metric_name)).kind == "learned":
        return
    read = {*snapshot.layout.feature_columns, *despite_columns(json.loads(entry.settings))}
    if unread := [name for name, value in given.items() if name not in read and str(value) not in _GAPS]:
        raise InputError(
            f"The metric {entry.name!r} does not compare by {some_of(unread)}. Leave that out, filter on it "
            "with --where, or ingest the table again with --feature COL and --replace."
        )


_GAPS = ("", "None", "nan", "<NA>", "NaT")
