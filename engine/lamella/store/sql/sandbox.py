"""Runs SQL that is not trusted: in a throwaway DuckDB that can read the archive and nothing else.

DuckDB's limits on time and memory are soft. `web.sql_worker` makes them hard.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
import pyarrow as pa

from lamella.errors import InputError
from lamella.store.file import SAFE_SEARCH_PATH, ArchiveFile, new_instance
from lamella.store.schema import Connection
from lamella.store.sql import session, statements
from lamella.store.sql.vetting import vetted
from lamella.store.text import literal


@contextmanager
def locked_down(
    file: ArchiveFile, functions: session.Functions, seconds: float, memory_bytes: int
) -> Iterator[Connection]:
    """Closing any descriptor of a file drops the process's lock on it, so this lives within one request."""
    with file.reading(), new_instance() as connection:
        path = literal(str(file.path.resolve()))
        connection.execute(f"ATTACH {path} AS archive (TYPE duckdb, READ_ONLY)")
        (bindings := session.Bindings(file, functions)).install(connection)
        connection.execute(
            f"""
            {SAFE_SEARCH_PATH};
            SET temp_directory = '';
            SET memory_limit = '{memory_bytes}B';
            SET autoload_known_extensions = false;
            SET enable_external_access = false;
            SET disabled_filesystems = 'LocalFileSystem';
            SET max_execution_time = {max(1, round(seconds * 1000))};
            SET lock_configuration = true;
            """
        )
        with bindings.serving():
            yield connection


def select(connection: Connection, sql: str, max_rows: int, max_bytes: float, as_text: bool) -> pa.Table:
    """The first rows of one query. The check of its kind gives a clear error; the lock-down is the guard."""
    if len(only := statements.split(sql)) == 1:
        sql = only[0]  # Without a comment after its semicolon, which would count as a second statement.
    try:
        kinds = [statement.type.name for statement in connection.extract_statements(sql)]
        # A PIVOT counts as several statements, since it first lists its columns.
        relation = (
            connection.sql(text := vetted(connection, sql)) if kinds in (["SELECT"], ["MULTI"]) else None
        )
        if relation is None:
            raise InputError("Only one SELECT at a time can run here. For anything else, use `lamella sql`.")
        names, types = (relation if text == sql else connection.sql(sql)).columns, relation.types
        if as_text:
            relation = relation.project(", ".join(f"#{at + 1}::VARCHAR" for at in range(len(names))))
        reader, batches, size = relation.limit(max_rows).to_arrow_reader(2048), [], 0
        for batch in reader:
            batches.append(batch)
            if (size := size + batch.nbytes) > max_bytes:
                break
        fields = (
            field.with_name(name).with_metadata({"type": str(kind)})
            for field, name, kind in zip(reader.schema, names, types, strict=True)
        )
        return pa.table(pa.Table.from_batches(batches, reader.schema).columns, schema=pa.schema(fields))
    except (duckdb.Error, OSError, pa.ArrowException) as error:
        raise InputError(statements.explain(error)) from None
