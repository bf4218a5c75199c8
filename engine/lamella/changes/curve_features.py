"""Computes a collection's curve features again from the stored points, and makes its metrics again."""

import json
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np
import pyarrow as pa

from lamella.changes.ingest.targets import adopt_groups
from lamella.changes.rebuild import rebuild
from lamella.changes.stored_metrics import set_default
from lamella.changes.transaction import editing
from lamella.errors import ArchiveError, BusyError, LamellaError
from lamella.progress import Progress
from lamella.reading.snapshot import Snapshot
from lamella.reading.state import Reader
from lamella.store import collections, item_writes, items, metrics
from lamella.store.file import ArchiveFile
from lamella.store.schema import Connection
from lamella_ingest.curves.batches import describe
from lamella_ingest.curves.curve import LABEL_COLUMNS, Curve, labels_of
from lamella_ingest.curves.scheme import EXAMINED, Scheme, choose_comparison, choose_scheme


class Renewal:
    """Reads the curves when it is made. Then `compute` with no lock, `write`, and `remake_metrics`."""

    def __init__(self, file: ArchiveFile, collection: str) -> None:
        self._file = file
        with file.reading() as connection:
            self._layout = layout = collections.read(connection)[collection]
            self._numbers = items.keys(connection, layout)[0]
            self._points = items.curves(connection, layout)
            self._labels = items.columns(connection, layout, [c for c in LABEL_COLUMNS if layout.find(c)])
        xs, ys = ([row.values.to_numpy() for row in self._points[axis]] for axis in "xy")
        rows = zip(xs, ys, self._labels.to_pylist(), strict=True)
        self.curves = [Curve(x, y, *labels_of(row)) for x, y, row in rows]

    def compute(self, scheme: Scheme, executor: Executor | None, progress: Progress) -> None:
        self._groups, self._features = scheme.groups, describe(self.curves, scheme, executor, progress)
        self.has_gaps = bool(np.isnan(self._features).any())

    def write(self, connection: Connection, settings: Mapping[str, Any]) -> None:
        """The metrics go, since they read the former features."""
        current = collections.read(connection).get(self._layout.name)
        if current is None or items.keys(connection, current)[0].tolist() != self._numbers.tolist():
            raise ArchiveError("The curves changed while their features were computed. Try again.")
        self._entries, self._default = metrics.entries(connection, current.name), current.default_metric
        ids = pa.chunked_array([items.keys(connection, current)[1]], pa.string())
        adopt_groups(connection, current, self._groups)
        collections.write_settings(connection, current.name, settings)
        item_writes.put_features(connection, current.name, ids, self._features, self._points)

    def remake_metrics(self, progress: Progress) -> list[str]:
        """Returns notes."""
        notes, made = [], []
        # Indexes go first, since learned metrics read them.
        for entry in sorted(self._entries.values(), key=lambda entry: entry.kind == "learned"):
            try:
                if entry.kind == "learned":
                    self._relearn(entry, progress)
                else:
                    rebuild(self._file, self._layout.name, entry, progress)
            except BusyError:
                raise
            except LamellaError as error:
                notes.append(f"The metric {entry.name!r} had to go, since it cannot be made again: {error}")
            else:
                made.append(entry.name)
        if self._default in made:
            set_default(self._file, self._default, self._layout.name)
        if again := ", ".join(repr(name) for name in made):
            notes.append(f"Made again on the new features, so their distances have changed: {again}.")
        return notes

    def _relearn(self, entry: metrics.Entry, progress: Progress) -> None:
        from lamella.changes.learn import learn
        from lamella.metrics.learned.fitting.recipe import stored_recipe
        from lamella.metrics.learned.fitting.task import read_task

        recipe = stored_recipe(json.loads(entry.settings))
        task = Reader(self._file).read(
            lambda state: read_task(state.choose(self._layout.name), entry.name, recipe)
        )
        learn(self._file, task, progress, keep_default=True)


def renew_if_outdated(snapshot: Snapshot, executor: Executor | None, progress: Progress) -> list[str]:
    """Before `index`: renews an earlier release's features, or those chosen from the first few curves.

    Returns notes.
    """
    layout, settings = snapshot.layout, snapshot.layout.settings
    stored = Scheme.from_settings(settings)
    is_current = stored is not None and stored.groups == layout.groups
    if not snapshot.count or (
        is_current and settings.get("chosen_from", 0) > min(snapshot.count // 2, EXAMINED)
    ):
        return []
    renewal = Renewal(snapshot.file, layout.name)
    if stored and settings.get("compare_given"):
        compare, why = stored.compare, "--compare said so"
    else:
        compare, why = choose_comparison(renewal.curves)
    scheme = choose_scheme(renewal.curves, compare)
    if (
        is_current
        and stored
        and stored.compare == compare
        and 0.7 < stored.sampling.step / scheme.sampling.step < 1.5
    ):
        return []
    renewal.compute(scheme, executor, progress)
    with editing(snapshot.file) as connection:
        renewal.write(connection, {**settings, **scheme.as_settings(), "chosen_from": len(renewal.curves)})
    former = "features that were chosen from the first few" if is_current else "an earlier release's features"
    moved = f"The curves were moved from {former} to new ones. {scheme.explained(why)}"
    return [moved, *renewal.remake_metrics(progress)]
