"""Notices what was done to `items` by SQL, in Lamella or in any other client.

Attributes need no notice, since every query reads them afresh. Ids and feature columns have a checksum; where
it fails, the table is compared with the stored keys and vectors.
"""

from collections.abc import Sequence

from lamella.errors import ArchiveError, some_of
from lamella.store import checksums
from lamella.store.layout import Layout
from lamella.store.schema import Connection
from lamella.store.text import name


def untouched(connection: Connection, layout: Layout) -> bool:
    if checksums.sealed(connection):
        return True
    checksums.verify(connection, "item_keys")
    return _checksum(connection, layout) == checksums.stored(connection, "items")


def record_agreement(connection: Connection, layout: Layout) -> None:
    """Record that `items` agrees with the other tables."""
    checksums.record(connection, "items", "", _checksum(connection, layout))


def require_only_deletions(connection: Connection, layout: Layout) -> None:
    """For readers, who can pass over deleted rows but cannot place new or changed ones."""
    if ids := _new_or_changed(connection, layout):
        raise ArchiveError(
            f"Items were added, or their features changed, outside Lamella: {some_of(ids)}. "
            "Run `lamella check DB --repair` to take the changes in."
        )


def absorb(connection: Connection, layout: Layout) -> None:
    """Bring keys and vectors in line with `items`."""
    import numpy as np

    from lamella.store import item_writes

    if ids := _new_or_changed(connection, layout):
        edited = connection.sql(
            f"SELECT id, {_vector(layout.feature_columns)} AS vector FROM archive.items "
            "WHERE id IN (SELECT unnest(?::VARCHAR[])) ORDER BY rowid",
            params=[ids],
        ).to_arrow_table()
        values = (
            edited["vector"]
            .combine_chunks()
            .flatten()
            .to_numpy()
            .reshape(len(ids), -1 if layout.width else 0)
        )
        if np.isinf(values).any():
            raise ArchiveError("A feature column of `items` holds an infinity. Set it to a number or NULL.")
        if len(layout.feature_columns) < len(layout.groups):
            raise ArchiveError(
                f"These rows were added or changed by SQL, but their features are not all columns: "
                f"{some_of(ids)}. Undo the edit or `remove` them, and use `ingest`."
            )
        slices = layout.group_slices
        order = np.argsort([slices[column].start for column in layout.feature_columns])
        item_writes.put_features(connection, edited["id"], values[:, order])
    item_writes.forget_deleted(connection)


def _checksum(connection: Connection, layout: Layout) -> checksums.Checksum:
    columns = ", ".join(map(name, ["id", *layout.feature_columns]))
    return connection.execute(f"SELECT {checksums.digest_of(columns)} FROM archive.items").fetchall()[0]


def _vector(columns: Sequence[str]) -> str:
    values = ", ".join(f"coalesce(items.{name(column)}::DOUBLE, 'NaN')" for column in columns)
    return f"[{values}]::DOUBLE[]"


def _new_or_changed(connection: Connection, layout: Layout) -> list[str]:
    repeated = connection.execute(
        "SELECT coalesce(id::VARCHAR, 'NULL') FROM archive.items "
        "GROUP BY id HAVING count(*) > 1 OR id IS NULL"
    ).fetchall()
    if repeated:
        raise ArchiveError(
            f"These ids in `items` are repeated or NULL: {some_of([item_id for (item_id,) in repeated])}. "
            "Give each row its own id, or delete the extra rows, with SQL."
        )
    slices = layout.group_slices
    stored = ", ".join(f"features.vector[{slices[column].start + 1}]" for column in layout.feature_columns)
    rows = connection.execute(
        "SELECT items.id FROM archive.items LEFT JOIN archive.item_keys AS keys USING (id) "
        "LEFT JOIN archive.features ON features.item = keys.item "
        f"WHERE keys.item IS NULL OR {_vector(layout.feature_columns)} <> [{stored}]::DOUBLE[] ORDER BY 1"
    ).fetchall()
    return [item_id for (item_id,) in rows]
