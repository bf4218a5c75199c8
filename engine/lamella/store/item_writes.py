"""Writes items: their column values, features and sources."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lamella.arrays import Floats, row_blocks
from lamella.errors import InputError
from lamella.store import checksums, items, layout, settings, statements
from lamella.store.lists import to_lists
from lamella.store.schema import Connection
from lamella.store.text import enum_type, name
from lamella_ingest.batch import Attributes, Column


def put_values(connection: Connection, attributes: Attributes, *, fill_only: Collection[str] = ()) -> int:
    """Set these columns for these ids, adding the rows and columns that `items` lacks.

    In the columns `fill_only`, a missing value leaves the stored one. Returns how many rows lost a value.
    """
    before = layout.read(connection)
    connection.register("incoming", attributes.table)
    given_types = dict(zip(attributes.table.column_names, connection.table("incoming").types, strict=True))
    columns = {column.name: column for column in before.columns}
    types, given = dict(before.types), {}
    for column in attributes.columns:
        known = before.find(column.name)
        title = known.name if known else column.name
        blank = attributes.table[column.name].null_count == attributes.table.num_rows
        columns[title], given[title] = replace(column, name=title), column.name
        stored_type, given_type = types.get(title), str(given_types[column.name])
        if stored_type not in (None, given_type) and not blank and _is_empty(connection, title):
            stored_type = None
        types[title] = _common_type(column, given_type, stored_type, blank)

    def stored_value(title: str) -> str:
        if title not in before.types:
            return f"NULL::{types[title]}"
        through_text = "::VARCHAR" if columns[title].levels and types[title] != before.types[title] else ""
        return f"old.{name(title)}{through_text}::{types[title]}"

    def given_value(title: str) -> str:
        return f"new.{name(given[title])}::{types[title]}"

    def merged_value(title: str) -> str:
        if title not in given:
            return stored_value(title)
        if given[title] in fill_only:
            return f"coalesce({given_value(title)}, {stored_value(title)})"
        return f"CASE WHEN new.id IS NULL THEN {stored_value(title)} ELSE {given_value(title)} END"

    known_ids = connection.execute("SELECT id FROM archive.items SEMI JOIN incoming USING (id)").fetchnumpy()
    replaced = 0
    if len(known_ids["id"]) or types != before.types:
        differing = " OR ".join(
            f"nullif({stored_value(title)}, {merged_value(title)}) NOTNULL"
            for title in given
            if columns[title].role == "attribute"
        )
        try:
            ((replaced,),) = connection.execute(
                "SELECT count(*) FROM archive.items AS old JOIN incoming AS new USING (id) "
                f"WHERE {differing or 'false'}"
            ).fetchall()
            if types != before.types:
                # A new table, because DuckDB cannot both alter and update one in a transaction.
                merged = "".join(f", {merged_value(title)} AS {name(title)}" for title in types)
                connection.execute(
                    f"CREATE OR REPLACE TABLE archive.items AS SELECT old.id{merged} "
                    "FROM archive.items AS old LEFT JOIN incoming AS new ON new.id = old.id "
                    "ORDER BY old.rowid"
                )
            elif given:
                targets, old, new = (
                    ", ".join(map(spell, given)) for spell in (name, stored_value, merged_value)
                )
                connection.execute(
                    f"UPDATE archive.items AS old SET ({targets}) = ({new}) FROM incoming AS new "
                    f"WHERE new.id = old.id AND row({old}) IS DISTINCT FROM row({new})"
                )
        except duckdb.ConversionException as error:
            raise InputError(
                f"A stored value does not fit its column's new levels or type. {statements.explain(error)}"
            ) from None
    if len(known_ids["id"]) < attributes.table.num_rows:
        if len(known_ids["id"]):
            stored = pc.is_in(attributes.table["id"], pa.array(known_ids["id"], pa.string()))
            connection.register("incoming", attributes.table.filter(pc.invert(stored)))
        values = "".join(f", {given_value(title)} AS {name(title)}" for title in given)
        connection.execute(f"INSERT INTO archive.items BY NAME SELECT new.id{values} FROM incoming AS new")
    connection.unregister("incoming")
    layout.write_columns(connection, list(columns.values()))
    return replaced


def _is_empty(connection: Connection, column: str) -> bool:
    return not connection.execute(
        f"SELECT 1 FROM archive.items WHERE {name(column)} NOTNULL LIMIT 1"
    ).fetchall()


def _common_type(column: Column, given: str, stored: str | None, blank: bool) -> str:
    """A type that holds the stored values and the given ones without loss."""
    if column.levels:
        return enum_type(column.levels)
    if stored is None:
        return given
    if blank or stored == given:
        return stored
    ids = {duckdb.sqltype(kind).id for kind in (stored, given)}
    if ids <= layout.NUMERIC_TYPES:
        return "DOUBLE" if ids & {"decimal", "double", "float", "hugeint", "ubigint"} else "BIGINT"
    return "TIMESTAMP" if {stored, given} == {"DATE", "TIMESTAMP"} else "VARCHAR"


def put_features(
    connection: Connection, ids: pa.ChunkedArray, features: Floats, curves: pa.Table | None = None
) -> None:
    """Store the vectors under new item numbers, in place of any that these ids had."""
    connection.register("renewed", pa.table({"id": ids}))
    forget(connection, "id IN (SELECT id FROM renewed)")
    connection.unregister("renewed")
    first = next_item(connection)
    settings.put(connection, "next_item", first + len(ids))
    numbers = np.arange(first, first + len(ids), dtype=np.int32)
    checksums.insert(connection, "item_keys", pa.table({"item": numbers, "id": ids}))
    for block in row_blocks(features):
        vectors = pa.table({"item": numbers[block], "vector": to_lists(features[block])})
        checksums.insert(connection, "features", vectors)
    if curves is not None:
        checksums.insert(connection, "curves", curves.append_column("item", pa.array(numbers)))


def next_item(connection: Connection) -> int:
    return int(settings.get(connection, "next_item") or 0)


def next_row_number(connection: Connection) -> int:
    """The first number from which ids for rows without one are free, and were never used."""
    ((highest,),) = connection.execute("SELECT max(try_cast(id AS BIGINT)) FROM archive.items").fetchall()
    return max(int(settings.get(connection, "next_row_number") or 0), 0 if highest is None else highest + 1)


def forget(connection: Connection, condition: str) -> None:
    """Delete what Lamella keeps about the rows of `item_keys` that meet the condition. Their nodes stay."""
    if connection.execute(f"SELECT 1 FROM archive.item_keys WHERE {condition} LIMIT 1").fetchall():
        chosen = f"item IN (SELECT item FROM archive.item_keys WHERE {condition})"
        for table in ("features", "curves", "item_nodes", "item_keys"):
            checksums.delete(connection, table, chosen)


def forget_deleted(connection: Connection) -> None:
    gone = "id NOT IN (SELECT id FROM archive.items)"
    forget(connection, gone)
    connection.execute(f"DELETE FROM archive.item_sources WHERE {gone}")


def rename(connection: Connection, former_ids: Mapping[str, str]) -> None:
    """Give rows of `items` new ids, the keys. The caller stores their features anew."""
    connection.execute(
        "UPDATE archive.items SET id = moved.new FROM (SELECT unnest(?) AS new, unnest(?) AS old) AS moved "
        "WHERE items.id = moved.old",
        [list(former_ids), list(former_ids.values())],
    )
    forget_deleted(connection)


def put_sources(connection: Connection, sources: pa.Table) -> None:
    connection.register("incoming", sources)
    connection.execute("DELETE FROM archive.item_sources WHERE id IN (SELECT id FROM incoming)")
    connection.execute("INSERT INTO archive.item_sources BY NAME FROM incoming")
    connection.unregister("incoming")


def missing_ids(connection: Connection, ids: Sequence[str]) -> list[str]:
    query = "SELECT unnest(?::VARCHAR[]) EXCEPT SELECT id FROM archive.items"
    return sorted(item_id for (item_id,) in connection.execute(query, [list(ids)]).fetchall())


def delete_rows(connection: Connection, ids: Sequence[str] | None, where: str | None) -> int:
    """Delete the rows of `items` that have one of the ids and meet the filter; None stands for any."""
    with items.condition(connection, where or "true") as expression:
        listed = "true" if ids is None else "id IN (SELECT unnest(?::VARCHAR[]))"
        deleted = connection.execute(
            f"DELETE FROM archive.items WHERE {listed} AND {expression}", [] if ids is None else [list(ids)]
        ).fetchall()
    return int(deleted[0][0])
