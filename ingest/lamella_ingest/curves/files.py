"""The curves in one file, whatever its format, and in a folder of files."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from lamella_ingest.curves.blocks import Export
from lamella_ingest.curves.curve import Curve, NoCurveError
from lamella_ingest.curves.exports import is_export, read_export
from lamella_ingest.curves.jcamp import is_jcamp, read_jcamp
from lamella_ingest.curves.layouts import named_curves, read_grid, runs_down
from lamella_ingest.curves.options import CurveOptions
from lamella_ingest.curves.points import CurveSet
from lamella_ingest.curves.vendors import CLOSED_SUFFIXES, read_vendor_file, vendor_reader
from lamella_ingest.errors import IngestError
from lamella_ingest.tables.identity import without_row_index
from lamella_ingest.tables.numbers import is_number
from lamella_ingest.tables.options import TABLE_SUFFIXES, TEXT_SUFFIXES, WORKBOOK_SUFFIXES, TableOptions
from lamella_ingest.tables.sources import load_grid
from lamella_ingest.tables.text import decode
from lamella_ingest.tables.wording import quote_few
from lamella_ingest.tables.workbook import worksheets_as_text

_PLAIN_SUFFIXES = TEXT_SUFFIXES | {".xy", ".xye", ".asc", ".dpt", ".prn", ".jdx", ".dx"}
_LEAST_POINTS_A_ROW = 16
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")


def read_source(source: object, options: CurveOptions) -> CurveSet:
    """A file, an array, a data frame or an Arrow table."""
    if isinstance(source, Path):
        return read_file(source, source.name, options)
    return read_grid(without_row_index(load_grid(source, options.table), options.table), None, options)


def read_file(path: Path, name: str, options: CurveOptions, *, in_folder: bool = False) -> CurveSet:
    """In a folder, a table of items is most likely the sheet, and is no curve."""
    if in_folder:
        table = options.table
        how = TableOptions(decimal=table.decimal, delimiter=table.delimiter, encoding=table.encoding)
        options = replace(options, table=replace(how, header_row=table.header_row))
    try:
        found = _read_instrument_file(path, name, options)
    except OSError as error:
        raise IngestError(f"{path} cannot be read: {error.strerror or error}.") from None
    if found is None:
        grid = without_row_index(load_grid(path, options.table, ragged=True), options.table)
        in_rows = in_folder and not runs_down(grid, options)
        if in_rows and sum(map(is_number, grid.headers)) < _LEAST_POINTS_A_ROW:
            raise NoCurveError(f"{path} is a table of items. To read it as curves, name it as a source.")
        found = read_grid(grid, name, options)
        if in_rows:
            ids = [f"{name}#{own}" for own in found.ids] if len(found.ids) > 1 else [name]
            return replace(found, ids=ids, numbered=False)
    # The columns of a table that is given by itself are known by their headers alone.
    by_header = [curve.name for curve in found.curves if curve.is_column]
    return replace(found, ids=by_header) if len(by_header) == len(found.ids) and not in_folder else found


def _read_instrument_file(path: Path, name: str, options: CurveOptions) -> CurveSet | None:
    """None for a table."""
    source, suffix = str(path), path.suffix.lower()
    with path.open("rb") as file:
        head = file.read(64)
    if reader := vendor_reader(path, head):
        return named_curves(source, name, read_vendor_file(path, reader), [])
    if suffix in WORKBOOK_SUFFIXES:
        return _read_workbook(path, name, options)
    if suffix in TABLE_SUFFIXES - TEXT_SUFFIXES:
        return None
    if b"\0" in head and not head.startswith(_BYTE_ORDER_MARKS) and suffix not in _PLAIN_SUFFIXES:
        if suffix in CLOSED_SUFFIXES:
            raise IngestError(f"{path} is in its maker's own format. Export it as text or JCAMP-DX.")
        raise NoCurveError(f"{path} is no text, table, JCAMP-DX, SPC, OPUS, WDF or XRDML file.")
    text = decode(path, options.table.encoding)
    notes: list[str] = []
    if is_jcamp(text.content):
        curves = read_jcamp(source, text.content)
    else:
        export = Export(text.content, options.table)
        if (
            not export.has_numbers
            and suffix not in (".csv", ".tsv")
            and (head or suffix not in _PLAIN_SUFFIXES)
        ):
            raise NoCurveError(f"{path} holds no curve: no line has two numbers.")
        if not is_export(source, export, options):
            return None
        curves, notes = read_export(source, export, options)
    if text.assumed:
        legible = [
            {k: v for k, v in curve.fields.items() if not text.is_garbled(k + " " + v)} for curve in curves
        ]
        if any(len(kept) < len(curve.fields) for kept, curve in zip(legible, curves, strict=True)):
            notes.append(
                f"{source}: settings in an unknown encoding are left out. To keep them, give --encoding."
            )
        curves = [replace(curve, fields=kept) for curve, kept in zip(curves, legible, strict=True)]
    return named_curves(source, name, curves, notes)


def _read_workbook(path: Path, name: str, options: CurveOptions) -> CurveSet | None:
    """Each worksheet as an export. Those with far fewer numbers hold settings or results."""
    tabbed = replace(options.table, delimiter="\t")
    exports = {title: Export(text, tabbed) for title, text in worksheets_as_text(path).items()}
    sizes = {
        title: max((len(b) for b in each.blocks if b.width > 1), default=0) for title, each in exports.items()
    }
    chosen = [title for title, size in sizes.items() if 10 * size > max(sizes.values())]
    sources = {title: f"{path}, worksheet {title!r}" if len(exports) > 1 else str(path) for title in chosen}
    if not chosen or not all(is_export(sources[title], exports[title], options) for title in chosen):
        return None
    curves: list[Curve] = []
    notes: list[str] = []
    for title in chosen:
        found, said = read_export(sources[title], exports[title], options)
        curves += (replace(c, name=f"{title} {c.name}".strip()) if len(chosen) > 1 else c for c in found)
        notes += said
    if others := [title for title in exports if title not in chosen]:
        notes.append(f"{path}: worksheets left out as no curve: {quote_few(others)}.")
    return named_curves(str(path), name, curves, notes)


def files_below(folder: Path) -> list[tuple[Path, str]]:
    """Each with its path from the folder. Hidden and temporary files are passed over."""
    below = ((path, path.relative_to(folder)) for path in sorted(folder.rglob("*")) if not path.is_dir())
    return [
        (path, name.as_posix())
        for path, name in below
        if not any(part.startswith((".", "~$", "__MACOSX")) for part in name.parts)
    ]
