"""Merges a batch of any kind into a collection, never replacing an item by accident."""

from collections import abc
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lamella.arrays import Floats, Ints, Ints32, Mask, unequal
from lamella.changes.attributes import Update, note_kept, storable
from lamella.changes.ingest.numbering import Identity
from lamella.changes.ingest.report import IngestReport
from lamella.changes.ingest.targets import adopt_groups, require_renewable
from lamella.errors import InputError, some_of
from lamella.store import cells, collections, item_writes, items
from lamella.store.collections import Collection, group_slices
from lamella.store.schema import Connection
from lamella_ingest.batch import Batch


def merge(
    connection: Connection,
    collection: Collection,
    batches: Sequence[Batch],
    identities: Sequence[Identity],
    path: str | None,
    replace_stored: bool,
    report: IngestReport,
    untracked: abc.Collection[str] = (),
) -> None:
    """Store `fitted` pieces of one source. `path` is its file or folder, or None if it came from memory.

    The columns `untracked` take the batches' values, whatever has changed them since the last time.
    """
    first = batches[0]
    same_features = first.groups == collection.groups and first.settings == collection.settings
    if not same_features:
        if earlier := set(items.keys(connection, collection)[1]):
            left_out = earlier.difference(*(identity.ids.to_pylist() for identity in identities))
            require_renewable(collection, first.groups, sorted(left_out), replace_stored)
        report.changed, report.added = report.changed + len(earlier), report.added - len(earlier)
        report.notes += adopt_groups(connection, collection, first.groups)
        collections.write_settings(connection, collection.name, first.settings)
    for batch, identity in zip(batches, identities, strict=True):
        collection = collections.read(connection)[collection.name]
        if batch.groups != collection.groups:
            require_renewable(collection, batch.groups, items.keys(connection, collection)[1].tolist(), False)
        table = batch.attributes.table.set_column(0, "id", identity.ids)
        batch = replace(batch, attributes=replace(batch.attributes, table=table))
        batch = _with_corrections(connection, collection, batch, replace_stored, report)
        update = Update(connection, batch.attributes, path or "", replace_stored, untracked)
        _store(connection, collection, batch, identity, update, same_features, replace_stored, report)


def _store(
    connection: Connection,
    collection: Collection,
    batch: Batch,
    identity: Identity,
    update: Update,
    same_features: bool,
    replace_stored: bool,
    report: IngestReport,
) -> None:
    ids = identity.ids
    stored = items.already_stored(connection, ids)
    rows = stored["row"].to_numpy()
    differs, changed = _differs(connection, stored["item"].to_numpy(), batch.features, rows)
    if batch.curves and len(rows):  # A spectrum's features do not show its gain.
        differs |= items.other_points(
            connection, stored["item"].to_numpy(), [batch.curves[row] for row in rows]
        )
    if not replace_stored and identity.sources:
        # A file with ids speaks for its own items. Row numbers, or another source's ids, may mean others.
        paths = identity.sources["source"].take(rows).cast(pa.string())
        own = pc.equal(stored["source"], paths).fill_null(False).to_numpy() & (not batch.numbered)
        # Where no feature tells whether it is the same item, the attributes must.
        described = pc.is_in(ids.take(rows), update.overwritten["id"].cast(ids.type)).to_numpy().copy()
        described[described] = np.isnan(batch.features[rows[described]]).all(axis=1)
        if (clashing := rows[(differs | described) & ~(own | identity.by_file[rows])]).size:
            remedy = "give the rows an id column" if batch.numbered else "give the new rows other ids"
            raise InputError(
                f"Stored items with other values have the ids {some_of(ids.take(clashing).to_pylist())}. "
                f"Add --replace to overwrite them, or {remedy}."
            )
    differs |= batch.identified
    fresh = np.ones(len(ids), np.bool_)
    fresh[rows[~differs]] = False

    unchanged = {
        n for n, part in collection.group_slices.items() if same_features and not changed[part].any()
    }
    update.apply(collection, report, unchanged.intersection(collection.feature_columns))
    curves = list(compress(batch.curves, fresh))
    features = batch.features if fresh.all() else batch.features[fresh]
    item_writes.put_features(connection, collection.name, ids.filter(fresh), features, curves)
    if batch.previews is not None:
        item_writes.put_previews(connection, ids.filter(fresh), batch.previews.filter(fresh))
    if identity.sources:
        item_writes.put_sources(connection, identity.sources)
    report.added += len(ids) - len(rows)
    report.changed += int(differs.sum())
    report.unchanged += int((~differs).sum())
    report.skipped += batch.skipped


