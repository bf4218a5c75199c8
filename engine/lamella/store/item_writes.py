"""Writes items: their column values, features and sources."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lamella.arrays import Floats, row_blocks
from lamella.store import checksums, item_columns, items, layout, settings
from lamella.store.lists import to_lists
from lamella.store.schema import Connection
from lamella.store.text import name
from lamella_ingest.batch import Attributes


def put_values(connection: Connection, attributes: Attributes, *, fill_only: Collection[str] = ()) -> int:
    """Set these columns for these ids, adding the rows and columns that `items` lacks.

    In the columns `fill_only`, a missing value leaves the stored one. Returns how many rows lost a value.
    """
    before = layout.read(connection)
    given = [replace(c, name=(before.find(c.name) or c).name) for c in attributes.columns]
    table = attributes.table.select(["id", *(c.name for c in attributes.columns)])
    table = table.rename_columns(["id", *(column.name for column in given)])
    connection.register("incoming", table)
    given_types = dict(zip(table.column_names, map(str, connection.table("incoming").types), strict=True))
    types = before.types | {
        c.name: item_columns.fitting_type(connection, c, given_types[c.name], before.types.get(c.name))
        for c in given
    }
    item_columns.reshape(connection, before.types, types)
    new = {
        c.name: item_columns.converted(f"new.{name(c.name)}", given_types[c.name], types[c.name])
        for c in given
    }

    known_ids = connection.execute("SELECT id FROM archive.items SEMI JOIN incoming USING (id)").fetchnumpy()
    replaced = 0
    if len(known_ids["id"]) and given:
        merged = {t: f"coalesce({v}, old.{name(t)})" if t in fill_only else v for t, v in new.items()}
        differing = " OR ".join(
            f"nullif(old.{name(c.name)}, {merged[c.name]}) NOTNULL" for c in given if c.role == "attribute"
        )
        ((replaced,),) = connection.execute(
            f"SELECT count(*) FROM archive.items AS old JOIN incoming AS new USING (id) "
            f"WHERE {differing or 'false'}"
        ).fetchall()
        targets, values = ", ".join(map(name, merged)), ", ".join(merged.values())
        connection.execute(
            f"UPDATE archive.items AS old SET ({targets}) = ({values}) FROM incoming AS new "
            "WHERE new.id = old.id "
            f"AND row({', '.join(f'old.{name(title)}' for title in merged)}) IS DISTINCT FROM row({values})"
        )
    if len(known_ids["id"]) < table.num_rows:
        if len(known_ids["id"]):
            stored = pc.is_in(table["id"], pa.array(known_ids["id"], pa.string()))
            connection.register("incoming", table.filter(pc.invert(stored)))
        values = "".join(f", {value} AS {name(title)}" for title, value in new.items())
        connection.execute(f"INSERT INTO archive.items BY NAME SELECT new.id{values} FROM incoming AS new")
    connection.unregister("incoming")
    layout.write_columns(connection, list(({c.name: c for c in (*before.columns, *given)}).values()))
    return replaced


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
    with items.filtered(connection, "id", where or "true") as matching:
        listed = "true" if ids is None else "id IN (SELECT unnest(?::VARCHAR[]))"
        deleted = connection.execute(
            f"DELETE FROM archive.items WHERE {listed} AND id IN ({matching})",
            [] if ids is None else [list(ids)],
        ).fetchall()
    return int(deleted[0][0])
