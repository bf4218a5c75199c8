"""A copy of `items` in memory, with an index on `id`. Joining a few hits to the file would scan all of it."""

import math
from collections.abc import Callable, Mapping
from functools import cache

import pyarrow as pa

from lamella.store import session
from lamella.store.file import SAFE_SEARCH_PATH, new_instance
from lamella.store.layout import Layout
from lamella.store.schema import Connection
from lamella.store.text import name

SECONDS_A_CELL = 2e-8
_PLAIN_TYPES = ("ENUM(", "VARCHAR", "BIGINT", "INTEGER", "DOUBLE", "FLOAT", "BOOLEAN", "DATE", "TIMESTAMP")


def seconds_to_copy(layout: Layout, count: int) -> float:
    """Roughly. Infinite if the copy would crowd the memory, or a column would change in Arrow."""
    cells = count * (len(layout.types) + 1)
    plain = all(kind.startswith(_PLAIN_TYPES) for kind in layout.types.values())
    return cells * SECONDS_A_CELL if plain and 8 * cells < _memory_limit() / 4 else math.inf


@cache
def _memory_limit() -> int:
    """DuckDB's, which heeds a container's."""
    with new_instance() as connection:
        query = "SELECT parse_formatted_bytes(current_setting('memory_limit'))"
        return int(connection.execute(query).fetchall()[0][0])


def has_collation(reader: Connection) -> bool:
    """Whether a column compares its text in a way that Arrow forgets."""
    query = "SELECT sql FROM duckdb_tables() WHERE database_name = 'archive' AND table_name = 'items'"
    return any("COLLATE" in sql.upper() for (sql,) in reader.execute(query).fetchall())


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
