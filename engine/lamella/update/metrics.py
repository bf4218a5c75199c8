"""Builds, stores and drops metrics."""

import json
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from contextlib import contextmanager

import numpy as np

from lamella.errors import ArchiveError, InputError, LamellaError, not_found, some_of
from lamella.index.records import KINDS, Model
from lamella.progress import Progress
from lamella.store import item_writes, items, layout, metrics
from lamella.store.file import ArchiveFile
from lamella.store.layout import Layout
from lamella.store.schema import Connection
from lamella.update.transaction import editing


def build(
    file: ArchiveFile,
    collection: str,
    kind: str,
    name: str,
    seed: int,
    progress: Progress,
    device: str | None = None,
    executor: Executor | None = None,
    *,
    as_default: bool = True,
) -> None:
    """Read, let go of the file, compute, write. Items that come or go meanwhile are accounted for."""
    if kind not in KINDS:
        raise InputError(f"There is no kind of index {kind!r}. Choose {some_of(KINDS)}.")
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise InputError(f"The seed is a whole number from 0 to {2**32 - 1}, not {seed!r}.")
    with file.reading() as connection:
        require_free_name(metrics.entries(connection, collection), name, kind)
        before, next_item = layout.read(connection)[collection], item_writes.next_item(connection)
        numbers, _ = items.keys(connection, before)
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
    with _storing(file, name, index.model, before) as (connection, current):
        metrics.put_index(connection, current, name, index, numbers, next_item)
        if as_default:
            layout.write_default_metric(connection, collection, name)


def rebuild(file: ArchiveFile, collection: str, entry: metrics.Entry, progress: Progress) -> None:
    seed = json.loads(entry.settings)["seed"]
    build(file, collection, entry.kind, entry.name, seed, progress, as_default=False)


def blind_indexes(connection: Connection, collection: Layout) -> list[metrics.Entry]:
    """Those that took a column for constant in which later items differ."""
    from lamella.index.space import unseen_share

    blind = []
    for entry in metrics.entries(connection, collection.name).values():
        if entry.kind != "learned" and items.count(connection, collection, entry.next_item):
            model = metrics.model(connection, entry)
            if not model.parameters["gain"].all():
                numbers = items.keys(connection, collection)[0]
                later = items.features(connection, numbers[numbers >= entry.next_item])
                blind += [entry] * (unseen_share(model, later) > 0)
    return blind


def rebuild_blind(file: ArchiveFile, progress: Progress) -> list[str]:
    """After a change of items, with no lock held meanwhile. Returns notes."""
    with file.reading() as connection:
        blind = [(c.name, e) for c in layout.read(connection).values() for e in blind_indexes(connection, c)]
    notes = []
    for collection, entry in blind:
        cause = f"A column that was constant when {entry.name!r} was built now varies"
        try:
            rebuild(file, collection, entry, progress)
            notes.append(f"{cause}, so it was built again.")
        except LamellaError as error:  # The change itself stands.
            notes.append(f"{cause}. Run `index` again, since doing so now failed: {error}")
    return notes


def store_learned(file: ArchiveFile, name: str, model: Model, fitted_to: Layout, default: str | None) -> None:
    """Store a metric that has no nodes. `model.settings["uses"]` lists the metrics that it reads.

    `default` names the default from now on. None keeps the present one, if there is any.
    """
    with _storing(file, name, model, fitted_to) as (connection, current):
        others = metrics.entries(connection, current.name).keys() - {name}
        if lost := set(model.settings.get("uses", ())) - others:
            raise InputError(
                f"The metric {name!r} needs {some_of(sorted(lost))}, which is not in the archive."
            )
        metrics.put(
            connection,
            current,
            name,
            model,
            items.count(connection, current),
            item_writes.next_item(connection),
        )
        still_there = default if default in {*others, name} else None
        layout.write_default_metric(connection, current.name, still_there or current.default_metric or name)


def require_free_name(entries: Mapping[str, metrics.Entry], name: str, kind: str) -> None:
    """An index may replace an index, and a learned metric a learned one."""
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"A metric's name is some text, not {name!r}.")
    taken = entries.get(name)
    if taken and (taken.kind == "learned") != (kind == "learned"):
        raise InputError(f"{name!r} is the name of a stored {taken.kind} metric. Choose another with --name.")


def set_default(file: ArchiveFile, name: str, collection: str | None) -> None:
    with editing(file) as connection:
        for owner, _ in _owners(connection, name, collection):
            layout.write_default_metric(connection, owner.name, name)


def drop(file: ArchiveFile, name: str, collection: str | None) -> None:
    with editing(file) as connection:
        (owner, entries), *more = _owners(connection, name, collection)
        if more:
            raise InputError(f"Several collections have a metric {name!r}. Choose one with --collection.")
        dropped = entries.pop(name)
        if users := [e.name for e in entries.values() if name in json.loads(e.settings).get("uses", ())]:
            raise InputError(f"{name!r} is a component of {some_of(users)}. Remove that first.")
        metrics.drop(connection, dropped.key)
        if owner.default_metric == name:
            layout.write_default_metric(connection, owner.name, next(reversed(entries), None))


def _owners(
    connection: Connection, name: str, collection: str | None
) -> list[tuple[Layout, dict[str, metrics.Entry]]]:
    """The collections that have this metric, each with all of its own."""
    listed = [
        (c, metrics.entries(connection, c.name)) for c in layout.chosen(layout.read(connection), collection)
    ]
    if owners := [(owner, entries) for owner, entries in listed if name in entries]:
        return owners
    raise not_found("metric", name, {known for _, entries in listed for known in entries})


@contextmanager
def _storing(
    file: ArchiveFile, name: str, model: Model, fitted_to: Layout
) -> Iterator[tuple[Connection, Layout]]:
    with editing(file) as connection:
        current = layout.read(connection).get(fitted_to.name)
        if current is None or (current.groups, current.settings) != (fitted_to.groups, fitted_to.settings):
            raise ArchiveError(
                "The archive's features were replaced while the metric was made. Make it again."
            )
        require_free_name(metrics.entries(connection, current.name), name, model.kind)
        yield connection, current
