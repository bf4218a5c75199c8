"""Ties items to samples, and passes attributes between the two."""

from collections.abc import Sequence
from pathlib import PurePath, PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lamella.changes.attributes import Update, put_sheet, storable
from lamella.changes.ingest.options import Sheet
from lamella.changes.ingest.report import IngestReport
from lamella.errors import InputError, some_of
from lamella.store import cells, collections, item_writes, items, samples
from lamella.store.collections import Layout
from lamella.store.samples import COLLECTION, COLUMN
from lamella.store.schema import Connection
from lamella_ingest.batch import Attributes, Column

# Sources of cells, beside the users' files.
_TIE, _SAMPLE, _ITEMS = "(--sample)", "(the sample)", "(the sample's items)"


def tie(connection: Connection, name: str, by: str, report: IngestReport) -> None:
    """Give a collection's items their samples, making those that are new."""
    ties, collection = samples.read(connection), collections.read(connection)[name]
    if name not in ties.by and collection.find(COLUMN) and by.strip().casefold() != COLUMN:
        raise InputError(
            f"The items have a column `{COLUMN}` of their own, and --sample needs that name. "
            f"Give --sample {COLUMN} if it names the samples, or rename it."
        )
    names = _sample_names(connection, collection, by)
    _step_aside(connection, name, names)
    ids = ensure(connection, [sample for sample in names.values() if sample], report)
    owners = pa.array([ids.get(each or "") for each in names.values()], pa.string())
    given = items.columns(connection, collection, []).append_column(COLUMN, owners)
    tied = storable(connection, collection, Attributes(given, (Column(COLUMN, "attribute", "categorical"),)))
    Update(connection, tied, _TIE, source_wins=by.strip().casefold() == COLUMN).apply(
        collection, IngestReport()
    )
    if loose := [item_id for item_id, sample in names.items() if not sample]:
        report.notes.append(f"These items have no {by}, so they belong to no sample: {some_of(loose, 3)}.")
    ties.by[name] = by
    samples.write(connection, ties)
    _pass_down(connection, name)
    _pass_up(connection, name)


def ensure(connection: Connection, names: Sequence[str], report: IngestReport) -> dict[str, str]:
    """The id of the sample of each name. Spellings that differ in case or spaces alone mean one sample."""
    if COLLECTION not in collections.read(connection):
        collections.create(connection, COLLECTION, "table", named=True)
    collection = collections.read(connection)[COLLECTION]
    known = {_key(item_id): item_id for item_id in items.keys(connection, collection)[1]}
    taken, new = items.collections_of(connection, list(set(names))), []
    for name in dict.fromkeys(names):
        if _key(name) not in known:
            new.append(f"{COLLECTION}/{name}" if name in taken else name)
            known[_key(name)] = new[-1]
    if new:
        table = pa.table({"id": pa.array(new, pa.string())})
        item_writes.put_values(connection, collection, Attributes(table, ()))
        item_writes.put_features(connection, COLLECTION, table["id"], np.zeros((len(new), 0)))
        report.notes.append(f"New samples ({len(new):,}): {some_of(new, 3)}.")
    return {name: known[_key(name)] for name in names}


def describe(
    connection: Connection, sheet: Sheet, rows: Attributes, source_wins: bool, report: IngestReport
) -> None:
    """Store a sheet's `rows` for samples, and for their items."""
    put_sheet(connection, COLLECTION, rows, sheet.key, source_wins, report)
    ties, layouts = samples.read(connection), collections.read(connection)
    given = storable(connection, layouts[COLLECTION], rows).columns
    ties.described = list(dict.fromkeys([*ties.described, *(column.name for column in given)]))
    samples.write(connection, ties)
    for name in ties.by.keys() & layouts.keys():
        _pass_down(connection, name)


def _key(name: str) -> str:
    return " ".join(name.removeprefix(f"{COLLECTION}/").split()).casefold()


