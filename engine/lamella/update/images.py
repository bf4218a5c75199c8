"""Ingests images: describes the new and changed files, then stores them in one write."""

import hashlib
import json
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from lamella.errors import BusyError, InputError, some_of
from lamella.progress import Progress
from lamella.store import item_writes, items, layout, settings, staging
from lamella.store.file import ArchiveFile
from lamella.store.items import Source
from lamella.store.layout import Layout
from lamella.store.schema import Connection
from lamella.update.image_survey import Survey, survey
from lamella.update.options import ImageOptions
from lamella.update.report import IngestReport
from lamella.update.transaction import adopt_groups, editing, require_kind, require_renewable
from lamella.update.values import put_sheet
from lamella_ingest.batch import Attributes
from lamella_ingest.images.describe import IMAGE_COLUMNS, Job, describe_files, fit_frame
from lamella_ingest.images.folder import Skipped
from lamella_ingest.images.settings import ImageSettings, feature_groups
from lamella_ingest.tables.options import TableOptions
from lamella_ingest.tables.sheets import match_sheet

STAGING_SECONDS = 3.0
"""How much work an interrupted ingest may lose."""

# A sheet's column of one of these names gives the pixel size, in so many nm.
PIXEL_SIZE_COLUMNS = {"pixel_size_nm": 1, "nm_per_px": 1, "pixel_size_um": 1000, "um_per_px": 1000}
_CALIBRATION = ("databar_px", "pixel_size_nm", "pixel_size_source")


@dataclass(frozen=True)
class _Stored:
    """What the plan of an ingest rests on."""

    layout: Layout = field(default_factory=lambda: Layout(None, (), {}, ()))
    settings: ImageSettings = field(default_factory=ImageSettings)
    sources: list[Source] = field(default_factory=list)
    calibration: dict[str, dict[str, Any]] = field(default_factory=dict)

    @classmethod
    def read(cls, connection: Connection) -> "_Stored":
        current = layout.read(connection)
        require_kind(current, "image")
        known = items.columns(connection, [name for name in _CALIBRATION if current.find(name)])
        return cls(
            current,
            ImageSettings(**json.loads(settings.get(connection, "image_settings") or "{}")),
            sorted(items.sources(connection)),
            {row["id"]: row for row in known.to_pylist()},
        )


@dataclass(frozen=True)
class _Task:
    """An item whose features must be computed."""

    source: Source
    job: Job
    recipe: str
    pixel_size_source: str | None


class _Overtaken(Exception):
    """Another writer changed what the plan rests on."""


