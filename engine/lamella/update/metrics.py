"""Builds, stores and drops metrics."""

import json
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

import numpy as np

from lamella.errors import ArchiveError, InputError, not_found, some_of
from lamella.index.records import KINDS, Model
from lamella.progress import Progress
from lamella.store import edits, item_writes, items, layout, metrics
from lamella.store.file import ArchiveFile
from lamella.store.layout import Layout
from lamella.store.schema import Connection
from lamella.update.transaction import editing


def build(
    file: ArchiveFile,
    kind: str,
    name: str,
    seed: int,
    progress: Progress,
    device: str | None,
    executor: Executor | None,
) -> None:
    """Read, let go of the file, compute, write. Items that come or go meanwhile are accounted for."""
    if kind not in KINDS:
        raise InputError(f"There is no kind of index {kind!r}. Choose {some_of(KINDS)}.")
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise InputError(f"The seed is a whole number from 0 to {2**32 - 1}, not {seed!r}.")
    with file.reading() as connection:
        edited = not edits.untouched(connection, layout.read(connection))
    if edited:
        with editing(file):
            pass
    with file.reading() as connection:
        require_free_name(connection, name, kind)
        before, next_item = layout.read(connection), item_writes.next_item(connection)
        numbers, _ = items.keys(connection)
        features = items.features(connection, numbers)
    if not len(numbers):
        raise InputError(f"{file.path} has no items to index. Add some with `ingest`.")
    if not before.width:
        raise InputError(
            "The archive has no numeric features to index. `learn` can compare items by their attributes."
        )

    from lamella.index.build import build_index

    index = build_index(features, before.groups, kind, int(seed), progress, device, executor=executor)
    del features
    with _storing(file, name, index.model, before) as connection:
        metrics.put_index(connection, name, index, numbers, next_item)
        metrics.set_default(connection, name)


def store_learned(file: ArchiveFile, name: str, model: Model, fitted_to: Layout, default: str | None) -> None:
    """Store a metric that has no nodes. `model.settings["uses"]` lists the metrics that it reads.

    `default` names the default from now on. None keeps the present one, if there is any.
    """
    with _storing(file, name, model, fitted_to) as connection:
        if lost := set(model.settings.get("uses", ())) - (metrics.entries(connection).keys() - {name}):
            raise InputError(
                f"The metric {name!r} needs {some_of(sorted(lost))}, which is not in the archive."
            )
        metrics.put(connection, name, model, items.count(connection), item_writes.next_item(connection))
        still_there = default if default in metrics.entries(connection) else None
        metrics.set_default(connection, still_there or metrics.default(connection) or name)


def require_free_name(connection: Connection, name: str, kind: str) -> None:
    """An index may replace an index, and a learned metric a learned one."""
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"A metric's name is some text, not {name!r}.")
    taken = metrics.entries(connection).get(name)
    if taken and (taken.kind == "learned") != (kind == "learned"):
        raise InputError(f"{name!r} is the name of a stored {taken.kind} metric. Choose another with --name.")


def set_default(file: ArchiveFile, name: str) -> None:
    with editing(file) as connection:
        if name not in (entries := metrics.entries(connection)):
            raise not_found("metric", name, entries)
        metrics.set_default(connection, name)


def drop(file: ArchiveFile, name: str) -> None:
    with editing(file) as connection:
        entries = metrics.entries(connection)
        if entries.pop(name, None) is None:
            raise not_found("metric", name, entries)
        if users := [
            entry.name for entry in entries.values() if name in json.loads(entry.settings).get("uses", ())
        ]:
            raise InputError(f"{name!r} is a component of {some_of(users)}. Remove that first.")
        metrics.drop(connection, name)
        if metrics.default(connection) == name:
            metrics.set_default(connection, next(reversed(entries), None))


@contextmanager
def _storing(file: ArchiveFile, name: str, model: Model, fitted_to: Layout) -> Iterator[Connection]:
    with editing(file) as connection:
        if layout.read(connection).groups != fitted_to.groups:
            raise ArchiveError(
                "The archive's features were replaced while the metric was made. Make it again."
            )
        require_free_name(connection, name, model.kind)
        yield connection