def _sample_names(connection: Connection, collection: Layout, by: str) -> dict[str, str | None]:
    """By item, in item order."""
    if by in ("folder", "id") and getattr(collection.find(by), "role", "path") == "path":
        sources = {source.id: source for source in items.sources(connection, collection)}
        paths, roots = {}, {}
        for item_id in items.keys(connection, collection)[1]:
            source, own = sources.get(item_id), item_id.removeprefix(f"{collection.name}/")
            paths[item_id] = source.file if source and collection.kind == "image" else own
            roots[item_id] = PurePath(source.source or "" if source else "")
        if by == "id":
            return {i: path if collection.kind == "table" else _stem(path) for i, path in paths.items()}
        # A folder that was ingested is itself a sample's, unless it holds folders of samples.
        nested = {roots[item_id] for item_id, path in paths.items() if "/" in path}
        outer = {
            i: "" if root in nested else (root.parent if root.name == paths[i] else root).name
            for i, root in roots.items()
        }
        return {item_id: path.rpartition("/")[0] or outer[item_id] or None for item_id, path in paths.items()}
    column = collection.column(by)
    if column.role == "feature":
        raise InputError(f"{column.name!r} is a feature. Ingest its table again with --sample and --replace.")
    table = items.columns(connection, collection, [column.name])
    texts = {item_id: text for item_id, _, text in cells.as_text(connection, table, [column.name])}
    return {item_id: (texts[item_id] or "").strip() or None for item_id in table["id"].to_pylist()}


def _stem(path: str) -> str:
    """`S1.5` is a name, and `S1.5.csv` a file."""
    file = PurePosixPath(path)
    return file.stem if file.suffix[1:2].isalpha() else file.name


def _step_aside(connection: Connection, name: str, names: dict[str, str | None]) -> None:
    """A row that is named after its sample leaves the name to that."""
    wanted = {f"{name}/{item_id}": item_id for item_id, sample in names.items() if item_id == sample}
    if not items.collections_of(connection, list(wanted)):
        item_writes.rename(connection, wanted)


def _pass_down(connection: Connection, name: str) -> None:
    layouts = collections.read(connection)
    own, source = layouts[name], layouts[COLLECTION]
    columns = [
        column
        for column in filter(None, map(source.find, samples.read(connection).described))
        if (own.find(column.name) or column).role == "attribute" and column.name != COLUMN
    ]
    if columns and own.find(COLUMN):
        tied, values = (
            items.columns(connection, own, [COLUMN]),
            items.columns(connection, source, [c.name for c in columns]),
        )
        table = values.take(pc.index_in(tied[COLUMN].cast(pa.string()), values["id"])).set_column(
            0, "id", tied["id"]
        )
        Update(connection, Attributes(table, tuple(columns)), _SAMPLE, False, gives_way=True).apply(
            own, IngestReport()
        )


def _pass_up(connection: Connection, name: str) -> None:
    """What the sources say alike of all items of each sample is said of the samples."""
    layouts, ties = collections.read(connection), samples.read(connection)
    own, skipped = layouts[name], {COLUMN, ties.by[name].casefold(), *map(str.casefold, ties.described)}
    said = cells.columns_from_files(connection, own)
    columns = [
        c
        for c in own.columns
        if c.role == "attribute" and c.name in said and c.name.casefold() not in skipped
    ]
    table, alike = items.alike_within(connection, own, COLUMN, [column.name for column in columns])
    table = table.filter(
        pc.is_in(table["id"], pa.array(items.keys(connection, layouts[COLLECTION])[1], pa.string()))
    )
    lifted = tuple(column for column in columns if column.name in alike)
    if lifted:
        attributes = Attributes(table.select(["id", *(column.name for column in lifted)]), lifted)
        Update(connection, attributes, f"{_ITEMS} {name}", False, gives_way=True).apply(
            layouts[COLLECTION], IngestReport()
        )
