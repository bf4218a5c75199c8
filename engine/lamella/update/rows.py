"""Merges table rows or curves into an archive, never replacing an item by accident."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lamella.arrays import Floats, Ints, Ints32, Mask, row_blocks
from lamella.errors import InputError, some_of
from lamella.store import item_writes, items, layout
from lamella.store.items import Source
from lamella.store.layout import Layout, group_slices
from lamella.store.schema import Connection
from lamella.update import numbering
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
    same_groups = current.kind is not None and set(batch.groups) == set(current.groups)
    features = _in_stored_order(batch, current) if same_groups else batch.features
    digest = numbering.batch_digest(batch) if batch.numbered else None
    source, table = path or digest, batch.attributes.table
    earlier = _earlier_rows(connection, source, digest, replace_stored)
    if batch.numbered:
        if replace_stored and same_groups and earlier:
            numbers = numbering.by_content(connection, earlier, features)
        else:
            numbers = numbering.by_position(earlier, table.num_rows)
        if replace_stored and (surplus := {row.id for row in earlier} - set(map(str, numbers.tolist()))):
            _delete(connection, list(surplus))
            report.notes.append(f"Removed {len(surplus):,} rows that the file no longer has.")
        table = table.set_column(0, "id", numbering.number_the_rest(connection, numbers, report.notes))
    ids = table["id"]

    if not same_groups:
        if items.count(connection):
            left_out = set(items.keys(connection)[1]) - set(ids.to_pylist())
            require_renewable(current, batch.groups, sorted(left_out), replace_stored)
            report.changed += items.count(connection)
            report.added -= items.count(connection)
        report.notes += adopt_groups(connection, batch.kind, batch.groups)

    stored = items.already_stored(connection, ids)
    rows = stored["row"].to_numpy()
    differs = _differs(connection, stored["item"].to_numpy(), features, rows)
    # A file with ids speaks for its own items. Row numbers, or another source's ids, may mean other items.
    own = pc.equal(stored["source"], pa.scalar(source, pa.string())).fill_null(False).to_numpy() & (
        not digest
    )
    if (clashing := rows[differs & ~own]).size and not replace_stored:
        remedy = "give the rows an id column" if batch.numbered else "give the new rows other ids"
        raise InputError(
            f"Stored items with other values have the ids {some_of(ids.take(clashing).to_pylist())}. "
            f"Add --replace to overwrite them, or {remedy}."
        )
    fresh = np.ones(len(ids), np.bool_)
    fresh[rows[~differs]] = False

    attributes = storable(replace(batch.attributes, table=table))
    report.overwritten += item_writes.put_values(connection, attributes)
    curves = None if batch.curves is None else batch.curves.filter(fresh)
    item_writes.put_features(
        connection, ids.filter(fresh), features if fresh.all() else features[fresh], curves
    )
    sources = {"id": ids, "source": pa.repeat(pa.scalar(source, pa.string()), len(ids))}
    if digest:
        sources |= {"file": np.arange(len(ids)), "digest": pa.repeat(digest, len(ids))}
    item_writes.put_sources(connection, pa.table(sources))
    report.added += len(ids) - len(rows)
    report.changed += int(differs.sum())
    report.unchanged += int((~differs).sum())
    report.notes += attributes.notes


def _earlier_rows(
    connection: Connection, source: str | None, digest: str | None, replace_stored: bool
) -> list[Source]:
    """What this source gave before. Rows without ids have a `digest`, and may come by another path."""
    earlier = items.sources(connection, source) if source else []
    if digest and not earlier and (twin := items.source_with(connection, digest)):
        earlier = items.sources(connection, twin)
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


def _in_stored_order(batch: Batch, current: Layout) -> Floats:
    if batch.groups == current.groups:
        return batch.features
    slices = group_slices(batch.groups)
    return np.hstack([batch.features[:, slices[group.name]] for group in current.groups])


def _differs(connection: Connection, numbers: Ints32, features: Floats, rows: Ints) -> Mask:
    """Which of the items `numbers` are stored with other values than their `rows` of `features`."""
    differs = np.zeros(len(numbers), np.bool_)
    if len(numbers):
        stored = items.features(connection, numbers)
        for block in row_blocks(stored):
            old, new = stored[block], features[rows[block]]
            differs[block] = ((old != new) & ~(np.isnan(old) & np.isnan(new))).any(axis=1)
    return differs
