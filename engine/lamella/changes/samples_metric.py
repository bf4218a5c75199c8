"""Gives samples a distance with no labels: by their measurements, each collection counting once."""

import numpy as np

from lamella.changes.learn import learn
from lamella.learning.recipe import Recipe
from lamella.learning.task import Task, read_task
from lamella.metrics.learned.components.inputs import is_comparable, stored_items
from lamella.metrics.learned.components.measurements import measured_collections
from lamella.progress import Progress
from lamella.reading.reader import Reader
from lamella.reading.snapshot import Snapshot
from lamella.store.file import ArchiveFile
from lamella.store.samples import COLLECTION
from lamella.validation.leakage import columns as leaks
from lamella.validation.leakage.teaching import teaching_columns


def index_samples(
    file: ArchiveFile, reader: Reader, name: str, progress: Progress, *, keep_default: bool
) -> None:
    task = reader.read(lambda state: _task(state.choose(COLLECTION), name))
    learn(file, task, progress, keep_default=keep_default)


def _task(snapshot: Snapshot, name: str) -> Task:
    """Settings and labels stay out, or the distance would find again what it was told."""
    types = snapshot.collection.types
    measured = [f"{each} (built in)" if each in types else each for each in measured_collections(snapshot)]
    names = measured or _attributes(snapshot)
    return read_task(snapshot, name, Recipe(weights={each: 1 / len(names) for each in names} or None))


def _attributes(snapshot: Snapshot) -> list[str]:
    """All that is left to compare while no sample is measured."""
    collection, taught = snapshot.collection, teaching_columns(snapshot)
    columns = [
        c
        for c in collection.columns
        if c.role == "attribute" and c.name not in taught and is_comparable(collection, c)
    ]
    items, names = stored_items(snapshot, [column.name for column in columns]), []
    for column in columns:
        codes = items.codes(column.name)
        if len(np.unique(codes[codes >= 0])) > 1 and not leaks.suspicion(column, codes, items, None):
            names.append(column.name)
    return names
