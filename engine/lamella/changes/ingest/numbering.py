"""Gives a batch's rows their ids in the archive, so that each keeps its id when it is ingested again."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from lamella.arrays import Ints, row_blocks
from lamella.changes.ingest.report import IngestReport
from lamella.errors import InputError
from lamella.store import cells, collections, item_writes, items, settings
from lamella.store.collections import Layout
from lamella.store.items import Source
from lamella.store.schema import Connection
from lamella_ingest.batch import Batch


def identify(
    connection: Connection,
    collection: Layout,
    batch: Batch,
    path: str | None,
    replace_stored: bool,
    report: IngestReport,
) -> tuple[pa.ChunkedArray, pa.Table]:
    """The ids, and the rows of `item_sources` that go with them."""
    ids, digest = batch.attributes.table["id"], _digest(batch) if batch.numbered else None
    source, first = path or digest, batch.first_row or 0
    rows = None if batch.first_row is None else range(first, first + len(ids))
    earlier = (
        []
        if batch.identified
        else _earlier_rows(connection, collection, source, digest, rows, replace_stored)
    )
    if batch.numbered:
        numbers = _by_position(earlier, first, len(ids))
        if replace_stored and earlier and batch.groups == collection.groups:
            numbers = _by_content(connection, collection, earlier, batch, numbers)
        if replace_stored and (surplus := {row.id for row in earlier} - set(map(str, numbers.tolist()))):
            _delete(connection, list(surplus))
            report.notes.append(f"Removed {len(surplus):,} rows that the file no longer has.")
        ids = pa.chunked_array([_number_the_rest(connection, numbers, [] if first else report.notes)])
    elif collections.are_named(connection) and not batch.identified:
        ids = _apart_from_other_collections(connection, collection.name, ids, report.notes)
    sources = {"id": ids, "source": pa.repeat(pa.scalar(source, pa.string()), len(ids))}
    if digest:
        sources |= {"file": first + np.arange(len(ids)), "digest": pa.repeat(digest, len(ids))}
    return ids, pa.table(sources)


def _apart_from_other_collections(
    connection: Connection, collection: str, ids: pa.ChunkedArray, notes: list[str]
) -> pa.ChunkedArray:
    """If another collection has one of the ids, or had, the new ones get this one's name in front."""
    ids = ids.cast(pa.string())
    prefixed = pc.binary_join_element_wise(collection, ids, "/")
    plain, earlier = (items.already_stored(connection, each) for each in (ids, prefixed))
    own = pc.equal(plain["collection"], collection).to_numpy()
    if own.all() and not earlier.num_rows:
        return ids
    if set(earlier["collection"].to_pylist()) - {collection}:
        raise InputError(
            f"Other collections have these ids, with {collection}/ in front or not. Give others."
        )
    is_plain = np.isin(np.arange(len(ids)), plain["row"].to_numpy()[own])
    if not earlier.num_rows:
        notes.append(f"Ids are unique in an archive, so these begin with {collection + '/'!r}.")
    return pc.if_else(is_plain, ids, prefixed)


def _earlier_rows(
    connection: Connection,
    collection: Layout,
    source: str | None,
    digest: str | None,
    rows: range | None,
    replace_stored: bool,
) -> list[Source]:
    """What this source gave before, in these rows. Without ids it has a `digest`, and may have moved."""
    earlier = items.sources(connection, collection, source, rows) if source else []
    if digest and not earlier and (twin := items.source_with(connection, collection, digest)):
        earlier = items.sources(connection, collection, twin, rows)
    if earlier and (earlier[0].digest is None) != (digest is None):
        if not replace_stored:
            raise InputError(
                f"{source} was ingested {'with' if digest else 'without'} ids before, so its rows would go "
                "in twice. Give the same --id as then, or add --replace to drop the earlier items."
            )
        _delete(connection, [row.id for row in earlier])
        return []
    return earlier


def _delete(connection: Connection, ids: list[str]) -> None:
    item_writes.delete_rows(connection, ids, None)
    item_writes.forget_deleted(connection)


def _digest(batch: Batch) -> str:
    """Recognises rows by their content: a file that has moved, or an array whose cell is run again."""
    digest, text = hashlib.sha256(), pa.BufferOutputStream()
    # Curves get other features as their collection grows. Those of format 1 are known by theirs.
    blocks = (batch.features[block] for block in row_blocks(batch.features))
    for numbers in chain.from_iterable(batch.curves) if batch.curves and batch.settings else blocks:
        digest.update(np.ascontiguousarray(numbers).data)
    described = [column.name for column in batch.attributes.columns if column.role != "feature"]
    pyarrow.csv.write_csv(batch.attributes.table.select(["id", *described]), text)
    digest.update(text.getvalue())
    return digest.hexdigest()


def _by_position(earlier: list[Source], first: int, count: int) -> Ints:
    """The id that each row had, or -1."""
    numbers = np.full(count, -1)
    for source in earlier:
        if int(source.file) < first + count:
            numbers[int(source.file) - first] = int(source.id)
    return numbers


def _by_content(
    connection: Connection, collection: Layout, earlier: list[Source], batch: Batch, in_place: Ints
) -> Ints:
    """`_by_position` for a file whose rows may have moved. What was said of a row stays with its values."""
    before: dict[str, Hashable]
    if collection.width:
        numbers, ids = items.keys(connection, collection)
        vectors = dict(zip(ids, items.features(connection, numbers), strict=True))
        for item_id, name, value in cells.corrected_features(connection, collection.feature_columns):
            if item_id in vectors:
                vectors[item_id][collection.group_slices[name]] = value
        before = {item_id: vector.tobytes() for item_id, vector in vectors.items()}
        given: list[Hashable] = [row.tobytes() for row in batch.features]
    else:
        names, table = [column.name for column in batch.attributes.columns], batch.attributes.table
        before = _rows_of(cells.said_by(connection, earlier[0].source, names))
        given = list(map(_rows_of(cells.as_text(connection, table, names)).get, table["id"].to_pylist()))
    waiting = defaultdict(list)
    for source in sorted(earlier, key=lambda source: -int(source.file)):
        waiting[before.get(source.id)].append(int(source.id))
    found = np.array([(waiting[row] or [-1]).pop() for row in given], np.int64)
    # Where no other row has moved, a row with new values is a correction.
    return in_place if len(earlier) == len(found) and ((found < 0) | (found == in_place)).all() else found


def _rows_of(listed: Iterable[tuple[str, str, str | None]]) -> dict[str, Hashable]:
    rows = defaultdict(set)
    for item_id, name, value in listed:
        rows[item_id].add((name, value))
    return {item_id: frozenset(row) for item_id, row in rows.items()}


def _number_the_rest(connection: Connection, numbers: Ints, notes: list[str]) -> pa.Array:
    """The ids as text. Rows at -1 count on from the archive's numbers."""
    first, new = item_writes.next_row_number(connection), numbers < 0
    settings.put(connection, "next_row_number", first + new.sum())
    if first and new.any():
        notes.append(f"The new rows have no ids, so they are numbered on from {first}.")
    return pa.array(np.where(new, first + np.cumsum(new) - 1, numbers)).cast(pa.string())
