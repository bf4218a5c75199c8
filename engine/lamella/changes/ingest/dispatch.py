"""Checks what `ingest` is told, chooses the collection, and hands the work to its kind of item."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lamella.changes.ingest.options import ImageOptions
from lamella.changes.ingest.report import IngestReport
from lamella.changes.ingest.request import Request
from lamella.changes.ingest.sheets import Sheet, collection_for, describe_samples, sample_key
from lamella.changes.ingest.targets import Target
from lamella.changes.transaction import editing
from lamella.errors import InputError, NotFoundError, reading_input
from lamella.store import collections, item_writes, items, samples
from lamella.store.collections import Layout
from lamella_ingest.batch import ItemKind
from lamella_ingest.devices import usable_device
from lamella_ingest.images.folder import UNREADABLE_SUFFIXES, is_image
from lamella_ingest.tables.options import is_table
from lamella_ingest.tables.sheets import match_sheet


def ingest(request: Request) -> IngestReport:
    request = replace(request, sources=list(map(_existing, request.sources)), sheet=_existing(request.sheet))
    _require_sense(request)
    with reading_input():
        if request.image.device is not None:
            usable_device(request.image.device)
        request = _aimed(request)
        _require_fitting_options(request)
        if not request.sources and request.sheet is None and request.table.ordinal:
            report = _order_levels(request)
        elif request.collection.name == samples.COLLECTION:
            report = _ingest_samples(request)
        elif request.collection.kind == "image":
            from lamella.changes.ingest.images import ingest_images

            report = ingest_images(request)
        else:
            from lamella.changes.ingest.rows import ingest_curves, ingest_rows

            report = (ingest_curves if request.collection.kind == "curve" else ingest_rows)(request)
    with request.file.reading() as connection:
        current = collections.read(connection).get(request.collection.name, request.collection)
    report.columns, report.groups = current.columns, current.groups
    report.notes = list(dict.fromkeys(report.notes))
    return report


def _require_sense(request: Request) -> None:
    sample, file = request.sample, request.file
    told = request.table.ordinal or sample or request.image != ImageOptions()
    if not (
        request.sources or request.sheet is not None or told or (request.curves and request.curves.compare)
    ):
        raise InputError("There is nothing to ingest. Give a folder of images, a table, curves or a sheet.")
    if not file.stamp() and (is_image(file.path) or is_table(file.path)):
        raise InputError(
            f"The archive's name comes first, and {file.path.name} is not one: try archive.duckdb."
        )
    if sample is not None and not (isinstance(sample, str) and sample.strip()):
        raise InputError(f"--sample takes a column's name, `folder` or `id`, not {sample!r}.")


def _require_fitting_options(request: Request) -> None:
    kind = request.collection.kind
    if kind != "image" and request.image != ImageOptions():
        raise InputError(
            "The network, embedding, pixel size, data bar and physical scale apply to images only."
        )
    if request.table.features and not (request.sources and kind == "table"):
        raise InputError("--feature names a column of a table whose rows are the items. Give that table.")


def _aimed(request: Request) -> Request:
    """With its collection."""
    name, layouts = request.target.name, {}
    if name and name.strip().casefold() == samples.COLLECTION:
        name, request = samples.COLLECTION, _as_sheet(request)
    found = name
    if request.file.stamp() or not (request.sources or name == samples.COLLECTION):
        with request.file.reading() as connection:
            layouts = collections.read(connection)
            if len(layouts) > 1 and name is None and not request.sources and request.sheet is not None:
                found = collection_for(connection, Sheet(request.sheet, request.table))
    if found == samples.COLLECTION:
        return replace(
            request, target=Target(name, "table"), collection=Target(found, "table").among(layouts)
        )
    others = {title: each for title, each in layouts.items() if title != samples.COLLECTION}
    target = Target(found, _kind(request.sources, request.curves is not None, found, others))
    request = replace(request, target=target, collection=target.among(layouts))
    is_id = request.sample and request.sample.casefold() == (request.table.id or "").casefold()
    return replace(request, sample="id") if is_id and target.kind == "table" else request


def _kind(
    sources: Sequence[Any], curves: bool, name: str | None, layouts: Mapping[str, Layout]
) -> ItemKind | None:
    """Where they can only go to a collection of curves, the sources need not be said to hold those."""
    possible = list(layouts.values()) if name is None else [collections.named(layouts, name)]
    if curves or {each and each.kind for each in possible} == {"curve"}:
        return "curve"
    pictures = [_holds_images(source) for source in sources]
    if any(pictures) and not all(pictures):
        raise InputError(
            "Images and tables cannot be compared. To describe images by a table, give it as --sheet."
        )
    return None if not sources else "image" if all(pictures) else "table"


def _ingest_samples(request: Request) -> IngestReport:
    if request.sheet is None:
        raise InputError("Give a table with a row a sample.")
    sheet, report = Sheet(request.sheet, request.table), IngestReport()
    with editing(request.file, create=True) as connection:
        key = request.sample if request.sample not in ("id", "folder") and not request.table.id else None
        sheet = replace(sheet, options=replace(sheet.options, id=key or request.table.id))
        key = None if request.target.name else sample_key(connection, sheet, [], chosen=False)
        describe_samples(connection, sheet, key, request.replace, report)
    return report


def _order_levels(request: Request) -> IngestReport:
    """Stored columns get their order by passing through the sheet reader."""
    with editing(request.file) as connection:
        current, options = collections.read(connection)[request.collection.name], request.table
        stored = items.columns(connection, current, [_orderable(current, name) for name in options.ordinal])
        ordered = match_sheet(
            stored, stored["id"].to_pylist(), replace(options, id="id", known=current.columns)
        )
        item_writes.put_values(connection, current, ordered, stated=False)
    return IngestReport(annotated=stored.num_rows, notes=list(ordered.notes))


def _orderable(current: Layout, name: str) -> str:
    column = current.column(name)
    if column.role == "feature":
        raise InputError(
            f"{column.name!r} is a feature. To give it levels, ingest its table again with --replace."
        )
    return column.name


def _holds_images(source: Any) -> bool:
    """Formats that cannot be read count too, so that they are reported as images."""
    return isinstance(source, Path) and (
        source.is_dir() or is_image(source) or source.suffix.lower() in UNREADABLE_SUFFIXES
    )


def _as_sheet(request: Request) -> Request:
    """Samples have no features, so a table of them is their sheet."""
    given = [*request.sources, *[request.sheet] * (request.sheet is not None)]
    if len(given) > 1 or any(map(_holds_images, given)):
        raise InputError(
            "The collection `samples` takes one table, with a row a sample. "
            "Tie other items to it with --sample."
        )
    return replace(request, sources=[], sheet=given[0] if given else None)


def _existing(source: Any) -> Any:
    """A path as a `Path`, checked; anything else as it is."""
    if not isinstance(source, str | os.PathLike):
        return source
    path = Path(source).expanduser()
    if not os.fspath(source) or not os.path.exists(path):  # noqa: PTH110 (it accepts text of any length)
        raise NotFoundError(f"There is no file or folder {os.fspath(source)!r}. Check the path.")
    return path
