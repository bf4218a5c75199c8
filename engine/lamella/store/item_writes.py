"""Writes items: their column values, features and sources."""

from collections.abc import Container, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lamella.arrays import Floats, row_blocks
from lamella.store import cells, checksums, collections, derived, item_columns, items, settings
from lamella.store.arrow_view import arrow_view
from lamella.store.collections import Collection
from lamella.store.lists import point_tables, to_lists
from lamella.store.schema import Connection
from lamella.store.text import literal, name
from lamella_ingest.batch import Attributes, Column

_UPDATED_AT_ONCE = 256
"""Columns. A join's rows must fit one of DuckDB's blocks."""
_NO_CELLS = pa.schema({"id": pa.string(), "name": pa.string()}).empty_table()


def put_values(
    connection: Connection,
    collection: Collection,
    attributes: Attributes,
    kept: pa.Table | None = None,
    unchanged: Container[str] = (),
    *,
    stated: bool = True,
) -> None:
    """Set these columns for these ids, adding the rows and columns that `items` lacks.

    The columns are named as in `items`. The cells in `kept`, by `id` and `name`, stay as they are, and
    so do the stored rows in the columns `unchanged`. Values that are `stated` become the items' own.
    """
    table, given, before = attributes.table, attributes.columns, collections.column_types(connection)
    with arrow_view(connection, table):
        given_types = dict(zip(table.column_names, map(str, connection.table("incoming").types), strict=True))
        types = before | {
            c.name: item_columns.fitting_type(connection, c, given_types[c.name], before.get(c.name))
            for c in given
        }
    item_columns.reshape(connection, before, types)
    new = {
        c.name: item_columns.converted(f"new.{name(c.name)}", given_types[c.name], types[c.name])
        for c in given
    }

    with arrow_view(connection, table.select(["id"])):
        known_ids = connection.execute(
            "SELECT id FROM archive.items SEMI JOIN incoming USING (id)"
        ).fetchnumpy()["id"]
    changing = [title for title in new if title not in unchanged] if len(known_ids) else []
    for some in (changing[at : at + _UPDATED_AT_ONCE] for at in range(0, len(changing), _UPDATED_AT_ONCE)):
        with arrow_view(connection, table.select(["id", *some])):
            _update(connection, {title: new[title] for title in some}, _NO_CELLS if kept is None else kept)
    if len(known_ids) < table.num_rows:
        stored = pc.is_in(table["id"], pa.array(known_ids, pa.string()))
        start_afresh(connection, table["id"].filter(pc.invert(stored)))
        new |= {"collection": literal(collection.name)} if collections.are_named(connection) else {}
        values = "".join(f", {value} AS {name(title)}" for title, value in new.items())
        with arrow_view(connection, table.filter(pc.invert(stored)) if len(known_ids) else table):
            connection.execute(
                f"INSERT INTO archive.items BY NAME SELECT new.id{values} FROM incoming AS new"
            )
    if stated:
        derived.confirm(connection, table, [column.name for column in given if column.role == "attribute"])
    columns = {column.name: column for column in (*collection.columns, *given)}
    collections.write_columns(connection, collection.name, list(columns.values()))


def _update(connection: Connection, values: dict[str, str], kept: pa.Table) -> None:
    """Set columns to their SQL over `new`, the view `incoming`, where that makes a difference."""
    with arrow_view(connection, kept, "kept"):
        values = values | {
            title: f"if(list_contains(kept.names, {literal(title)}), old.{name(title)}, {values[title]})"
            for title in values.keys() & kept["name"].unique().to_pylist()
        }
        old, new = ", ".join(f"old.{name(title)}" for title in values), ", ".join(values.values())
        connection.execute(
            f"UPDATE archive.items AS old SET ({', '.join(map(name, values))}) = ({new}) "
            "FROM incoming AS new "
            "LEFT JOIN (SELECT id, list(name) AS names FROM kept GROUP BY id) AS kept USING (id) "
            f"WHERE new.id = old.id AND row({old}) IS DISTINCT FROM row({new})"
        )


def put_features(
    connection: Connection,
    collection: str,
    ids: pa.ChunkedArray,
    features: Floats,
    curves: Sequence[tuple[Floats, Floats]] = (),
) -> None:
    """Store the vectors under new item numbers, in place of any that these ids had."""
    with arrow_view(connection, pa.table({"id": ids}), "renewed"):
        forget(connection, "id IN (SELECT id FROM renewed)")
    first = next_item(connection)
    settings.put(connection, "next_item", first + len(ids))
    numbers = np.arange(first, first + len(ids), dtype=np.int32)
    checksums.insert(
        connection,
        "item_keys",
        pa.table({"item": numbers, "id": ids, "collection": pa.repeat(collection, len(ids))}),
    )
    for block in row_blocks(features):
        _make_room(connection, features[block])
        vectors = pa.table({"item": numbers[block], "vector": to_lists(features[block])})
        checksums.insert(connection, "features", vectors)
    for points in point_tables(numbers, curves):
        checksums.insert(connection, "curves", points)


def _make_room(connection: Connection, features: Floats) -> None:
    """Vectors are kept in single precision, at half the size, for as long as that loses nothing."""
    if features.dtype == np.float32 or str(connection.sql("FROM archive.features").types[1]) == "DOUBLE[]":
        return
    with np.errstate(over="ignore"):
        if np.array_equal(features, features.astype(np.float32), equal_nan=True):
            return
    with checksums.rewriting(connection, "features"):
        connection.execute("ALTER TABLE archive.features ALTER vector TYPE DOUBLE[]")


