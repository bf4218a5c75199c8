"""A table whose rows are the items."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lamella_ingest.batch import Attributes, Batch, FeatureGroup
from lamella_ingest.errors import IngestError
from lamella_ingest.tables.cells import filled, first
from lamella_ingest.tables.columns import ColumnReader, TypedColumn, note_missing
from lamella_ingest.tables.grid import Grid, check_width
from lamella_ingest.tables.identity import id_column, read_ids, refuse_footer, without_row_index
from lamella_ingest.tables.options import TableOptions
from lamella_ingest.tables.sources import load_grid
from lamella_ingest.tables.typed import is_list
from lamella_ingest.tables.wording import count, quote


def read_table(source: object, options: TableOptions) -> Batch:
    """Numeric columns become features, and the others attributes."""
    grid = without_row_index(load_grid(source, options), options)
    refuse_footer(grid)
    if not grid.has_header and not grid.typed:
        if grid.has_title:
            raise IngestError(
                f"{grid.source}: no row above {grid.place(0)} names all {len(grid.columns)} columns. "
                "Complete the header, and put quotes around values that hold the separator."
            )
        grid.note("there is no header, so the columns are named x0, x1, ...")
    key = id_column(grid, options)
    reader = ColumnReader(grid, options, key)
    others = [index for index in range(len(grid.columns)) if index != key]
    vectors = {
        index: _matrix(grid, index)
        for index in others
        if is_list(grid.columns[index]) and filled(grid.columns[index]) and not reader.is_attribute(index)
    }
    columns = reader.read((index for index in others if index not in vectors), "feature")
    ids = read_ids(grid, key)
    note_missing(grid, columns.values())

    groups: list[FeatureGroup] = []
    parts: list[NDArray[np.float64]] = []
    for index in others:
        if index in vectors:
            groups.append(FeatureGroup(reader.names[index], vectors[index].shape[1], shared_scale=True))
            parts.append(vectors[index])
        elif index in columns and columns[index][0].role == "feature":
            groups.append(FeatureGroup(reader.names[index]))
            parts.append(as_floats(columns[index][1])[:, None])
    features = np.hstack(parts) if parts else np.empty((len(ids), 0))
    _refuse_unlabelled_totals(grid, features, key)
    return Batch(
        "table", describe(grid, ids, columns.values()), tuple(groups), features, numbered=key is None
    )


def describe(grid: Grid, ids: pa.Array, columns: Iterable[TypedColumn]) -> Attributes:
    pairs = list(columns)
    table = pa.table([ids, *(values for _, values in pairs)], ["id", *(column.name for column, _ in pairs)])
    return Attributes(table, tuple(column for column, _ in pairs), tuple(grid.notes))


def as_floats(values: pa.Array) -> NDArray[np.float64]:
    """With NaN for null."""
    return np.asarray(values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _matrix(grid: Grid, index: int) -> NDArray[np.float64]:
    """A column of equally long lists, such as an embedding."""
    lists, name = grid.columns[index], quote(grid.names[index])
    lengths = pc.list_value_length(lists)
    width = pc.mode(lengths)[0]["mode"].as_py()
    check_width(f"{grid.source}: the list column {name}", width)
    if width == 0 or (position := first(pc.not_equal(lengths, width))) >= 0:
        position = position if width else first(pc.equal(lengths, 0))
        raise IngestError(
            f"{grid.source}, {grid.place(position)}, column {name}: a list of "
            f"{count(lengths[position].as_py(), 'number')} cannot be compared with the others. Make all "
            f"equally long, read them with --curves, or keep the column as text with --attribute {name}."
        )
    matrix = np.full((len(lists), width), np.nan)
    matrix[np.asarray(lists.is_valid())] = as_floats(lists.flatten()).reshape(-1, width)
    gaps = ~np.isfinite(matrix)
    if gaps.any():
        matrix[gaps] = np.nan
        grid.note(f"{count(int(gaps.sum()), 'missing or infinite value')} in {name}.")
    return matrix


def _refuse_unlabelled_totals(grid: Grid, features: NDArray[np.float64], key: int | None) -> None:
    """Only a row that has no id can be one: any other has a label, or an empty id that is refused."""
    if key is not None or grid.typed or len(features) < 5 or features.shape[1] < 2:
        return
    above, last = features[:-1], features[-1]
    if np.allclose(np.nansum(above, axis=0), last, rtol=1e-9, atol=0) and (above != 0).sum(axis=0).min() > 2:
        raise IngestError(
            f"{grid.source}, {grid.place(len(features) - 1)} holds the sums of the columns. "
            "Delete it, or, if it is an item, add an id column."
        )
