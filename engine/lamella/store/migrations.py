"""What format 2 adds to format 1, as SQL over the old tables.

Readers use it in place of the tables, so an old archive opens untouched, and the first write stores it.
"""

import re

from lamella.errors import ArchiveError
from lamella.store import checksums, schema, settings
from lamella.store.schema import Connection


def _setting(key: str) -> str:
    return f"(SELECT max(value) FROM archive.archive_settings WHERE key = '{key}')"


_COLLECTION = f"CASE {_setting('kind')} WHEN 'image' THEN 'images' WHEN 'curve' THEN 'curves' ELSE 'rows' END"
_NEW_COLUMNS = {
    "item_keys": {"collection": _COLLECTION},
    "item_columns": {"collection": _COLLECTION},
    "feature_groups": {"collection": _COLLECTION},
    "metrics": {"collection": _COLLECTION, "name": "metric"},
}
_NEW_TABLES = {
    "item_collections": f"""
        SELECT {_COLLECTION} AS collection, {_setting("kind")} AS kind,
            coalesce({_setting("image_settings")}, '{{}}') AS settings,
            {_setting("default_metric")} AS default_metric, 0 AS position
        WHERE kind NOTNULL""",
    "item_cells": "SELECT '' AS source, '' AS id, '' AS name, '' AS value WHERE false",
    "item_previews": "SELECT 0 AS item, ''::BLOB AS jpeg WHERE false",
    "item_parts": "SELECT 0 AS item WHERE false",
    "item_codebooks": """
        SELECT '' AS collection, '' AS version, 0 AS seed, 1 AS zoom, 0 AS built_on, [0] AS sample
        WHERE false""",
}


def is_current(connection: Connection) -> bool:
    return settings.get(connection, "format_version") == str(schema.FORMAT_VERSION)


def readable(connection: Connection, table: str) -> str:
    """SQL for a table as it is in today's format."""
    if is_current(connection):
        return f"archive.{table}"
    if table in _NEW_TABLES:
        return f"({_NEW_TABLES[table]})"
    added = "".join(f", {value} AS {column}" for column, value in _NEW_COLUMNS[table].items())
    return f"(SELECT rowid, *{added} FROM archive.{table})"


def upgrade(connection: Connection) -> None:
    """Within the caller's transaction, so the file has one format or the other whatever happens."""
    if is_current(connection):
        return
    if taken := sorted(_NEW_TABLES.keys() & schema.names(connection, "duckdb_tables", "duckdb_views")):
        raise ArchiveError(
            f"Writing upgrades the archive to format {schema.FORMAT_VERSION}, which needs the name "
            f"{taken[0]!r}. Rename your table of that name in a DuckDB client. Nothing was changed."
        )
    for table, query in _NEW_TABLES.items():
        connection.execute(_definition(table))
        connection.execute(f"INSERT INTO archive.{table} BY NAME {query}")
    for table, columns in _NEW_COLUMNS.items():
        with checksums.rewriting(connection, table):
            for column, value in columns.items():
                connection.execute(f"ALTER TABLE archive.{table} ADD COLUMN {column} VARCHAR")
                connection.execute(f"UPDATE archive.{table} SET {column} = {value}")
    for key in ("kind", "image_settings", "default_metric"):
        settings.put(connection, key, None)
    settings.put(connection, "format_version", schema.FORMAT_VERSION)
    connection.execute("USE archive")  # The macro's tables are looked up when it is made.
    try:
        connection.execute(_definition("geodesic_nearest"))
    finally:
        connection.execute("USE memory")


def _definition(name: str) -> str:
    (kind, body) = re.findall(rf"^CREATE (TABLE|MACRO) {name}\b(.*?;)$", schema.SCHEMA, re.M | re.S)[0]
    return f"CREATE OR REPLACE {kind} archive.main.{name}{body}"
