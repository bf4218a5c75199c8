"""Writes rows and keeps their checksums, so that an edit from outside is noticed and never trusted.

A checksum is the row count and the XOR of the rows' hashes. Each write folds in only its own rows: that is
cheap, and it cannot bless damage done before.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

from lamella.errors import ArchiveError
from lamella.store import settings
from lamella.store.arrow_view import arrow_view
from lamella.store.schema import Connection, log_of
from lamella.store.text import literal

if TYPE_CHECKING:
    import pyarrow as pa

ITEM_TABLES = ("feature_groups", "item_keys", "features", "curves")
METRIC_TABLES = ("metrics", "metric_parameters", "nodes", "node_extras", "item_nodes", "edges", "landmarks")

Checksum = tuple[int, int]


def digest_of(columns: str) -> str:
    # The outer hash mixes; without it, swapping two rows' values could leave the XOR as it was.
    return f"count(*), coalesce(bit_xor(hash(hash({columns}))), 0)"


_ROW_DIGEST = digest_of("*COLUMNS(*)")
# DuckDB does not promise the same hashes from one version to the next. This tells whether they changed.
_PROBE = "SELECT hash(1::INTEGER, 1::BIGINT, 'a lamella archive', 1.5::FLOAT, [2.5::DOUBLE], true)::VARCHAR"


def insert(connection: Connection, table: str, rows: pa.Table, metric: str | None = None) -> None:
    """Append rows whose columns are named as the table's, apart from `metric`."""
    if not rows.num_rows:
        return
    ((last,),) = connection.execute(f"SELECT coalesce(max(rowid), -1) FROM archive.{table}").fetchall()
    scope = "" if metric is None else f"{literal(metric)} AS metric, "
    with arrow_view(connection, rows):
        connection.execute(f"INSERT INTO archive.{table} BY NAME SELECT {scope}* FROM incoming")
    _fold(connection, table, f"rowid > {last}", 1)


def delete(connection: Connection, table: str, condition: str) -> None:
    _fold(connection, table, condition, -1)
    connection.execute(f"DELETE FROM archive.{table} WHERE {condition}")


@contextmanager
def rewriting(connection: Connection, table: str, condition: str = "true") -> Iterator[None]:
    """Around a change in place of the rows that meet the condition, before and after."""
    checked = table in ITEM_TABLES + METRIC_TABLES
    if checked:
        _fold(connection, table, condition, -1)
    yield
    if checked:
        _fold(connection, table, condition, 1)


def clear(connection: Connection, table: str, metric: str = "") -> None:
    """Empty a table, or one metric's part of it, whatever state it is in."""
    connection.execute(f"DELETE FROM archive.{table} WHERE {_scope(table)} = ?", [metric])
    record(connection, table, metric, (0, 0))


def stored(connection: Connection, table: str, metric: str = "") -> Checksum:
    rows = connection.execute(
        "SELECT row_count, digest FROM archive.checksums WHERE table_name = ? AND metric = ?", [table, metric]
    ).fetchall()
    return rows[0] if rows else (0, 0)


def of_rows(connection: Connection, table: str, condition: str) -> Checksum:
    return connection.execute(f"SELECT {_ROW_DIGEST} FROM archive.{table} WHERE {condition}").fetchall()[0]


def record(connection: Connection, table: str, metric: str, checksum: Checksum) -> None:
    connection.execute("DELETE FROM archive.checksums WHERE table_name = ? AND metric = ?", [table, metric])
    if checksum != (0, 0):
        connection.execute("INSERT INTO archive.checksums VALUES (?, ?, ?, ?)", [table, metric, *checksum])


def verify(connection: Connection, table: str, metric: str = "") -> None:
    """Raise unless the rows are those that Lamella wrote."""
    if sealed(connection):
        return
    actual = of_rows(connection, table, f"{_scope(table)} = {literal(metric)}")
    expected = stored(connection, table, metric)
    if actual == expected or (actual[0] == expected[0] and not _hashes_comparable(connection)):
        return
    remedy = (
        f"Make the metric {metric!r} again, with `index` or `learn`."
        if metric
        else "Restore a copy, or ingest the sources into a new archive."
    )
    raise ArchiveError(f"The table `{table}` was changed outside Lamella, or is damaged. {remedy}")


def problems(connection: Connection) -> list[str]:
    """What `verify` says of every table and metric."""
    listed = (
        "SELECT metric FROM archive.metrics UNION SELECT metric FROM archive.checksums WHERE metric <> ''"
    )
    metrics = sorted(metric for (metric,) in connection.execute(listed).fetchall())
    found = []
    for table, metric in [*product(ITEM_TABLES, [""]), *product(METRIC_TABLES, metrics)]:
        try:
            verify(connection, table, metric)
        except ArchiveError as error:
            found.append(str(error))
    return found


def sealed(connection: Connection) -> bool:
    """Whether nobody has written since Lamella left the file in order, which spares a reader the checksums.

    Lamella stores a time to the nanosecond and gives it to the file. Any other writer leaves another time.
    """
    ((path, sealed_at),) = connection.execute(
        "SELECT path, (SELECT max(value) FROM archive.archive_settings WHERE key = 'sealed_at') "
        "FROM duckdb_databases() WHERE database_name = 'archive'"
    ).fetchall()
    return bool(str(Path(path).stat().st_mtime_ns) == sealed_at and not log_of(Path(path)).exists())


def break_seal(connection: Connection) -> None:
    """Before changes that keep no checksum, so that this transaction's own checks see them."""
    settings.put(connection, "sealed_at", None)


def adopt_hashes(connection: Connection) -> None:
    """Before a write: compute all checksums anew if this DuckDB hashes differently from the last writer."""
    if not _hashes_comparable(connection):
        connection.execute("DELETE FROM archive.checksums")
        for table in ITEM_TABLES + METRIC_TABLES:
            _fold(connection, table, "true", 1)
        settings.put(connection, "hash_probe", connection.execute(_PROBE).fetchall()[0][0])


def _hashes_comparable(connection: Connection) -> bool:
    return bool(settings.get(connection, "hash_probe") == connection.execute(_PROBE).fetchall()[0][0])


def _scope(table: str) -> str:
    return "metric" if table in METRIC_TABLES else "''"


def _fold(connection: Connection, table: str, condition: str, sign: int) -> None:
    query = f"SELECT {_scope(table)}, {_ROW_DIGEST} FROM archive.{table} WHERE {condition} GROUP BY 1"
    for metric, count, digest in connection.execute(query).fetchall():
        old_count, old_digest = stored(connection, table, metric)
        record(connection, table, metric, (old_count + sign * count, old_digest ^ digest))
