"""Merges table rows or curves into an archive, never replacing an item by accident."""

import hashlib
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lamella.arrays import Floats, Mask
from lamella.errors import InputError, some_of
from lamella.store import item_writes, items, layout, settings
from lamella.store.layout import Layout, group_slices
from lamella.store.schema import Connection
from lamella.update.report import IngestReport
from lamella.update.transaction import adopt_groups, require_kind, require_renewable
from lamella.update.values import storable
from lamella_ingest.batch import Batch


def merge(
    connection: Connection, batch: Batch, path: str | None, replace_stored: bool, report: IngestReport
) -> None:
    """`path` is the batch's file, or None if it came from memory."""
    current = layout.read(connection)
    require_kind(current, batch.kind)
    # Known by its content, the same array is not added twice when a notebook cell is run again.
    source = path or "sha256:" + hashlib.sha256(np.ascontiguousarray(batch.features).data).hexdigest()
    table = batch.attributes.table
    if batch.numbered:
        table = table.set_column(
            0, "id", _numbered_ids(connection, source, table.num_rows, replace_stored, report)
        )
    ids, features = table["id"], batch.features

    if current.kind is not None and set(batch.groups) == set(current.groups):
        features = _in_stored_order(batch, current)
    else:
        if items.count(connection):
            left_out = set(items.keys(connection)[1]) - set(ids.to_pylist())
            require_renewable(current, batch.groups, sorted(left_out), replace_stored)
            report.changed += items.count(connection)
            report.added -= items.count(connection)
        report.notes += adopt_groups(connection, batch.kind, batch.groups)

    stored = items.already_stored(connection, ids)
    rows = stored["row"].to_numpy()
    differs = _differs(connection, stored["item"].to_numpy(), features[rows])
    # A file with ids speaks for its own items. Row numbers, or another source's ids, may mean other items.
    own = pc.equal(stored["source"], source).fill_null(False).to_numpy() & (not batch.numbered)
    if (clashing := rows[differs & ~own]).size and not replace_stored:
        remedy = "give the rows an id column" if batch.numbered else "give the new rows other ids"
        raise InputError(
            f"Stored items with other values have the ids {some_of(ids.take(clashing).to_pylist())}. "
            f"Add --replace to overwrite them, or {remedy}."
        )
    fresh = np.ones(len(ids), np.bool_)
    fresh[rows[~differs]] = False

    attributes = storable(replace(batch.attributes, table=table))
    item_writes.put_values(connection, attributes)
    curves = None if batch.curves is None else batch.curves.filter(fresh)
    item_writes.put_features(
        connection, ids.filter(fresh), features if fresh.all() else features[fresh], curves
    )
    files = (
        pa.array(np.arange(len(ids))).cast(pa.string()) if batch.numbered else pa.nulls(len(ids), pa.string())
    )
    item_writes.put_sources(
        connection, pa.table({"id": ids, "source": pa.repeat(source, len(ids)), "file": files})
    )
    report.added += len(ids) - len(rows)
    report.changed += int(differs.sum())
    report.unchanged += int((~differs).sum())
    report.notes += attributes.notes


def _numbered_ids(
    connection: Connection, source: str, count: int, replace_stored: bool, report: IngestReport
) -> pa.Array:
    """Rows keep the ids that they got from this source before; new ones count on from the archive's."""
    numbers = np.full(count, -1)
    surplus = []
    for item_id, _, row, *_ in items.sources(connection, source):
        if row is not None and int(row) < count:
            numbers[int(row)] = int(item_id)
        else:
            surplus.append(item_id)
    if surplus and replace_stored:
        item_writes.delete_rows(connection, surplus, None)
        item_writes.forget_deleted(connection)
        report.notes.append(f"Removed {len(surplus):,} rows that the file no longer has.")
    first, new = item_writes.next_row_number(connection), numbers < 0
    numbers[new] = first + np.arange(new.sum())
    settings.put(connection, "next_row_number", first + new.sum())
    if first and new.any():
        report.notes.append(f"The new rows have no ids, so they are numbered on from {first}.")
    return pa.array(numbers).cast(pa.string())


def _in_stored_order(batch: Batch, current: Layout) -> Floats:
    if batch.groups == current.groups:
        return batch.features
    slices = group_slices(batch.groups)
    return np.hstack([batch.features[:, slices[group.name]] for group in current.groups])


def _differs(connection: Connection, numbers: np.typing.NDArray[np.int32], features: Floats) -> Mask:
    if not len(numbers):
        return np.zeros(0, np.bool_)
    stored = items.features(connection, numbers)
    return np.asarray(((stored != features) & ~(np.isnan(stored) & np.isnan(features))).any(axis=1))
