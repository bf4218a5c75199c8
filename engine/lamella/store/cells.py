"""Remembers what each source last said of each cell, so that saying it again undoes no later change.

An attribute's cell is always remembered. A feature's is once SQL changes it. A record has the `id` that the
source used, and the item that it was `about`. The two differ after a rename that the source may not know of.
"""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from lamella.store import collections, migrations
from lamella.store.arrow_view import arrow_view
from lamella.store.collections import Collection
from lamella.store.migrations import UNKNOWN_SOURCE
from lamella.store.schema import Connection
from lamella.store.text import literal, long_form

Feature = tuple[str, str, list[float]]
"""An id, a column, and its entries of the feature vector."""
_FEATURES = "(as ingested)"
"""Stands for the source of a feature's cell."""
_UNKNOWN = f"FROM archive.item_cells WHERE source = '{UNKNOWN_SOURCE}'"
_INSERT = "INSERT INTO archive.item_cells (source, id, about, name, value)"


def differences(
    connection: Connection, table: pa.Table, names: Sequence[str], source: str, source_wins: bool
) -> pa.Table:
    """The cells of stored items that `table` would change: `id`, `name`, `stored`, `given` and `kept`.

    A cell is kept if the source repeats itself, unless `source_wins`. An empty cell clears only what the
    source has set.
    """
    stored_types = collections.column_types(connection)
    names = [title for title in names if title in stored_types]
    stored = long_form("archive.items SEMI JOIN incoming USING (id)", {n: stored_types[n] for n in names})
    # A gap of unknown history may have been cleared on purpose, unless the source is plainly a new one.
    known = "SELECT name FROM paired WHERE stored = given" if _has_unknown(connection) else "''"
    with arrow_view(connection, table.select(["id", *names])):
        return connection.sql(
            f"""
            WITH paired AS NOT MATERIALIZED (
                SELECT id, id AS about, name, stored.value AS stored, given.value AS given
                FROM ({incoming(connection, names)}) AS given JOIN ({stored}) AS stored USING (id, name)
            ),
            asked AS MATERIALIZED (FROM paired WHERE stored IS DISTINCT FROM given)
            SELECT id, name, stored, given, CASE
                WHEN given ISNULL THEN repeats IS TRUE OR has_set IS NOT TRUE
                WHEN stored ISNULL AND is_unknown AND name NOT IN ({known}) THEN false
                ELSE repeats IS TRUE AND NOT {source_wins}
            END AS kept
            FROM asked LEFT JOIN ({_history("archive.item_cells", source)}) USING (id, name)
            ORDER BY id, name"""
        ).to_arrow_table()


def repeated(connection: Connection, table: pa.Table, column: str, source: str) -> set[str]:
    """The ids for which a source repeats itself in a column. `table.about` has the ids as they are stored."""
    with arrow_view(connection, table.select(["id", "about", column])):
        found = connection.execute(
            f"""WITH asked AS MATERIALIZED (
                SELECT id, about, name, NULL::VARCHAR AS stored, value AS given
                FROM ({incoming(connection, [column])}) JOIN (SELECT id, about FROM incoming) USING (id)
            )
            SELECT id FROM ({_history(migrations.readable(connection, "item_cells"), source)})
            WHERE repeats"""
        ).fetchall()
    return {item_id for (item_id,) in found}


def _history(records: str, source: str) -> str:
    """SQL for whether the source `repeats` itself in each cell of `asked`, and `has_set` what is stored.

    A source that never spoke of the cell is taken for the last file of its name, or else for the last source.
    """
    file_name = r"regexp_extract({}, '[^/\\]*$')".format
    matching = (
        f"""SELECT asked.id, asked.name, source, said.rowid AS position,
            said.id = asked.id AND said.about = asked.about AS is_exact,
            {_says("given")} AS repeats, said.about = asked.about AND {_says("stored")} AS has_set
        FROM asked JOIN {records} AS said ON said.name = asked.name AND said.{key} = asked.{key}"""
        for key in ("id", "about")
    )
    return f"""
        SELECT id, name, bool_or(has_set) AS has_set, source = '{UNKNOWN_SOURCE}' AS is_unknown,
            coalesce(bool_or(repeats) FILTER (is_exact), bool_or(repeats)) AS repeats
        FROM ({" UNION ALL ".join(matching)}) GROUP BY id, name, source
        QUALIFY 1 = row_number() OVER (PARTITION BY id, name ORDER BY
            source = {literal(source)} DESC, source = '{UNKNOWN_SOURCE}' DESC,
            {file_name("source")} = {file_name(literal(source))} DESC, max(position) DESC)"""


