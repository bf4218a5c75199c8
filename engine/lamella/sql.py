"""An archive's SQL session. Settings and temporary tables last from one call to the next; locks do not."""

from collections.abc import Callable
from typing import Any

from lamella.errors import InputError
from lamella.query.snapshot import Snapshot
from lamella.query.sql_functions import SqlFunctions
from lamella.results import SqlResult
from lamella.store import layout, schema, session, statements
from lamella.store.file import ArchiveFile
from lamella.store.schema import Connection


class SqlSession:
    def __init__(self, file: ArchiveFile, snapshot: Callable[[], Snapshot]) -> None:
        self._file = file
        self._functions = SqlFunctions(file, snapshot)
        self._owner: Connection | None = None
        self._connection: Connection

    def run(self, sql: str, parameters: Any) -> SqlResult:
        if not isinstance(sql, str):
            raise InputError(f"A query is SQL text, not {sql!r}.")
        with self._file.reading() as reader:
            if self._owner is not self._file.instance:
                self._connection = self._file.instance.cursor()
                session.install(self._connection, self._functions.by_name())
                self._owner = self._file.instance
            if not session.writes(self._connection, sql):
                return self._execute(reader, sql, parameters, writing=False)

        from lamella.update.transaction import editing_by_sql

        with editing_by_sql(self._file, self._connection), self._file.reading() as reader:
            result = self._execute(reader, sql, parameters, writing=True)
            schema.validate(self._connection, self._file.path)
        return result

    def _execute(self, reader: Connection, sql: str, parameters: Any, *, writing: bool) -> SqlResult:
        self._functions.begin()
        try:
            sql = statements.order_by_level(sql, layout.ordinals(reader))
            return SqlResult(session.run(self._connection, sql, parameters, writing=writing))
        except InputError as error:
            raise self._functions.failure or error from None
        finally:
            session.leave(self._connection)
