"""Leaves no trace of removed items: in the metrics, in Lamella's tables, or in the file's bytes."""

from lamella.changes.parts import PartsMaker
from lamella.changes.rebuild import rebuild
from lamella.changes.transaction import editing
from lamella.errors import BusyError, InputError, LamellaError
from lamella.progress import Progress
from lamella.reading.state import Reader
from lamella.store import cells, collections, items, metrics, samples, staging
from lamella.store.file import ArchiveFile


def compact(file: ArchiveFile, reader: Reader, progress: Progress) -> list[str]:
    """Returns notes."""
    outdated, notes = _forget_removed(file)
    # Indexes go first, since learned metrics read them.
    for collection, entry in sorted(outdated, key=lambda pair: pair[1].traits.is_index, reverse=True):
        if not entry.traits.is_index:
            _relearn(file, reader, collection, entry, progress)
        else:
            rebuild(file, collection, entry, progress)
        notes.append(f"Made the metric {entry.name!r} again.")
    notes += PartsMaker(file, progress).forget_removed()
    file.rewrite()
    return notes


def _forget_removed(file: ArchiveFile) -> tuple[list[tuple[str, metrics.Entry]], list[str]]:
    """Returns the metrics that have seen a removed item, with their collections, and notes."""
    outdated, notes = [], []
    with editing(file) as connection:
        cells.forget_removed(connection)
        staging.clear(connection)
        for name, collection in collections.read(connection).items():
            count = items.count(connection, collection)
            for entry in metrics.entries(connection, name).values():
                still_there = count - items.count(connection, collection, entry.next_item)
                if not count:
                    metrics.drop(connection, entry.key)
                    notes.append(f"Dropped the metric {entry.name!r}, which has no items left.")
                elif still_there < entry.built_on or metrics.has_waypoints(connection, entry.key):
                    outdated.append((name, entry))
            if not count:
                collections.drop(connection, name)
        if outdated or notes:  # The samples' scales were measured on the items of all collections.
            theirs = [
                (samples.COLLECTION, entry)
                for entry in metrics.entries(connection, samples.COLLECTION).values()
            ]
            outdated = [pair for pair in outdated if pair not in theirs] + theirs
    return outdated, notes


def _relearn(
    file: ArchiveFile, reader: Reader, collection: str, entry: metrics.Entry, progress: Progress
) -> None:
    from lamella.changes.learn import learn
    from lamella.learning.recipe import stored_recipe
    from lamella.learning.task import read_task

    try:
        recipe = stored_recipe(entry.learning)
        task = reader.read(lambda state: read_task(state.choose(collection), entry.name, recipe))
    except BusyError:
        raise
    except LamellaError as error:
        raise InputError(
            f"The metric {entry.name!r} has seen removed items, and cannot be learned again. {error} "
            f"Mend that, or drop it with `remove --metric`; then compact again."
        ) from None
    learn(file, task, progress, keep_default=True)
