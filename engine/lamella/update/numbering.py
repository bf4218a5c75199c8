"""Gives ids to rows that have none, so that a row keeps its id when its source is ingested again."""

import hashlib
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.csv

from lamella.arrays import Floats, Ints, row_blocks
from lamella.store import item_writes, items, settings
from lamella.store.items import Source
from lamella.store.schema import Connection
from lamella_ingest.batch import Batch


def batch_digest(batch: Batch) -> str:
    """Recognises rows by their content: a file that has moved, or an array whose cell is run again."""
    digest, text = hashlib.sha256(), pa.BufferOutputStream()
    for block in row_blocks(batch.features):
        digest.update(np.ascontiguousarray(batch.features[block]).data)
    described = [column.name for column in batch.attributes.columns if column.role != "feature"]
    pyarrow.csv.write_csv(batch.attributes.table.select(["id", *described]), text)
    digest.update(text.getvalue())
    return digest.hexdigest()


def by_position(earlier: list[Source], count: int) -> Ints:
    """The id that each row had, or -1."""
    numbers = np.full(count, -1)
    for source in earlier:
        if int(source.file) < count:
            numbers[int(source.file)] = int(source.id)
    return numbers


def by_content(connection: Connection, earlier: list[Source], features: Floats) -> Ints:
    """`by_position` for a file whose rows may have moved. What was said of a row stays with its values."""
    numbers, ids = items.keys(connection)
    vectors = dict(zip(ids, items.features(connection, numbers), strict=True))
    waiting = defaultdict(list)
    for source in sorted(earlier, key=lambda source: -int(source.file)):
        waiting[vectors[source.id].tobytes()].append(int(source.id))
    found = np.array([(waiting[row.tobytes()] or [-1]).pop() for row in features], np.int64)
    # Where no other row has moved, a row with new values is a correction.
    in_place = by_position(earlier, len(features))
    return in_place if len(earlier) == len(found) and ((found < 0) | (found == in_place)).all() else found


def number_the_rest(connection: Connection, numbers: Ints, notes: list[str]) -> pa.Array:
    """The ids as text. Rows at -1 count on from the archive's numbers."""
    first, new = item_writes.next_row_number(connection), numbers < 0
    settings.put(connection, "next_row_number", first + new.sum())
    if first and new.any():
        notes.append(f"The new rows have no ids, so they are numbered on from {first}.")
    return pa.array(np.where(new, first + np.cumsum(new) - 1, numbers)).cast(pa.string())
