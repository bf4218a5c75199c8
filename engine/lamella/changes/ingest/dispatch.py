"""Sends each kind of source to its reader, and what they read to the archive."""

import os
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from lamella.changes.ingest import finishing
from lamella.changes.ingest.merge import merge
from lamella.changes.ingest.options import ImageOptions, Sheet
from lamella.changes.ingest.report import IngestReport
from lamella.changes.ingest.targets import Target
from lamella.changes.transaction import editing
from lamella.errors import InputError, NotFoundError, reading_input
from lamella.progress import Progress
from lamella.store import collections, item_writes, items, samples
from lamella.store.collections import Layout
from lamella.store.file import ArchiveFile
from lamella_ingest.batch import Column, ItemKind
from lamella_ingest.curves.options import CurveOptions
from lamella_ingest.devices import usable_device
from lamella_ingest.errors import IngestError
from lamella_ingest.images.folder import UNREADABLE_SUFFIXES, is_image
from lamella_ingest.tables.options import TableOptions, is_table
from lamella_ingest.tables.wording import fold

if TYPE_CHECKING:
    from lamella.changes.ingest.curves import CurveIngest


def ingest(
    file: ArchiveFile,
    sources: Sequence[Any],
    sheet: Any,
    collection: str | None,
    sample: str | None,
    table_options: TableOptions,
    image_options: ImageOptions,
    curves: CurveOptions | None,
    replace_stored: bool,
    progress: Progress,
) -> IngestReport:
    sources, sheet, layouts = [_existing(source) for source in sources], _existing(sheet), {}
    told = table_options.ordinal or sample or image_options != ImageOptions() or (curves and curves.compare)
    if not sources and sheet is None and not told:
        raise InputError("There is nothing to ingest. Give a folder of images, a table, curves or a sheet.")
    if not file.stamp() and (is_image(file.path) or is_table(file.path)):
        raise InputError(
            f"The archive's name comes first, and {file.path.name} is not one: try archive.duckdb."
        )
    if isinstance(collection, str) and collection.strip().casefold() == samples.COLLECTION:
        collection, (sources, sheet) = samples.COLLECTION, _as_sheet(sources, sheet)
    if file.stamp() or not (sources or collection == samples.COLLECTION):
        with file.reading() as connection, reading_input():
            layouts = collections.read(connection)
            if len(layouts) > 1 and collection is None and not sources and sheet is not None:
                collection = finishing.collection_for(connection, Sheet(sheet, table_options))
    if collection == samples.COLLECTION:
        target = Target(collection, "table")
    else:
        others = {name: each for name, each in layouts.items() if name != samples.COLLECTION}
        target = Target(collection, _kind(sources, curves is not None, Target(collection, None), others))
    current = target.among(layouts)
    if sample is not None and not (isinstance(sample, str) and sample.strip()):
        raise InputError(f"--sample takes a column's name, `folder` or `id`, not {sample!r}.")
    if (
        sample
        and sample.casefold() == (table_options.id or "").casefold()
        and current.kind == "table"
        and sources
    ):
        sample = "id"

    with reading_input():
        if image_options.device is not None:
            usable_device(image_options.device)
        if current.kind != "image" and image_options != ImageOptions():
            raise InputError(
                "The network, embedding, pixel size, data bar and physical scale apply to images only."
            )
        if table_options.features and not (sources and current.kind == "table"):
            raise InputError("--feature names a column of a table whose rows are the items. Give that table.")
        if current.name == samples.COLLECTION and sheet is None and not table_options.ordinal:
            raise InputError("Give a table with a row a sample.")
        if not sources and sheet is None and table_options.ordinal:
            report = _order_levels(file, current.name, table_options)
        elif current.kind == "image":
            from lamella.changes.ingest.images import ingest_images

            if sheet is None and (table_options.id or table_options.attributes or table_options.ordinal):
                raise InputError(
                    "--id, --attribute and --ordinal name columns of a sheet. Give it with --sheet."
                )
            described = None if sheet is None else Sheet(sheet, _keeping_text(table_options, sample, current))
            report = ingest_images(
                file, target, sample, sources, described, image_options, replace_stored, progress
            )
        else:
            reader = None
            if current.kind == "curve":
                from lamella.changes.ingest.curves import CurveIngest

                reader = CurveIngest(
                    file, current, curves or CurveOptions(), image_options.executor, progress
                )
            report = _ingest_rows(
                file, target, sample, sources, sheet, table_options, current, replace_stored, reader
            )
    if current.kind == "image":
        from lamella.changes.parts import PartsMaker

        report.notes += PartsMaker(file, progress, image_options.device, image_options.executor).catch_up(
            current.name
        )
    with file.reading() as connection:
        current = collections.read(connection)[current.name]
    report.columns, report.groups = current.columns, current.groups
    return report


def _kind(sources: Sequence[Any], curves: bool, named: Target, layouts: dict[str, Layout]) -> ItemKind | None:
    """Where they can only go to a collection of curves, the sources need not be said to hold those."""
    possible = list(layouts.values()) if named.name is None else [collections.named(layouts, named.name)]
    if curves or {each and each.kind for each in possible} == {"curve"}:
        return "curve"
    pictures = [_holds_images(source) for source in sources]
    if any(pictures) and not all(pictures):
        raise InputError(
            "Images and tables cannot be compared. To describe images by a table, give it as --sheet."
        )
    return None if not sources else "image" if all(pictures) else "table"


