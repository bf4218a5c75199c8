"""Runs a user's SQL, with `nearest`, `distance` and `path` defined."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import duckdb
import pyarrow as pa
from duckdb.func import FunctionNullHandling, PythonUDFType

from lamella.errors import ArchiveError, InputError
from lamella.store import statements
from lamella.store.file import SAFE_SEARCH_PATH
from lamella.store.schema import Connection
from lamella.store.vetting import vetted

_ROWS = "STRUCT(id VARCHAR, distance DOUBLE)[]"
_SIGNATURES = {
    "lamella_filter": (["BIGINT[]"], "BIGINT"),
    "lamella_nearest": (["VARCHAR", "BIGINT", "BIGINT", "DOUBLE", "VARCHAR"], _ROWS),
    "lamella_distance": (["VARCHAR", "VARCHAR", "VARCHAR"], "DOUBLE"),
    "lamella_path": (["VARCHAR", "VARCHAR", "VARCHAR"], _ROWS),
}

# Python has no table functions, so each macro unnests a list. `cond` hands over the rows that it rejects:
# for the default there are none, and DuckDB skips the scan. DuckDB refuses a parameter that is named like a
# column of `items`, and no column's name begins with a space.
_MACROS = """
CREATE OR REPLACE TEMP MACRO lamella_rejected(" cond") AS (
    SELECT lamella_filter(list(candidate.rowid)) FROM archive.main.items AS candidate
    WHERE CASE WHEN " cond" THEN false ELSE true END
);
CREATE OR REPLACE TEMP MACRO nearest(query, k := NULL, cond := true, within := NULL, metric := NULL) AS TABLE
SELECT generate_subscripts(hits, 1) AS rank, unnest(hits, recursive := true)
FROM (
    SELECT lamella_nearest(query::VARCHAR, k::BIGINT, lamella_rejected(cond), within::DOUBLE, metric::VARCHAR)
    AS hits
);
CREATE OR REPLACE TEMP MACRO distance(a, b, metric := NULL) AS
lamella_distance(a::VARCHAR, b::VARCHAR, metric::VARCHAR);
CREATE OR REPLACE TEMP MACRO path(a, b, metric := NULL) AS TABLE
SELECT generate_subscripts(steps, 1) - 1 AS step, unnest(steps, recursive := true)
FROM (SELECT lamella_path(a::VARCHAR, b::VARCHAR, metric::VARCHAR) AS steps);
"""

_WRITING = {"INSERT", "UPDATE", "DELETE", "MERGE_INTO", "CREATE", "CREATE_FUNC", "ALTER", "DROP"}


def install(connection: Connection, functions: Mapping[str, Callable[..., pa.Array]]) -> None:
    """Define the functions, which take and return Arrow arrays, and the macros over them."""
    for name, (parameters, result) in _SIGNATURES.items():
        connection.create_function(
            name,
            functions[name],
            [duckdb.sqltype(parameter) for parameter in parameters],
            duckdb.sqltype(result),
            type=PythonUDFType.ARROW,
            null_handling=FunctionNullHandling.SPECIAL,
        )
    connection.execute(_MACROS)


def statement_kinds(connection: Connection, sql: str) -> set[str]:
    """DuckDB's names for the statements' types, but WRITE for those that need the write lock."""
    try:
        parsed = connection.extract_statements(sql)
    except duckdb.Error as error:
        raise InputError(str(error)) from None
    statements.refuse_columns_in_cond(sql)
    kinds: set[str] = set()
    for statement in parsed:
        kind, words = statement.type.name, [token.word for token in statements.tokenize(statement.query)]
        if kind == "TRANSACTION":
            raise InputError("Each call is one transaction. Leave out BEGIN and COMMIT.")
        if "WRITE" in kinds and statements.searches(statement.query):
            raise InputError(
                "A search cannot see a change made in the same call. Run it in a call of its own."
            )
        temporary = kind == "CREATE" and not {"temp", "temporary"}.isdisjoint(words[1:4])
        loading = kind == "COPY" and "to" not in words
        kinds.add("WRITE" if (kind in _WRITING and not temporary) or loading else kind)
    return kinds


def run(connection: Connection, sql: str, parameters: Any, *, writing: bool) -> pa.Table:
    """The whole result of the last statement.

    DuckDB seldom notices Ctrl-C by itself, so the main thread only waits for it.
    """
    if threading.current_thread() is not threading.main_thread():
        return _run(connection, sql, parameters, writing)
    running = _worker(os.getpid()).submit(_run, connection, sql, parameters, writing)
    try:
        return running.result()
    except KeyboardInterrupt:
        connection.interrupt()
        wait([running])
        raise


@cache
def _worker(process: int) -> ThreadPoolExecutor:
    """A new thread costs DuckDB a millisecond, so one is kept. A forked process has lost its parent's."""
    return ThreadPoolExecutor(1)


def _run(connection: Connection, sql: str, parameters: Any, writing: bool) -> pa.Table:
    finished, rest = statements.split_finished(sql)
    *earlier, last = [text for text in finished if len(statements.tokenize(text)) > 1] + [rest] * bool(
        statements.tokenize(rest)
    ) or [""]
    try:
        for statement in earlier:  # One at a time, since each may make a table that the next one reads.
            connection.execute(vetted(connection, statement))
        statement = vetted(connection, last, parameters)
        if writing:  # Only `execute` reports how many rows a statement changed.
            rows, names = connection.execute(statement, parameters).fetchall(), connection.description or []
            return pa.table(
                [[row[at] for row in rows] for at in range(len(names))], [name[0] for name in names]
            )
        if (relation := connection.sql(statement, params=parameters)) is None:
            return pa.table({})
        table, description = relation.to_arrow_table(), relation.description
        if statement != last and any("ENUM(" in name for name in table.column_names):
            # A column with no alias is named after its text, which should be the user's own.
            table = table.rename_columns(connection.sql(last, params=parameters).columns)
    except (duckdb.Error, OSError, pa.ArrowException) as error:
        raise InputError(statements.explain(error)) from None
    for index, (name, kind, *_) in enumerate(description):
        if str(kind) == "HUGEINT":  # The type of every integer sum, which Arrow would make a Decimal.
            with suppress(pa.ArrowInvalid):
                table = table.set_column(index, name, table.column(index).cast(pa.int64()))
    return table


@contextmanager
def in_archive(connection: Connection, *, writing: bool) -> Iterator[None]:
    """Let plain table names mean the archive's, until it is about to be detached."""
    if writing:
        _refuse_stand_ins(connection)
    connection.execute("USE archive" if writing else SAFE_SEARCH_PATH)
    try:
        yield
    finally:
        with suppress(duckdb.Error):
            connection.execute("USE memory")


def _refuse_stand_ins(connection: Connection) -> None:
    """New tables go to the first catalogue searched, and there a stored macro would outrank DuckDB's own."""
    names = connection.execute(
        "SELECT lower(function_name) FROM system.main.duckdb_functions() WHERE database_name = 'archive' "
        "INTERSECT SELECT function_name FROM system.main.duckdb_functions() WHERE database_name = 'system'"
    ).fetchall()
    if names:
        raise ArchiveError(
            f"The archive redefines DuckDB's function {names[0][0]!r}, so SQL that writes is refused. "
            "Drop that macro in a DuckDB client."
        )