class ImageIngest:
    def __init__(
        self, file: ArchiveFile, options: ImageOptions, replace_stored: bool, progress: Progress
    ) -> None:
        self._file, self._options, self._replace, self._progress = file, options, replace_stored, progress
        self._described: dict[str, staging.Staged] = {}
        self._failed: dict[str, str] = {}

    def run(self, sources: Sequence[Path], sheet: object, sheet_options: TableOptions) -> IngestReport:
        """With no sources, the sheet and options apply to the stored images."""
        while True:
            with suppress(_Overtaken):
                return self._attempt(sources, sheet, sheet_options)

    def _attempt(self, sources: Sequence[Path], sheet: object, sheet_options: TableOptions) -> IngestReport:
        report, stored = IngestReport(), _Stored()
        if self._file.stamp():
            with self._file.reading() as connection:
                stored = _Stored.read(connection)
                self._described |= staging.read(connection)
        options = {key: getattr(self._options, key) for key in ("embed", "physical_scale_nm")}
        chosen: dict[str, Any] = {key: value or None for key, value in options.items() if value is not None}
        image_settings = replace(stored.settings, **chosen)
        files = survey(sources, stored.sources, report) if sources else Survey(stored.sources)
        found = files.found
        if not stored.calibration:
            image_settings = fit_frame(image_settings, [source.path for source in found])
        rows = None
        if sheet is not None:
            rows = _matched(sheet, found, replace(sheet_options, known=stored.layout.columns))
        # A sheet alone needs no extractor, so it works whichever version described the images.
        same_settings = image_settings == stored.settings
        extractor_groups = partial(feature_groups, image_settings, self._options.device)
        groups = stored.layout.groups if same_settings and not sources else extractor_groups()
        renewing = groups != stored.layout.groups or not same_settings
        tasks = self._plan(files, stored, rows, repr((image_settings, groups)), renewing)
        if tasks and not renewing and groups != extractor_groups():
            require_renewable(stored.layout, groups, list(stored.calibration), False)
        if renewing and stored.calibration:
            left_out = sorted(set(stored.calibration) - {files.former_ids.get(s.id, s.id) for s in found})
            require_renewable(stored.layout, groups, left_out, self._replace)

        self._describe(tasks, image_settings)
        failed = {task.source.id: task for task in tasks if task.recipe in self._failed}
        report.skipped += [(str(task.job.path), self._failed[task.recipe]) for task in failed.values()]
        done = [task for task in tasks if task.source.id not in failed]
        usable = [source for source in found if source.id not in failed]
        if not usable and not stored.calibration:
            reasons = "".join(f"\n  {path}: {reason}" for path, reason in report.skipped[:20])
            hint = reasons or " Give a folder of images, a table, or curves with --curves."
            raise InputError(f"Found no readable image in {some_of([str(path) for path in sources])}.{hint}")
        if renewing and (lost := sorted(failed.keys() & stored.calibration.keys())):
            require_renewable(stored.layout, groups, lost, self._replace)

        with editing(self._file, create=True) as connection:
            if _Stored.read(connection) != stored:
                raise _Overtaken
            if renewing:
                report.notes += adopt_groups(connection, "image", groups)
                settings.put(connection, "image_settings", json.dumps(asdict(image_settings)))
            if renamed := {s.id: files.former_ids[s.id] for s in usable if s.id in files.former_ids}:
                item_writes.rename(connection, renamed)
            self._store(connection, done, stored.layout)
            if moved := set(usable) - set(stored.sources):
                item_writes.put_sources(
                    connection, pa.Table.from_pylist([s._asdict() for s in sorted(moved)])
                )
            if rows is not None:
                # A skipped image takes nothing, or its new pixel size would pass for one that was applied.
                present = {source.id for source in usable}
                table = rows.table.filter([item_id in present for item_id in rows.table["id"].to_pylist()])
                put_sheet(connection, replace(rows, table=table), report)
        changed = [task.source.id for task in done if task.source.id in stored.calibration]
        if changed and not renewing:
            report.notes.append(f"Described anew, with their attributes kept: {some_of(changed, 3)}.")
        report.changed = len(changed) + len(renamed)
        report.added = len(done) - report.changed
        report.unchanged = len(usable) - len(done) if sources else 0
        return report

    def _plan(
        self,
        files: Survey,
        stored: _Stored,
        rows: Attributes | None,
        extractor: str,
        renewing: bool,
    ) -> list[_Task]:
        """An image is described again if its content, its bar height or its pixel size has changed."""
        digests, tasks = {source.id: source.digest for source in stored.sources}, []
        sheet_sizes, sheet_bars = (
            _sheet_numbers(rows, PIXEL_SIZE_COLUMNS),
            _sheet_numbers(rows, {"databar_px": 1}),
        )
        for source in files.found:
            former_id = files.former_ids.get(source.id, source.id)
            before = stored.calibration.get(former_id, {})
            bar = sheet_bars.get(source.id, self._options.databar_px)
            size, size_source = sheet_sizes.get(source.id), "sheet"
            if size is None:
                size, size_source = self._options.pixel_size_nm, "user"
            if size is None and before.get("pixel_size_source") in ("sheet", "user"):
                size, size_source = before.get("pixel_size_nm"), before["pixel_size_source"]
            same_content = digests.get(former_id) == source.digest
            if bar is None and same_content:
                bar = before.get("databar_px")
            same_calibration = bar == before.get("databar_px") and size in (None, before.get("pixel_size_nm"))
            if renewing or former_id != source.id or not (same_content and same_calibration):
                job = Job(source.path, None if bar is None else int(bar), size)
                recipe = hashlib.sha256(f"{source.digest} {bar} {size} {extractor}".encode()).hexdigest()
                tasks.append(_Task(source, job, recipe, None if size is None else size_source))
        return tasks

    def _describe(self, tasks: Sequence[_Task], image_settings: ImageSettings) -> None:
        jobs = {
            t.recipe: t.job for t in tasks if t.recipe not in self._described and t.recipe not in self._failed
        }
        unsaved: dict[str, staging.Staged] = {}
        saved_at = time.monotonic()
        results = describe_files(jobs.values(), image_settings, self._options.executor, self._options.device)
        with closing(results):
            for number, (recipe, result) in enumerate(zip(jobs, results, strict=True), 1):
                if isinstance(result, Skipped):
                    self._failed[recipe] = result.reason
                else:
                    self._described[recipe] = unsaved[recipe] = result.features, result.values
                self._progress("Describing images", number, len(jobs))
                if unsaved and number < len(jobs) and time.monotonic() - saved_at > STAGING_SECONDS:
                    with suppress(BusyError), editing(self._file, create=True) as connection:
                        staging.add(connection, unsaved)
                        unsaved = {}
                    saved_at = time.monotonic()

    def _store(self, connection: Connection, tasks: Sequence[_Task], current: Layout) -> None:
        if not tasks:
            return
        rows = []
        for task in tasks:
            values = self._described[task.recipe][1]
            size_source = task.pixel_size_source or values["pixel_size_source"]
            rows.append({**values, "id": task.source.id, "pixel_size_source": size_source})
        schema = pa.schema([("id", "string"), *((column.name, kind) for column, kind in IMAGE_COLUMNS)])
        table = pa.Table.from_pylist(rows, schema)
        columns = tuple(current.find(column.name) or column for column, _ in IMAGE_COLUMNS)
        # What a sheet said of the instrument outlives a file that is silent about it.
        kept = [c.name for c in columns if c.role == "instrument" and c.name not in _CALIBRATION]
        item_writes.put_values(connection, Attributes(table, columns), fill_only=kept)
        item_writes.put_features(
            connection, table["id"], np.stack([self._described[t.recipe][0] for t in tasks])
        )
        staging.discard(connection, [task.recipe for task in tasks])


