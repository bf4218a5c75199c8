"""The latest committed state of an archive, and which of its collections a question is about."""

from __future__ import annotations

import os
import time
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from lamella.errors import InputError, not_found, some_of
from lamella.queries import NewItem
from lamella.reading.origins import ends_of_ids, parse_vector
from lamella.reading.snapshot import OutdatedError, Snapshot
from lamella.store import collections, edits, items, samples
from lamella.store.collections import Layout
from lamella.store.file import ArchiveFile
from lamella.store.schema import Connection

Answer = TypeVar("Answer")

SHORTEST_WRITE = 1e-4
"""Seconds. No write goes from touching the file to returning in less, so a loop need not look oftener."""


class Reader:
    """Keeps the state for as long as the file is unchanged."""

    def __init__(self, file: ArchiveFile) -> None:
        self._file = file
        self._state: State | None = None

    def forget(self) -> None:
        self._state = None

    def current(self) -> State:
        state, now = self._state, time.perf_counter()
        if state is None or now > state.current_until:
            if state is None or state.stamp != self._file.stamp():
                state = self._state = State(self._file, state)
            state.current_until = now + SHORTEST_WRITE
        return state

    def ask(
        self,
        verb: Callable[..., Answer],
        arguments: Sequence[Any],
        collection: str | None,
        queries: Sequence[Any],
        column: object,
        metric: object,
    ) -> Answer:
        """`verb(snapshot, *arguments)` on the collection that `State.choose` gives."""
        try:
            state = self.current()
            only = state.only if collection is None else None
            return verb(only or state.choose(collection, queries, column=column, metric=metric), *arguments)
        except OutdatedError:
            with self._file.reading():
                return self.ask(verb, arguments, collection, queries, column, metric)

    def read(self, work: Callable[..., Answer], *arguments: Any) -> Answer:
        """`work(state, *arguments)`, and again if a writer overtakes it."""
        try:
            return work(self.current(), *arguments)
        except OutdatedError:
            with self._file.reading():  # Holding the file this time, no writer can.
                return work(self.current(), *arguments)


class State:
    def __init__(self, file: ArchiveFile, previous: State | None = None) -> None:
        self.file = file
        self.current_until = 0.0
        """Up to this reading of `perf_counter`, nobody can have finished a write."""
        with file.reading() as connection:
            self.stamp = file.attached_stamp
            self.layouts, self.ties = collections.read(connection), samples.read(connection)
            self.edited = not edits.untouched(connection, self.layouts)
            if self.edited:
                edits.require_only_deletions(connection, self.layouts)
            earlier: dict[str, Snapshot] = previous.snapshots if previous else {}
            self.snapshots: dict[str, Snapshot] = {
                name: Snapshot(self, connection, each, earlier.get(name))
                for name, each in (self.layouts or {"rows": Layout("rows", "table")}).items()
            }
        self._filled = [each for each in self.snapshots.values() if each.count] or [*self.snapshots.values()][
            :1
        ]
        self.only = self._filled[0] if len(self._filled) == 1 else None
        """The collection, if there is no other with items."""

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self.file.reading() as connection:
            if self.file.attached_stamp != self.stamp:
                self.current_until = 0.0
                raise OutdatedError
            yield connection

    def all(self, collection: str | None) -> list[Snapshot]:
        """The named collection, or each that has items."""
        return self._filled if collection is None else [self.choose(collection)]

    def choose(
        self,
        collection: str | None,
        queries: Sequence[Any] = (),
        *,
        column: object = None,
        metric: object = None,
    ) -> Snapshot:
        """The named collection. Else the only one that the queries, the column and the metric fit."""
        if collection is not None:
            return self.snapshots[collections.chosen(self.layouts, collection)[0].name]
        if self.only:
            return self.only
        if homes := [home for home in map(self.home, queries[:8]) if home]:
            return next((home for home in homes if home.is_samples), homes[0])
        fitting = [
            each
            for each in self._filled
            if (
                not isinstance(column, str)
                or each.layout.find(column)
                or (column, each.layout.kind) == ("folder", "image")
            )
            and (metric is None or metric in each.entries)
            and all(_could_ask(each.layout, query) for query in queries[:1])
        ]
        if len(fitting) > 1:  # A column that samples and their items share belongs to those it came from.
            theirs = str(column).casefold() in map(str.casefold, self.ties.described)
            fitting = [each for each in fitting if each.is_samples == theirs] or fitting
        if len(fitting) == 1:
            return fitting[0]
        if not fitting and queries and isinstance(queries[0], str) and not os.path.isfile(queries[0]):  # noqa: PTH113
            if len(ending := [each for each in self._filled if ends_of_ids(each, queries[0])]) == 1:
                return ending[0]
            raise not_found("item or file", queries[0], (i for each in self._filled for i in each.ids))
        names = some_of([each.layout.name for each in fitting or self._filled], 10)
        raise InputError(f"The archive has several collections. Choose one of {names} with --collection.")

    def home(self, query: Any) -> Snapshot | None:
        """The collection of a stored id."""
        if not isinstance(query, str | int | np.integer):
            return None
        spellings = {str(query), unicodedata.normalize("NFC", str(query))}
        if any(each.on_demand_left == 0 or each.metrics for each in self._filled):
            return next((each for each in self._filled if not spellings.isdisjoint(each.positions)), None)
        with self.reading() as connection:  # A lone question need not read every id.
            return next(
                map(self.snapshots.get, items.collections_of(connection, [*spellings]).values()), None
            )


def _could_ask(collection: Layout, query: Any) -> bool:
    from lamella_ingest.images.folder import is_image

    if isinstance(query, NewItem):
        return query.collection == collection.name
    if isinstance(query, str | os.PathLike):
        if os.path.isfile(query):  # noqa: PTH113 (unlike Path.is_file, it accepts text of any length)
            return collection.kind == ("image" if is_image(os.fspath(query)) else "curve")
        query = parse_vector(os.fspath(query))
    if isinstance(query, Mapping):
        if collection.kind == "curve":
            return query.keys() == {"x", "y"}
        return collection.kind == "table" and all(collection.find(str(key)) or key == "id" for key in query)
    size = np.size(query) if hasattr(query, "__len__") else 0
    return size == collection.width or (collection.kind == "curve" and size > 16)