def _order_levels(file: ArchiveFile, collection: str, options: TableOptions) -> IngestReport:
    """Stored columns get their order by passing through the sheet reader."""
    from lamella_ingest.tables.sheets import match_sheet

    with editing(file) as connection:
        current = collections.read(connection)[collection]
        stored = items.columns(connection, current, [_orderable(current, name) for name in options.ordinal])
        ordered = match_sheet(
            stored, stored["id"].to_pylist(), replace(options, id="id", known=current.columns)
        )
        item_writes.put_values(connection, current, ordered)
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


def _ingest_rows(
    file: ArchiveFile,
    target: Target,
    sample: str | None,
    sources: Sequence[Any],
    sheet: Any,
    options: TableOptions,
    current: Layout,
    replace_stored: bool,
    curves: "CurveIngest | None",
) -> IngestReport:
    from lamella_ingest.tables.items import read_table
    from lamella_ingest.tables.pieces import read_in_pieces

    sheet_options = options
    if sources and sheet is not None:
        options, sheet_options = _split_options(options, sheet)
    sheet_options = _keeping_text(sheet_options, sample, current)
    options = options if curves else _keeping_text(options, sample, current)
    known = tuple(column for column in current.columns if not _is_named_anew(column, options))
    options = replace(options, known=known, groups=current.groups)
    files = [source.resolve() for source in sources if isinstance(source, Path)]
    parts = [([source], str(source.resolve()) if isinstance(source, Path) else None) for source in sources]
    if curves and len(files) == len(sources) > 1:  # A shell's glob is read as its folder would be.
        parts = [(list(sources), os.path.commonpath(files))]
    batches, is_large = [], False
    read = curves and curves.read([part for part, _ in parts], options)
    for at, (together, path) in enumerate(parts):
        if read or replace_stored:  # To replace, all of a source's rows must be known at once.
            pieces = iter([read[at] if read else read_table(together[0], options)])
        else:
            pieces = read_in_pieces(together[0], options)
        first = next(pieces)  # Only a large source has more, and those are read as they are stored.
        options = options.after(first)
        is_large |= first.first_row is not None
        batches.append((chain([first], pieces), path))
    pa.default_memory_pool().release_unused()  # DuckDB cannot reuse what Arrow has kept from the reading.

    report = IngestReport()
    with (
        curves.changing(report) if curves else nullcontext(file) as written,
        written.streaming(len(options.known)) if is_large else nullcontext(),
        editing(written, create=True) as connection,
    ):
        if curves:
            curves.prepare(connection, target.made(connection))
        for source, path in batches:
            for batch in source:
                merge(connection, target.made(connection), batch, path, replace_stored, report)
        described = None if sheet is None else Sheet(sheet, sheet_options)
        finishing.finish(connection, current.name, sample, described, replace_stored, report)
    report.notes = list(dict.fromkeys(report.notes))
    return report


def _is_named_anew(column: Column, options: TableOptions) -> bool:
    """Then it must not take its old role. Repeating a feature's --ordinal or --text changes nothing."""

    def among(names: Iterable[str]) -> bool:
        return fold(column.name) in map(fold, names)

    if column.role != "feature":
        return column.scale == "numeric" and among(options.features)
    if among(options.text):
        return column.scale != "categorical"
    return among(options.attributes) or (among(options.ordinal) and column.scale != "ordinal")


def _as_sheet(sources: list[Any], sheet: Any) -> tuple[list[Any], Any]:
    """Samples have no features, so a table of them is their sheet."""
    given = [*sources, *[sheet] * (sheet is not None)]
    if len(given) > 1 or any(map(_holds_images, given)):
        raise InputError(
            "The collection `samples` takes one table, with a row a sample. "
            "Tie other items to it with --sample."
        )
    return [], given[0] if given else None


def _keeping_text(options: TableOptions, sample: str | None, current: Layout) -> TableOptions:
    """Samples' names are text, also where they look like numbers."""
    if sample is None or sample in ("id", "folder", options.id, *options.ordinal) or current.find(sample):
        return options
    return replace(
        options,
        attributes=(*options.attributes, sample),
        text=(*options.text, sample),
        optional=options.optional | {sample},
    )


def _split_options(options: TableOptions, sheet: Any) -> tuple[TableOptions, TableOptions]:
    """The options for a table and for its sheet. A column that they name counts in each that has it."""
    from lamella_ingest.tables.sources import load_grid

    try:
        grid = load_grid(sheet, options.for_another_file())
    except IngestError as error:
        raise InputError(f"{error} To give options for a sheet, ingest it after its items, alone.") from None
    named = [options.id, *options.attributes, *options.ordinal]
    in_sheet = frozenset(name for name in named if name is not None and grid.lookup(name) is not None)
    return replace(options, optional=in_sheet), replace(
        options.for_another_file(),
        features=(),
        id=options.id if options.id in in_sheet else None,
        attributes=tuple(name for name in options.attributes if name in in_sheet),
        ordinal={name: levels for name, levels in options.ordinal.items() if name in in_sheet},
    )


def _existing(source: Any) -> Any:
    """A path as a `Path`, checked; anything else as it is."""
    if not isinstance(source, str | os.PathLike):
        return source
    path = Path(source).expanduser()
    if not os.fspath(source) or not os.path.exists(path):  # noqa: PTH110 (it accepts text of any length)
        raise NotFoundError(f"There is no file or folder {os.fspath(source)!r}. Check the path.")
    return path