def _says(value: str) -> str:
    """SQL for whether the record `said` has this value. One that is wholly forgotten may have had any."""
    forgotten = f"said.value ISNULL OR said.value IS NOT DISTINCT FROM md5(said.name || {value})"
    return f"if(said.forgotten, {forgotten}, said.value IS NOT DISTINCT FROM {value})"


def remember(connection: Connection, table: pa.Table, names: Sequence[str], source: str) -> None:
    """After the source's values were stored."""
    if not names:
        return
    types = collections.column_types(connection)
    with arrow_view(connection, table.select(["id", *names])):
        given = incoming(connection, names)
        connection.execute(
            f"""DELETE FROM archive.item_cells AS said USING ({given}) AS new
            WHERE source = $1 AND said.id = new.id AND said.name = new.name
            AND (NOT {_says("new.value")} OR (said.forgotten AND said.value ISNULL))""",
            [source],
        )
        connection.execute(
            f"""{_INSERT} SELECT $1, id, id, name, value FROM ({given})
            ANTI JOIN (FROM archive.item_cells WHERE source = $1) USING (id, name)""",
            [source],
        )
        # A cell's history is known from the time that a source agrees with it.
        if _has_unknown(connection):
            stored = long_form("archive.items", {title: types[title] for title in names})
            agreed = f"SELECT (id, name) FROM ({given} INTERSECT {stored})"
            connection.execute(f"DELETE {_UNKNOWN} AND (about, name) IN ({agreed})")


def _has_unknown(connection: Connection) -> bool:
    return bool(connection.execute(f"{_UNKNOWN} LIMIT 1").fetchall())


def as_text(
    connection: Connection, table: pa.Table, names: Sequence[str]
) -> list[tuple[str, str, str | None]]:
    """The cells of a table in the form of `said_by`."""
    with arrow_view(connection, table.select(["id", *names])):
        return connection.execute(incoming(connection, names)).fetchall()


def said_by(connection: Connection, source: str, names: Sequence[str]) -> list[tuple[str, str, str | None]]:
    """The item, column and value of each cell that a source gave in these columns."""
    return connection.execute(
        "SELECT about, name, value FROM archive.item_cells "
        "WHERE source = ? AND about NOTNULL AND name IN (SELECT unnest(?::VARCHAR[]))",
        [source, list(names)],
    ).fetchall()


def columns_from_files(connection: Connection, collection: Collection) -> set[str]:
    """Those of which a table or sheet has spoken. Lamella's own sources stand in brackets."""
    query = f"""SELECT DISTINCT name FROM archive.item_cells
        WHERE source NOT LIKE '(%' AND about IN (SELECT id FROM {collection.keys})"""
    return {title for (title,) in connection.execute(query).fetchall()}


def corrected_features(connection: Connection, names: Sequence[str]) -> list[Feature]:
    """The id, column and value as ingested of each feature that SQL has changed since."""
    return [
        (item_id, title, [float(entry) for entry in (value or "nan").split()])
        for item_id, title, value in said_by(connection, _FEATURES, names)
    ]


def take_unknown_features(connection: Connection, ids: pa.ChunkedArray) -> list[str]:
    """Those of these rows whose features may have been corrected with no record. Each is told once."""
    with arrow_view(connection, pa.table({"id": ids})):
        found = connection.execute(
            f"DELETE {_UNKNOWN} AND name = 'id' AND about IN (FROM incoming) RETURNING about"
        ).fetchall()
    return [item_id for (item_id,) in found]


