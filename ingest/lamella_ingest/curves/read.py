"""Curves from any source as a batch."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from lamella_ingest.batch import Attributes, Batch, Column
from lamella_ingest.curves.files import read_file, read_folder
from lamella_ingest.curves.layouts import read_source
from lamella_ingest.curves.points import Curve, CurveSet
from lamella_ingest.curves.shape import SHAPE_GROUPS, Floats, features_of_sorted
from lamella_ingest.errors import IngestError
from lamella_ingest.tables.dates import TIMESTAMP
from lamella_ingest.tables.options import TableOptions
from lamella_ingest.tables.wording import quote

_MOST_NOTES = 20


def read_curves(sources: Sequence[object], options: TableOptions) -> Batch:
    """Each source is a table of curves, a two-column file or a folder of such files."""
    sets: list[CurveSet] = []
    notes: list[str] = []
    columns: dict[str, Column] = {}
    for source in sources:
        if isinstance(source, str | os.PathLike) and Path(source).is_dir():
            found, skipped = read_folder(Path(source), options)
            sets += found
            notes += skipped
        else:
            sets.append(read_source(source, replace(options, known=(*options.known, *columns.values()))))
            columns |= {column.name: column for column in sets[-1].attributes.columns}
    if not sets:
        raise IngestError("No curves were given. Name a file or a folder.")

    curves = [curve for found in sets for curve in found.curves]
    features = np.empty((len(curves), sum(group.width for group in SHAPE_GROUPS)))
    for row, curve in zip(features, curves, strict=True):
        row[:] = features_of_sorted(*curve)
    notes += _range_note(curves)
    notes += (note for found in sets for note in found.attributes.notes)
    if len(notes) > _MOST_NOTES and len(sets) > len(sources):
        notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES:,} more notes on single files are not shown."]
    numbered = all(found.numbered for found in sets)
    return Batch(
        "curve",
        Attributes(_joined(sets, numbered=numbered), tuple(columns.values()), tuple(notes)),
        SHAPE_GROUPS,
        features,
        numbered=numbered,
        curves=pa.table({"x": _lists([x for x, _ in curves]), "y": _lists([y for _, y in curves])}),
    )


def read_curve_file(path: str | os.PathLike[str], decimal: str | None = None) -> Curve:
    """x, ascending, and y of a two-column file."""
    return read_file(Path(path), Path(path).name, TableOptions(decimal=decimal)).curves[0]


def _joined(sets: list[CurveSet], *, numbered: bool) -> pa.Table:
    tables = [found.attributes.table for found in sets]
    timed = {field.name for table in tables for field in table.schema if field.type == TIMESTAMP}
    if timed:
        tables = [
            table.cast(pa.schema(f.with_type(TIMESTAMP) if f.name in timed else f for f in table.schema))
            for table in tables
        ]
    joined = pa.concat_tables(tables, promote_options="permissive").combine_chunks()
    if numbered:
        return joined.set_column(0, "id", pa.array(np.arange(len(joined))).cast(pa.string()))
    name, times = Counter(joined["id"].to_pylist()).most_common(1)[0]
    if times > 1:
        raise IngestError(
            f"{times} curves would get the id {quote(name)}. Rename them, or ingest the folder that holds "
            "them all, so that their paths differ."
        )
    return joined


def _lists(rows: list[Floats]) -> pa.Array:
    offsets = np.concatenate([[0], np.cumsum([len(row) for row in rows])])
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), np.concatenate(rows))


def _range_note(curves: list[Curve]) -> list[str]:
    ends = np.array([(x[0], x[-1]) for x, _ in curves])
    usual = np.median(ends, axis=0)
    offsets = np.abs(ends - usual).max(axis=1)
    if offsets.max() <= 0.1 * (usual[1] - usual[0]):
        return []
    start, end = ends[offsets.argmax()]
    return [
        f"The curves cover different x ranges, such as {start:g} to {end:g} where {usual[0]:g} to "
        f"{usual[1]:g} is typical. Each is compared over its own range, from start to end."
    ]
