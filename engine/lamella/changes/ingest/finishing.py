"""What follows the storing of items, in the same write: their folders, their sheet and their samples."""

from contextlib import suppress
from dataclasses import replace

from lamella.changes.attributes import put_sheet
from lamella.changes.ingest import samples
from lamella.changes.ingest.options import Sheet
from lamella.changes.ingest.report import IngestReport
from lamella.errors import InputError
from lamella.store import collections, item_writes, items
from lamella.store.collections import Layout
from lamella.store.samples import COLLECTION, COLUMN
from lamella.store.samples import read as read_ties
from lamella.store.schema import Connection
from lamella_ingest.batch import Attributes
from lamella_ingest.errors import IngestError, NoMatchError
from lamella_ingest.tables.cells import as_text
from lamella_ingest.tables.sheets import match_sheet
from lamella_ingest.tables.sources import load_grid


def finish(
    connection: Connection,
    name: str,
    sample: str | None,
    sheet: Sheet | None,
    source_wins: bool,
    report: IngestReport,
) -> None:
    """`sheet` is yet to be stored. It describes the items or, failing that, their samples."""
    if name == COLLECTION:
        assert sheet is not None
        _describe_samples(connection, sheet, sample, source_wins, report, making=True)
        return
    collection, by = collections.read(connection)[name], sample or read_ties(connection).by.get(name)
    item_writes.put_folders(connection, collection)
    if sheet is not None and not (by and _is_keyed_by(sheet, by, collection)):
        with suppress(*[NoMatchError] * bool(by)):
            put_sheet(connection, name, _match(connection, collection, sheet), sheet.key, source_wins, report)
            sheet = None
    if by:
        samples.tie(connection, name, by, report)
    if sheet is not None:
        _describe_samples(connection, sheet, by, source_wins, report, making=False)


def collection_for(connection: Connection, sheet: Sheet) -> str | None:
    """The one collection whose items a sheet names. Samples win if each row names one, and no file."""
    matched = {}
    for name, collection in collections.read(connection).items():
        with suppress(IngestError):
            matched[name] = _match(connection, collection, sheet).table.num_rows
    grid = load_grid(sheet.source, sheet.options)
    names_files = any(grid.lookup(name) is not None for name in ("file", "filename", "path", "image"))
    if matched.get(COLLECTION) == len(grid.rows) and not names_files:
        return COLLECTION
    others = [name for name in matched if name != COLLECTION] or list(matched)
    return others[0] if len(others) == 1 else None


def _match(connection: Connection, collection: Layout, sheet: Sheet) -> Attributes:
    ids = items.keys(connection, collection)[1].tolist()
    return match_sheet(sheet.source, ids, replace(sheet.options, known=collection.columns))


def _is_keyed_by(sheet: Sheet, by: str, collection: Layout) -> bool:
    """Rows are often just numbered, and any column of small numbers would seem to name them."""
    if collection.kind != "table" or not collection.find(by) or sheet.options.id not in (None, by):
        return False
    grid = load_grid(sheet.source, sheet.options)
    return grid.lookup(by) is not None and grid.lookup("id") is None


def _describe_samples(
    connection: Connection,
    sheet: Sheet,
    by: str | None,
    source_wins: bool,
    report: IngestReport,
    *,
    making: bool,
) -> None:
    """With `making`, a row that names no stored sample makes one."""
    grid = load_grid(sheet.source, sheet.options)
    keys = (sheet.options.id, by, "id", COLUMN, "specimen")
    if key := next((key for key in keys if key and grid.lookup(key) is not None), None):
        named = tuple(name for name in sheet.options.attributes if name != key)
        text = tuple(name for name in sheet.options.text if name != key)
        sheet = replace(sheet, options=replace(sheet.options, id=key, attributes=named, text=text))
        if making:
            samples.ensure(connection, as_text(grid.columns[grid.find(key)]).drop_null().to_pylist(), report)
    if COLLECTION not in (layouts := collections.read(connection)):
        raise InputError(f"{grid.source} must name the samples. Give that column with --id.")
    samples.describe(connection, sheet, _match(connection, layouts[COLLECTION], sheet), source_wins, report)