def _matched(sheet: object, found: Sequence[Source], options: TableOptions) -> Attributes:
    rows = match_sheet(sheet, [source.id for source in found], options)
    matched = set(rows.table["id"].to_pylist())
    if rivals := [s for s in found if s.id != s.file and s.file in matched and s.id not in matched]:
        raise InputError(
            f"The sheet's {rivals[0].file!r} could also mean {rivals[0].id!r}. "
            "Ingest the sheet together with its own folder, or give it a row for each of the two ids."
        )
    columns = tuple(
        replace(c, role="instrument") if _key(c.name) in PIXEL_SIZE_COLUMNS else c for c in rows.columns
    )
    return replace(rows, columns=columns)


def _key(column: str) -> str:
    return column.casefold().replace(" ", "_")


def _sheet_numbers(rows: Attributes | None, factors: dict[str, int]) -> dict[str, float]:
    """By id, the values of the sheet's first column that has one of these names, times its factor."""
    for column in rows.columns if rows else ():
        if rows and (factor := factors.get(_key(column.name))):
            if column.scale != "numeric" and rows.table[column.name].null_count < rows.table.num_rows:
                raise InputError(
                    f"The sheet's column {column.name!r} must hold plain numbers. Mend or rename it."
                )
            pairs = zip(rows.table["id"].to_pylist(), rows.table[column.name].to_pylist(), strict=True)
            return {item_id: value * factor for item_id, value in pairs if value is not None}
    return {}
