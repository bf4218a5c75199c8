"""An archive's SQL session. Settings and temporary tables last from one call to the next; locks do not."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from lamella.errors import InputError, LamellaError
from lamella.query import answers
from lamella.query.snapshot import OutdatedError, Snapshot
from lamella.query.sql_functions import SqlFunctions
from lamella.results import SqlResult
from lamella.store import inlining, layout, mirror, ordinals, schema, session, statements
from lamella.store.file import ArchiveFile
from lamella.store.schema import Connection


class SqlSession:
    def __init__(self, file: ArchiveFile, snapshot: Callable[[], Snapshot]) -> None:
        self._file, self._snapshot = file, snapshot
        self._functions = SqlFunctions(file, snapshot)
        self._owner: Connection | None = None
        self._connection: Connection
        self._only_selected = True
        """No setting or temporary table could make the mirror's answer differ."""
        self._mirror: _Mirror | None = None

    def run(self, sql: str, parameters: Any) -> SqlResult:
        if not isinstance(sql, str):
            raise InputError(f"A query is SQL text, not {sql!r}.")
        if isinstance(parameters, Mapping):
            parameters = {name: _plain(value) for name, value in parameters.items()}
        elif isinstance(parameters, list | tuple):
            parameters = list(map(_plain, parameters))
        elif parameters is not None:
            raise InputError(f"The parameters are a list or a dict of values, not {parameters!r}.")
        if not (self._only_selected and statements.searches(sql)):
            return self._run_on_file(sql, parameters)
        snapshot, copy = self._snapshot(), self._mirror
        if copy is None or copy.snapshot is not snapshot:
            copy = self._mirror = _Mirror(snapshot)
        # The file has the last word: on other tables, and on what an error says.
        with suppress(LamellaError, OutdatedError):
            if result := copy.run(sql, parameters):
                return result
        started = time.perf_counter()
        result = self._run_on_file(sql, parameters)
        copy.seconds_on_file += time.perf_counter() - started
        return result

    def _run_on_file(self, sql: str, parameters: Any) -> SqlResult:
        with self._file.reading() as reader:
            if self._owner is not self._file.instance:
                self._connection = self._file.instance.cursor()
                session.install(self._connection, self._functions.by_name())
                self._owner = self._file.instance
            kinds = session.statement_kinds(self._connection, sql)
            self._only_selected &= kinds <= {"SELECT"}
            if "WRITE" not in kinds:
                return self._execute(reader, sql, parameters, writing=False)

        from lamella.update.transaction import editing_by_sql

        with editing_by_sql(self._file, self._connection), self._file.reading() as reader:
            result = self._execute(reader, sql, parameters, writing=True)
            schema.validate(self._connection, self._file.path)
        return result

    def _execute(self, reader: Connection, sql: str, parameters: Any, *, writing: bool) -> SqlResult:
        self._functions.begin()
        try:
            sql = ordinals.order_by_level(sql, layout.ordinals(reader), parameters)
            with session.in_archive(self._connection, writing=writing):
                return SqlResult(session.run(self._connection, sql, parameters, writing=writing))
        except InputError as error:
            raise self._functions.failure or error from None


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


class _Mirror:
    """Answers repeated searches of one snapshot from memory, once they have cost as much as a copy does."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._functions = SqlFunctions(None, lambda: snapshot)
        self._ordinals = {column.name: column.levels for column in snapshot.layout.columns if column.levels}
        self.seconds_on_file = 0.0
        self._connection: Connection | None = None
        self._turn = threading.Lock()

    def run(self, sql: str, parameters: Any) -> SqlResult | None:
        """The result, or None if the file must answer."""
        call, snapshot = inlining.constant_call(sql, parameters), self.snapshot
        if not statements.suits_mirror(call.answered([], []) if call else sql):
            return None
        with self._turn:
            if self._connection is None:
                spent = self.seconds_on_file  # A lone search need not even price the copy.
                if not spent or spent <= mirror.seconds_to_copy(snapshot.layout, snapshot.count):
                    return None
                with snapshot.reading() as reader:
                    if mirror.has_collation(reader):
                        return None
                    self._connection = mirror.mirror_items(reader, snapshot.layout, self._functions.by_name())
            if call:
                hits = answers.nearest(snapshot, call.query, call.k, call.cond, None, call.metric)
                sql, parameters = call.answered(hits.ids, hits.distances.tolist()), None
            self._functions.begin()
            sql = ordinals.order_by_level(sql, self._ordinals, parameters)
            return SqlResult(session.run(self._connection, sql, parameters, writing=False))
