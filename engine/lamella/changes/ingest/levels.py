"""Gives stored columns the order of their levels."""

from dataclasses import replace

from lamella.changes.ingest.report import IngestReport
from lamella.changes.ingest.request import Request
from lamella.changes.transaction import editing
from lamella.errors import InputError
from lamella.store import collections, item_writes, items
from lamella.store.collections import Collection
from lamella_ingest.tables.sheets import match_sheet


def order_levels(request: Request) -> IngestReport:
    """Stored columns get their order by passing through the sheet reader."""
    with editing(request.file) as connection:
        current, options = collections.read(connection)[request.collection.name], request.table
        stored = items.columns(connection, current, [_orderable(current, name) for name in options.ordinal])
        ordered = match_sheet(
            stored, stored["id"].to_pylist(), replace(options, id="id", known=current.columns)
        )
        item_writes.put_values(connection, current, ordered, stated=False)
    return IngestReport(annotated=stored.num_rows, notes=list(ordered.notes))


def _orderable(current: Collection, name: str) -> str:
    column = current.column(name)
    if column.role == "feature":
        raise InputError(
            f"{column.name!r} is a feature. To give it levels, ingest its table again with --replace."
        )
    return column.name
