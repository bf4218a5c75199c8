"""Reads curves for a collection: in its units, and with features that cover them and the stored ones."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from lamella.changes.curve_features import Renewal, most_points
from lamella.changes.ingest.report import IngestReport
from lamella.changes.rebuild import build
from lamella.errors import InputError
from lamella.index.records import KINDS, OVERLAP
from lamella.progress import Progress
from lamella.store import collections, metrics
from lamella.store.collections import Layout
from lamella.store.file import ArchiveFile
from lamella.store.schema import Connection
from lamella_ingest.batch import Batch
from lamella_ingest.curves.batches import in_units, make_batch
from lamella_ingest.curves.curve import Curve
from lamella_ingest.curves.options import CurveOptions
from lamella_ingest.curves.read import Reading, read_curves
from lamella_ingest.curves.scheme import Scheme, choose_comparison, choose_scheme
from lamella_ingest.curves.units import Units
from lamella_ingest.tables.options import TableOptions


class CurveIngest:
    """`read` with no lock, then `prepare` in the transaction that merges the batches, within `changing`."""

    def __init__(
        self,
        file: ArchiveFile,
        current: Layout,
        options: CurveOptions,
        executor: Executor | None,
        progress: Progress,
    ) -> None:
        self._file, self._current, self._executor, self._progress = file, current, executor, progress
        self._options, self._settings = options, dict(current.settings)
        self._renewal: Renewal | None = None
        self._notes: list[str] = []
        self._partial = False

    def read(self, parts: Sequence[Sequence[Any]], table: TableOptions) -> list[Batch]:
        """A batch for each list of sources. With none, the stored curves may still get another comparison."""
        options = replace(self._options, table=table)
        if not parts and not self._current.groups:
            raise InputError("There are no curves yet. Give a file or a folder of them.")
        if options.x or options.y:
            self._settings |= {"x": options.x, "y": options.y}
        else:
            options = replace(options, x=self._settings.get("x"), y=self._settings.get("y"), remembered=True)
        readings, known = [], options.table.known
        for sources in parts:
            told = replace(options, table=replace(options.table, known=known))
            readings.append(read_curves(sources, told, self._executor, self._progress))
            known += tuple(c for s in readings[-1].sets if s.attributes for c in s.attributes.columns)
        if not self._current.groups or options.compare or "compare" in self._settings:
            readings = self._settle(readings, options)
        batches = [make_batch(r, self._settings, known, self._executor, self._progress) for r in readings]
        self._partial = any(np.isnan(batch.features).any() for batch in batches)
        return batches

    def _settle(self, readings: list[Reading], options: CurveOptions) -> list[Reading]:
        """Chooses the comparison, the units and the sampling. Returns the readings in those units."""
        stored, new = Scheme.from_settings(self._settings), _curves(readings)
        if options.compare:
            compare, why = options.compare, "--compare says so"
        else:
            compare, why = (stored.compare, "") if stored else choose_comparison(new)
        units = Units.from_settings(self._settings).completed(new)
        units = units._replace(y="") if compare == "peaks" else units
        readings = [in_units(reading, units) for reading in readings]
        scheme, new = stored, _curves(readings)
        if not (stored and stored.compare == compare and all(map(stored.covers, new))):
            renewal = Renewal(self._file, self._current.name) if self._current.groups else None
            scheme = choose_scheme([*(renewal.curves if renewal else ()), *new], compare)
            if (
                stored
                and stored.compare == compare
                and sum(map(scheme.covers, new)) <= sum(map(stored.covers, new))
            ):
                scheme = stored
            elif renewal:
                renewal.compute(scheme, self._executor, self._progress)
                self._renewal = renewal
            if not stored or stored.compare != compare:
                self._notes.append(scheme.explained(why))
            elif scheme != stored:
                self._notes.append(
                    f"The curves now {scheme.extent}, so all their features were computed again."
                )
            if not stored or self._renewal:
                self._settings["chosen_from"] = len(new) + len(renewal.curves if renewal else ())
        assert scheme is not None
        longest = most_points([*new, *(self._renewal.curves if self._renewal else ())])
        self._settings["most_points"] = max(longest, self._settings.get("most_points", 0))
        if options.compare:
            self._settings["compare_given"] = True
        self._settings |= scheme.as_settings() | {"x_unit": units.x, "y_unit": units.y}
        return readings

    def prepare(self, connection: Connection, collection: Layout) -> None:
        if self._renewal:
            self._renewal.write(connection, self._settings)
        elif collection.settings == self._current.settings:  # Else `merge` finds that somebody was quicker.
            collections.write_settings(connection, collection.name, self._settings)

    @contextmanager
    def changing(self, report: IngestReport) -> Iterator[ArchiveFile]:
        """The file to write to. Afterwards, its metrics are made to suit the curves."""
        with self._renewal.changing() if self._renewal else nullcontext(self._file) as file:
            # Even a few more curves may make DuckDB merge all the stored ones into one row group.
            points = self._settings.get("most_points")
            with file.streaming(len(self._current.columns), points) if points else nullcontext():
                yield file
            report.notes += self._finish(file)

    def _finish(self, file: ArchiveFile) -> list[str]:
        """Returns notes."""
        notes = [*self._notes, *(self._renewal.remake_metrics(file, self._progress) if self._renewal else ())]
        with file.reading() as connection:
            layout = collections.read(connection)[self._current.name]
            entries = metrics.entries(connection, layout.name)
        default = entries.get(layout.default_metric or "")
        mixed = self._partial or (self._renewal is not None and self._renewal.has_gaps)
        if mixed and default and default.kind in KINDS and OVERLAP not in entries:
            build(file, layout.name, OVERLAP, OVERLAP, 0, self._progress)
            notes.append(f"The curves differ in their ranges, so {OVERLAP!r} is now the default metric.")
        return notes


def _curves(readings: Sequence[Reading]) -> list[Curve]:
    return [curve for reading in readings for curve in reading.curves]
