"""Remembers what each source last said of each cell, so that saying it again undoes no later change.

An attribute's cell is always remembered. A feature's is once SQL changes it.
"""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from lamella.store import collections, migrations
from lamella.store.arrow_view import arrow_view
from lamella.store.collections import Layout
from lamella.store.schema import Connection
from lamella.store.text import literal, name

Feature = tuple[str, str, list[float]]
"""An id, a column, and its entries of the feature vector."""
_FEATURES = "(as ingested)"
"""Stands for the source of a feature's cell."""


def differences(
    connection: Connection, table: pa.Table, names: Sequence[str], source: str, source_wins: bool
) -> pa.Table:
    """The cells of stored items that `table` would change: `id`, `name`, `stored`, `given` and `kept`.

    A cell is kept if this source said the same before or, if it never spoke of it, the last other one did.
    An empty cell clears only what a source set. With `source_wins`, no other cell is kept.
    `foreign` marks a stored value that did not come from this source.
    """
    stored_types = collections.column_types(connection)
    names = [title for title in names if title in stored_types]
    stored = _long("archive.items SEMI JOIN incoming USING (id)", {n: stored_types[n] for n in names})
    with arrow_view(connection, table.select(["id", *names])):
        return connection.sql(
            f"""
            WITH differing AS MATERIALIZED (
                SELECT id, name, stored.value AS stored, given.value AS given
                FROM ({_long("incoming", _types(connection, names))}) AS given
                JOIN ({stored}) AS stored USING (id, name)
                WHERE stored.value IS DISTINCT FROM given.value
            ),
            said AS (
                SELECT id, name, list(value) FILTER (source = {literal(source)}) AS own,
                    coalesce(own, [arg_max_null(value, item_cells.rowid)]) AS before
                FROM archive.item_cells SEMI JOIN differing USING (id, name) GROUP BY id, name
            )
            SELECT id, name, stored, given, CASE
                WHEN given ISNULL THEN NOT coalesce(list_contains(before, stored), false)
                ELSE coalesce(list_contains(before, given), false) AND NOT {source_wins}
            END AS kept, stored NOTNULL AND NOT coalesce(list_contains(own, stored), false) AS "foreign"
            FROM differing LEFT JOIN said USING (id, name) ORDER BY id, name"""
        ).to_arrow_table()


def remember(connection: Connection, table: pa.Table, names: Sequence[str], source: str) -> None:
    if not names:
        return
    with arrow_view(connection, table.select(["id", *names])):
        given = _long("incoming", _types(connection, names))
        connection.execute(
            f"""DELETE FROM archive.item_cells AS old USING ({given}) AS new
            WHERE source = $1 AND old.id = new.id AND old.name = new.name
            AND old.value IS DISTINCT FROM new.value""",
            [source],
        )
        connection.execute(
            f"""INSERT INTO archive.item_cells SELECT $1, id, name, value FROM ({given})
            ANTI JOIN (FROM archive.item_cells WHERE source = $1) USING (id, name)""",
            [source],
        )


def as_text(
    connection: Connection, table: pa.Table, names: Sequence[str]
) -> list[tuple[str, str, str | None]]:
    """The cells of a table in the form of `said_by`."""
    with arrow_view(connection, table.select(["id", *names])):
        return connection.execute(_long("incoming", _types(connection, names))).fetchall()


def said_by(connection: Connection, source: str, names: Sequence[str]) -> list[tuple[str, str, str | None]]:
    """The id, column and value of each cell that a source gave in these columns."""
    return connection.execute(
        f"SELECT id, name, value FROM {migrations.readable(connection, 'item_cells')} "
        "WHERE source = ? AND name IN (SELECT unnest(?::VARCHAR[]))",
        [source, list(names)],
    ).fetchall()


def columns_from_files(connection: Connection, collection: Layout) -> set[str]:
    """Those of which a table or sheet has spoken. Lamella's own sources stand in brackets."""
    own = f"archive.item_cells SEMI JOIN {collection.keys} USING (id)"
    query = f"SELECT DISTINCT name FROM {own} WHERE source NOT LIKE '(%'"
    return {title for (title,) in connection.execute(query).fetchall()}


def corrected_features(connection: Connection, names: Sequence[str]) -> list[Feature]:
    """The id, column and value as ingested of each feature that SQL has changed since."""
    return [
        (item_id, title, [float(entry) for entry in (value or "nan").split()])
        for item_id, title, value in said_by(connection, _FEATURES, names)
    ]


def remember_features(connection: Connection, cells: Sequence[Feature]) -> None:
    """The values that SQL is about to replace, unless an earlier one is remembered."""
    connection.execute(
        f"""INSERT INTO archive.item_cells SELECT '{_FEATURES}', * FROM ({_LISTED})
        ANTI JOIN (FROM archive.item_cells WHERE source = '{_FEATURES}') USING (id, name)""",
        _by_column(cells),
    )


def forget_features(connection: Connection, cells: Sequence[Feature]) -> None:
    connection.execute(
        f"""DELETE FROM archive.item_cells AS old USING ({_LISTED}) AS new
        WHERE source = '{_FEATURES}' AND old.id = new.id AND old.name = new.name""",
        _by_column(cells),
    )


def follow_renames(connection: Connection, former_ids: Mapping[str, str]) -> None:
    """What was said under an id stays, as a sheet may not know of the renaming, and is copied, as it may."""
    connection.execute(
        """INSERT INTO archive.item_cells SELECT source, new, name, value FROM archive.item_cells
        JOIN (SELECT unnest(?::VARCHAR[]) AS new, unnest(?::VARCHAR[]) AS id) USING (id)""",
        [list(former_ids), list(former_ids.values())],
    )


def forget_removed(connection: Connection) -> None:
    connection.execute("DELETE FROM archive.item_cells WHERE id NOT IN (SELECT id FROM archive.items)")


_LISTED = "SELECT unnest(?::VARCHAR[]) AS id, unnest(?::VARCHAR[]) AS name, unnest(?::VARCHAR[]) AS value"


def _by_column(cells: Sequence[Feature]) -> list[list[str]]:
    return [[c[0] for c in cells], [c[1] for c in cells], [" ".join(map(str, c[2])) for c in cells]]


def _types(connection: Connection, names: Sequence[str]) -> dict[str, str]:
    incoming = connection.table("incoming")
    types = dict(zip(incoming.columns, map(str, incoming.types), strict=True))
    return {title: types[title] for title in names}


def _long(table: str, types: Mapping[str, str]) -> str:
    """SQL for a row a cell, in text that does not depend on the column's type: 2 and 2.0 are alike."""

    def text(title: str, kind: str) -> str:
        value = f"{name(title)}::VARCHAR"
        if kind.startswith(("DOUBLE", "FLOAT", "DECIMAL")):
            return rf"regexp_replace({value}, '^(-?\d+)(?:(\.\d*[1-9])|\.)0*$', '\1\2')"
        return f"replace({value}, ' 00:00:00', '')" if kind == "TIMESTAMP" else value

    names, values = ", ".join(map(literal, types)), ", ".join(text(*column) for column in types.items())
    cells = f"unnest([{names}]::VARCHAR[]) AS name, unnest([{values}]::VARCHAR[]) AS value"
    return f"SELECT id, {cells} FROM {table}"