def fitted(connection: Connection, collection: Collection, batch: Batch) -> Batch:
    """With its columns named, and its features ordered, as the collection's are."""
    attributes = storable(connection, collection, batch.attributes)
    names = {
        old.name: new.name
        for old, new in zip(batch.attributes.columns, attributes.columns, strict=True)
        if old.role == "feature"
    }
    groups, features = tuple(replace(g, name=names.get(g.name, g.name)) for g in batch.groups), batch.features
    if groups != collection.groups and set(groups) == set(collection.groups):
        slices, groups = group_slices(groups), collection.groups
        features = np.hstack([features[:, slices[group.name]] for group in groups])
    return replace(batch, attributes=attributes, groups=groups, features=features)


def _assume_corrected(connection: Connection, collection: Collection, batch: Batch) -> None:
    """Where it is unknown whether the source or SQL has changed a feature, what is stored stays."""
    given = batch.attributes.table["id"].cast(pa.string())
    if not (ids := cells.take_unknown_features(connection, given)):
        return
    stored = items.already_stored(connection, pa.chunked_array([ids]))
    ids = [ids[row] for row in stored["row"].to_pylist()]
    old = items.features(connection, stored["item"].to_numpy()).reshape(len(ids), collection.width)
    new = batch.features[pc.index_in(pa.array(ids, pa.string()), given).to_numpy()]
    changed, slices = unequal(old, new), collection.group_slices
    differing = [
        (ids[row], name, new[row, slices[name]].tolist())
        for name in collection.feature_columns
        if name in slices
        for row in np.flatnonzero(changed[:, slices[name]].any(axis=1))
    ]
    cells.remember_features(connection, differing)


def _with_corrections(
    connection: Connection, collection: Collection, batch: Batch, replace_stored: bool, report: IngestReport
) -> Batch:
    """Where SQL has changed a feature and the source has not, the batch takes the stored value."""
    if not batch.numbered:  # Row numbers may mean other items, so a difference there is refused.
        _assume_corrected(connection, collection, batch)
    if not (corrected := cells.corrected_features(connection, collection.feature_columns)):
        return batch
    table, features, slices = batch.attributes.table, batch.features.copy(), collection.group_slices
    ids = pa.chunked_array([[item_id for item_id, *_ in corrected]])
    stored, rows = (
        items.already_stored(connection, ids),
        pc.index_in(ids, table["id"].cast(ids.type)).to_pylist(),
    )
    numbers, slots = np.unique(stored["item"].to_numpy(), return_inverse=True)
    vectors = dict(zip(stored["row"].to_pylist(), items.features(connection, numbers)[slots], strict=True))
    kept, outdated = [], []
    for at, (row, (item_id, name, before)) in enumerate(zip(rows, corrected, strict=True)):
        if row is None:
            continue
        column = slices[name]
        if (
            at in vectors
            and not replace_stored
            and np.array_equal(features[row, column], before, equal_nan=True)
        ):
            features[row, column] = vectors[at][column]
            kept.append({"id": item_id, "name": name})
        else:
            outdated.append(corrected[at])
    for name in {cell["name"] for cell in kept}:
        if collection.column(name).is_numeric_feature:
            values = pa.array(features[:, slices[name].start], from_pandas=True)
        else:
            held, own = items.columns(connection, collection, [name]), table["id"].cast(ids.type)
            theirs = held[name].take(pc.index_in(own, held["id"].cast(ids.type))).cast(table[name].type)
            is_kept = pc.is_in(own, pa.array([cell["id"] for cell in kept if cell["name"] == name]))
            values = pc.if_else(is_kept, theirs, table[name])
        with suppress(pa.ArrowInvalid):
            values = values.cast(table[name].type)
        table = table.set_column(table.column_names.index(name), name, values)
    cells.forget_features(connection, outdated)
    note_kept(kept, report)
    return replace(batch, attributes=replace(batch.attributes, table=table), features=features)


def _differs(connection: Connection, numbers: Ints32, features: Floats, rows: Ints) -> tuple[Mask, Mask]:
    """Which of the items `numbers` are stored with other values than their `rows`, and in which columns."""
    differs, changed = np.zeros(len(numbers), np.bool_), np.zeros(features.shape[1], np.bool_)
    for first, old in items.feature_blocks(connection, numbers, features.shape[1]):
        new = features[rows[first : first + len(old)]]
        found = unequal(old, new)
        differs[first : first + len(old)], changed = found.any(axis=1), changed | found.any(axis=0)
    return differs, changed
