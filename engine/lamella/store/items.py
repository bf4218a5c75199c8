"""Reads items: their numbers, ids, column values, features and sources."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import duckdb
import numpy as np
from numpy.typing import NDArray

from lamella.arrays import Floats, Ints, Ints32
from lamella.errors import InputError
from lamella.store import checksums, statements
from lamella.store.file import SAFE_SEARCH_PATH
from lamella.store.schema import Connection
from lamella.store.text import name
from lamella.store.vetting import vetted

if TYPE_CHECKING:
    import pyarrow as pa


class Source(NamedTuple):
    """A row of `item_sources`. Only an image has all the fields."""

    id: str
    source: str
    file: str
    size: int
    modified_ns: int
    digest: str

    @property
    def path(self) -> Path:
        return Path(self.source, self.file)


def count(connection: Connection) -> int:
    return int(connection.execute("SELECT count(*) FROM archive.items").fetchall()[0][0])


def count_from(connection: Connection, first: int) -> int:
    """How many items have this number or a later one."""
    query = "SELECT count(*) FROM archive.item_keys SEMI JOIN archive.items USING (id) WHERE item >= ?"
    return int(connection.execute(query, [first]).fetchall()[0][0])


def keys(connection: Connection, *, some_deleted: bool = False) -> tuple[Ints32, NDArray[np.object_]]:
    """The items' numbers, ascending, and their ids. `some_deleted` says that `items` may have lost rows."""
    present = "SEMI JOIN archive.items USING (id)" if some_deleted else ""
    found = connection.execute(f"SELECT item, id FROM archive.item_keys {present}").fetchnumpy()
    order = np.argsort(found["item"], kind="stable")
    return np.asarray(found["item"][order]), np.asarray(found["id"][order])


def row_numbers(connection: Connection) -> Ints:
    """The `rowid` in `items` of each item, in item order."""
    found = connection.execute(
        "SELECT keys.item, items.rowid AS row FROM archive.items JOIN archive.item_keys AS keys USING (id)"
    ).fetchnumpy()
    return np.asarray(found["row"][np.argsort(found["item"], kind="stable")])


@contextmanager
def filtered(connection: Connection, column: str, where: str) -> Iterator[str]:
    """A query for a column of the rows that meet a user's filter. An error in the block is blamed on that."""
    try:
        connection.execute(SAFE_SEARCH_PATH)
        yield vetted(
            connection, f"SELECT {column} FROM archive.items WHERE {statements.single_expression(where)}"
        )
    except duckdb.Error as error:
        raise InputError(f"The filter {where!r} failed. {statements.explain(error)}") from None


def matching_rows(connection: Connection, where: str) -> Ints:
    with filtered(connection, "rowid AS row", where) as query:
        return np.asarray(connection.execute(query).fetchnumpy()["row"])


def matching_numbers(connection: Connection, where: str) -> Ints32:
    with filtered(connection, "id", where) as matching:
        query = f"SELECT item FROM ({matching}) JOIN archive.item_keys USING (id)"
        return np.asarray(connection.execute(query).fetchnumpy()["item"])


def columns(connection: Connection, names: Sequence[str]) -> pa.Table:
    """`id` and the named columns, in item order."""
    selected = "".join(f", items.{name(column)}" for column in names)
    return connection.sql(
        f"SELECT items.id{selected} FROM archive.items JOIN archive.item_keys AS keys USING (id) "
        "ORDER BY keys.item"
    ).to_arrow_table()


def features(connection: Connection, numbers: Ints32) -> Floats:
    """The vectors of the items with these numbers, which ascend."""
    from lamella.store.lists import read_matrix

    checksums.verify(connection, "features")
    first = numbers[0] if len(numbers) else 0
    query = f"SELECT item, vector FROM archive.features WHERE item >= {first}"
    return read_matrix(connection, query, numbers, np.float64)


def curves(connection: Connection) -> pa.Table:
    """List columns `x` and `y`, in item order."""
    checksums.verify(connection, "curves")
    return connection.sql(
        "SELECT x, y FROM archive.curves JOIN archive.item_keys USING (item) "
        "SEMI JOIN archive.items USING (id) ORDER BY item"
    ).to_arrow_table()


def sources(connection: Connection, source: str | None = None) -> list[Source]:
    """The rows of `item_sources` for present items: all of them, or those of one source."""
    rows = connection.execute(
        "SELECT * FROM archive.item_sources SEMI JOIN archive.items USING (id) "
        "WHERE $1::VARCHAR IS NULL OR source = $1",
        [source],
    ).fetchall()
    return list(map(Source._make, rows))


def source_with(connection: Connection, digest: str) -> str | None:
    """A source that had this content."""
    query = "SELECT min(source) FROM archive.item_sources WHERE digest = ?"
    return connection.execute(query, [digest]).fetchall()[0][0]  # type: ignore[no-any-return]


def source_file(connection: Connection, item_id: str) -> Path | None:
    """Where an image was when it was last ingested."""
    rows = connection.execute(
        "SELECT source, file FROM archive.item_sources WHERE id = ? AND digest IS NOT NULL", [item_id]
    ).fetchall()
    return Path(*rows[0]) if rows else None


def already_stored(connection: Connection, ids: pa.ChunkedArray) -> pa.Table:
    """For those of `ids` that are stored, in item order: their `row` in `ids`, `item` number and `source`."""
    import pyarrow as pa

    connection.register("incoming", pa.table({"id": ids, "row": np.arange(len(ids))}))
    found = connection.sql(
        "SELECT row, item, source FROM incoming JOIN archive.item_keys USING (id) "
        "LEFT JOIN archive.item_sources USING (id) ORDER BY item"
    ).to_arrow_table()
    connection.unregister("incoming")
    return found
