"""Learns a stored metric again, by its own recipe."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from lamella.changes.learn import learn
from lamella.learning.recipe import stored_recipe
from lamella.learning.task import read_task
from lamella.progress import Progress
from lamella.reading.reader import Reader
from lamella.store.file import ArchiveFile
from lamella.store.metrics import Entry


def relearn(
    file: ArchiveFile, collection: str, entry: Entry, changed: Mapping[str, str | None], progress: Progress
) -> None:
    """`changed` has the new name of each component that has one, and None for each that is gone."""

    def current(names: Iterable[str]) -> list[str]:
        return list(filter(None, (changed.get(name, name) for name in names)))

    recipe = stored_recipe(entry.learning)
    weights = {new: weight for name, weight in (recipe.weights or {}).items() for new in current([name])}
    recipe = replace(
        recipe,
        components=recipe.components and current(recipe.components),
        without=current(recipe.without),
        weights=weights or None,
    )
    task = Reader(file).read(lambda state: read_task(state.choose(collection), entry.name, recipe))
    learn(file, task, progress, keep_default=True)
