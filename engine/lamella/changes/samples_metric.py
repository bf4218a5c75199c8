"""Gives samples a distance with no labels: each collection counts once, and so do all attributes together."""

import numpy as np

from lamella.changes.learn import learn
from lamella.learning.recipe import Recipe
from lamella.learning.task import Task, read_task
from lamella.metrics.learned.components.inputs import is_comparable, stored_items
from lamella.metrics.learned.components.measurements import measured_collections
from lamella.progress import Progress
from lamella.reading.snapshot import Snapshot
from lamella.reading.state import Reader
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
    layout, taught = snapshot.layout, teaching_columns(snapshot)
    columns = [
        c
        for c in layout.columns
        if c.role == "attribute" and c.name not in taught and is_comparable(layout, c)
    ]
    items, attributes = stored_items(snapshot, [column.name for column in columns]), []
    for column in columns:
        codes = items.codes(column.name)
        if len(np.unique(codes[codes >= 0])) > 1 and not leaks.suspicion(column, codes, items, None):
            attributes.append(column.name)
    measured = [
        f"{each} (built in)" if each in layout.types else each for each in measured_collections(snapshot)
    ]
    weights = dict.fromkeys(measured, 1.0) | {column: 1 / len(attributes) for column in attributes}
    total = sum(weights.values())
    return read_task(
        snapshot, name, Recipe(weights={key: weight / total for key, weight in weights.items()} or None)
    )
