"""A copy of `items` in memory, with an index on `id`. Joining a few hits to the file would scan all of it."""

from collections.abc import Callable, Mapping

import pyarrow as pa

from lamella.store import session
from lamella.store.file import SAFE_SEARCH_PATH, new_instance
from lamella.store.layout import Layout
from lamella.store.schema import Connection
from lamella.store.text import name

MOST_CELLS = 100_000_000
_PLAIN_TYPES = ("ENUM(", "VARCHAR", "BIGINT", "INTEGER", "DOUBLE", "FLOAT", "BOOLEAN", "DATE", "TIMESTAMP")


def can_mirror(layout: Layout, count: int) -> bool:
    """Whether the copy is small enough, and every column passes through Arrow unchanged."""
    kinds = layout.types.values()
    return count * len(kinds) <= MOST_CELLS and all(kind.startswith(_PLAIN_TYPES) for kind in kinds)


def mirror_items(
    reader: Connection, layout: Layout, functions: Mapping[str, Callable[..., pa.Array]]
) -> Connection:
    """A connection like a session's, whose archive has the table `items` and no other."""
    connection = new_instance()
    connection.register("incoming", reader.sql("FROM archive.items").to_arrow_reader())
    columns = "".join(f", {name(column)}::{kind} AS {name(column)}" for column, kind in layout.types.items())
    connection.execute(
        f"ATTACH ':memory:' AS archive; CREATE TABLE archive.items AS SELECT id{columns} FROM incoming; "
        "CREATE INDEX by_id ON archive.items (id)"
    )
    connection.unregister("incoming")
    session.install(connection, functions)
    connection.execute(SAFE_SEARCH_PATH)
    return connection