def put_previews(connection: Connection, ids: pa.Array, previews: pa.Array) -> None:
    """For items that have none."""
    with arrow_view(connection, pa.table({"id": ids, "jpeg": previews})):
        connection.execute(
            "INSERT INTO archive.item_previews SELECT item, jpeg FROM incoming "
            "JOIN archive.item_keys USING (id) WHERE jpeg NOTNULL ORDER BY item"
        )


def put_folders(connection: Connection, collection: Collection) -> None:
    """Keep `folder` at the part of each file's id before its last slash, unless the column is the user's."""
    own = f"id IN (SELECT id FROM {collection.keys})"
    if (
        not collection.traits.has_files
        or getattr(known := collection.find("folder"), "role", "path") != "path"
    ):
        return
    folder = "nullif(regexp_extract(id, '^(.*)/', 1), '')"
    stale = f"{own} AND {folder} IS DISTINCT FROM {'folder' if known else 'NULL'}"
    table = connection.sql(f"SELECT id, {folder} AS folder FROM archive.items WHERE {stale}").to_arrow_table()
    if table.num_rows and collections.column_types(connection).get("folder", "VARCHAR") == "VARCHAR":
        put_values(connection, collection, Attributes(table, (Column("folder", "path", "categorical"),)))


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
        for table in ("item_previews", "item_parts"):
            connection.execute(f"DELETE FROM archive.{table} WHERE {chosen}")
        for table in ("features", "curves", "item_nodes", "item_keys"):
            checksums.delete(connection, table, chosen)


def delete(connection: Connection, ids: Sequence[str]) -> None:
    """Within one of Lamella's own changes."""
    delete_rows(connection, ids, None)
    forget_deleted(connection)


def forget_deleted(connection: Connection) -> None:
    """A row without an id keeps its place in its source, and so comes back under its number."""
    gone = "id NOT IN (SELECT id FROM archive.items)"
    if connection.execute(f"FROM archive.item_keys WHERE {gone} LIMIT 1").fetchall():
        forget(connection, gone)
        connection.execute(f"DELETE FROM archive.item_sources WHERE {gone} AND NOT ({items.NUMBERED})")
        cells.disown_removed(connection)
    derived.forget_removed(connection)


def wipe_removed(connection: Connection) -> None:
    """Forget what `forget_deleted` keeps, but for the numbers of rows whose table is still stored."""
    used = "SELECT source FROM archive.item_sources SEMI JOIN archive.items USING (id) WHERE source NOTNULL"
    connection.execute(f"DELETE FROM archive.item_sources WHERE source NOT IN ({used})")
    cells.wipe(connection)


def start_afresh(connection: Connection, ids: pa.ChunkedArray) -> None:
    """New items take over nothing from earlier ones that had their ids."""
    forget_sources(connection, ids)
    cells.start_afresh(connection, ids)


def forget_sources(connection: Connection, ids: pa.ChunkedArray) -> None:
    with arrow_view(connection, pa.table({"id": ids})):
        connection.execute("DELETE FROM archive.item_sources WHERE id IN (FROM incoming)")


def rename(connection: Connection, former_ids: Mapping[str, str], *, files_too: bool = True) -> None:
    """Give items new ids, the keys. They may take one another's. `files_too`: their files were renamed."""
    if not former_ids:
        return
    renamed = pa.table({"new": list(former_ids), "old": list(former_ids.values())})
    with arrow_view(connection, renamed, "renamed"):
        connection.execute(
            "DELETE FROM archive.item_sources "
            "WHERE id IN (SELECT new FROM renamed EXCEPT SELECT old FROM renamed)"
        )
        for table in ("items", "item_keys", "item_sources", "derived_cells"):
            with checksums.rewriting(connection, table, "id IN (SELECT unnest([new, old]) FROM renamed)"):
                connection.execute(
                    f"UPDATE archive.{table} AS t SET id = renamed.new FROM renamed WHERE t.id = renamed.old"
                )
    cells.follow_renames(connection, former_ids, files_too=files_too)


def put_sources(connection: Connection, sources: pa.Table) -> None:
    forget_sources(connection, sources["id"])
    with arrow_view(connection, sources):
        connection.execute("INSERT INTO archive.item_sources BY NAME FROM incoming")


def delete_rows(
    connection: Connection, ids: Sequence[str] | None, where: str | None, keys: str = "archive.items"
) -> int:
    """Delete the rows of `items` that have one of the ids, meet the filter and are among `keys`."""
    with items.filtered(connection, "id", where or "true") as matching:
        listed = "true" if ids is None else "id IN (SELECT unnest(?::VARCHAR[]))"
        deleted = connection.execute(
            f"DELETE FROM archive.items WHERE {listed} AND id IN ({matching}) "
            f"AND id IN (SELECT id FROM {keys})",
            [] if ids is None else [list(ids)],
        ).fetchall()
    return int(deleted[0][0])


def missing_ids(connection: Connection, ids: Sequence[str]) -> list[str]:
    query = "SELECT unnest(?::VARCHAR[]) EXCEPT SELECT id FROM archive.items"
    return sorted(item_id for (item_id,) in connection.execute(query, [list(ids)]).fetchall())