def remember_features(connection: Connection, cells: Sequence[Feature]) -> None:
    """The values that SQL is about to replace, unless an earlier one is remembered."""
    connection.execute(
        f"""{_INSERT} SELECT '{_FEATURES}', about, about, name, value FROM ({_LISTED})
        ANTI JOIN (FROM archive.item_cells WHERE source = '{_FEATURES}') USING (about, name)""",
        _by_column(cells),
    )


def forget_features(connection: Connection, cells: Sequence[Feature]) -> None:
    connection.execute(
        f"""DELETE FROM archive.item_cells AS old USING ({_LISTED}) AS new
        WHERE source = '{_FEATURES}' AND old.about = new.about AND old.name = new.name""",
        _by_column(cells),
    )


def follow_renames(connection: Connection, former_ids: Mapping[str, str], *, files_too: bool) -> None:
    """Unless `files_too`, only the archive has new ids: the sources are then read with those from now on."""
    moves = [list(former_ids), list(former_ids.values())]
    follows = f"source LIKE '(%' OR {not files_too}"  # Lamella's own sources know of every rename.
    connection.execute(
        f"""UPDATE archive.item_cells SET about = new, id = if({follows}, new, id)
        FROM (SELECT unnest(?::VARCHAR[]) AS new, unnest(?::VARCHAR[]) AS old) WHERE about = old""",
        moves,
    )


def start_afresh(connection: Connection, ids: pa.ChunkedArray) -> None:
    """These items are new, so what was said under their ids was about others."""
    with arrow_view(connection, pa.table({"id": ids})):
        connection.execute("UPDATE archive.item_cells SET id = NULL WHERE id IN (FROM incoming)")


def disown_removed(connection: Connection) -> None:
    """The records stay, since another item may be renamed to the id while a sheet still has the old row."""
    gone = "about NOT IN (SELECT id FROM archive.items)"
    connection.execute(f"DELETE FROM archive.item_cells WHERE {gone} AND source LIKE '(%'")
    connection.execute(f"UPDATE archive.item_cells SET about = NULL WHERE {gone}")


def wipe(connection: Connection) -> None:
    """Keep only a digest of a value that was overwritten, and nothing of a removed item."""
    types = collections.column_types(connection)
    connection.execute(
        """DELETE FROM archive.item_cells WHERE name NOT IN (SELECT unnest(?::VARCHAR[]))
        OR (about ISNULL AND (id IN (SELECT id FROM archive.items)) IS NOT TRUE)""",
        [list(types)],
    )
    connection.execute("UPDATE archive.item_cells SET value = NULL, forgotten = true WHERE about ISNULL")
    spoken_of = connection.execute("SELECT DISTINCT name FROM archive.item_cells").fetchall()
    stored = long_form("archive.items", {title: types[title] for (title,) in spoken_of})
    connection.execute(
        f"""UPDATE archive.item_cells AS said SET value = md5(said.name || said.value), forgotten = true
        FROM ({stored}) AS now WHERE (now.id, now.name) = (said.about, said.name) AND NOT forgotten
        AND said.value NOTNULL AND said.value IS DISTINCT FROM now.value AND source <> '{_FEATURES}'"""
    )


def incoming(connection: Connection, names: Sequence[str]) -> str:
    """SQL for the cells of the view `incoming` in these columns."""
    table = connection.table("incoming")
    types = dict(zip(table.columns, map(str, table.types), strict=True))
    return long_form("incoming", {title: types[title] for title in names})


_LISTED = "SELECT unnest(?::VARCHAR[]) AS about, unnest(?::VARCHAR[]) AS name, unnest(?::VARCHAR[]) AS value"


def _by_column(cells: Sequence[Feature]) -> list[list[str]]:
    return [[c[0] for c in cells], [c[1] for c in cells], [" ".join(map(str, c[2])) for c in cells]]
