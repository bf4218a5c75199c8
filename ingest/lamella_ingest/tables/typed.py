"""Sources that carry their own types: arrays, Arrow tables, data frames and Parquet."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from lamella_ingest.errors import IngestError
from lamella_ingest.tables.cells import as_text, tidy, try_cast
from lamella_ingest.tables.grid import Grid, check_width, unnamed_headers


def from_array(source: str, array: NDArray[Any]) -> Grid:
    if isinstance(array, np.matrix):
        array = np.asarray(array)
    if array.dtype.names and array.ndim == 1:
        return _from_columns(source, list(array.dtype.names), [array[name] for name in array.dtype.names])
    if array.ndim not in (1, 2) or array.dtype.kind not in "biufOUS":
        raise IngestError(
            f"{source} has shape {array.shape} and type {array.dtype}. "
            "Give real numbers in one or two dimensions, one row an item."
        )
    matrix = array[:, None] if array.ndim == 1 else array
    check_width(source, matrix.shape[1])
    if matrix.dtype.kind in "bf":
        matrix = matrix.astype(np.float32 if matrix.dtype == np.float32 else np.float64, order="F")
    columns = [matrix[:, index] for index in range(matrix.shape[1])]
    return _from_columns(source, unnamed_headers(len(columns)), columns, has_header=False)


def from_pandas(source: str, frame: Any) -> Grid:
    """Column by column, because a whole frame does not convert if it has a mixed column or repeated names."""
    check_width(source, frame.shape[1])
    index = frame.index
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    levels = [level for level in levels if level.name is not None or level.dtype.kind not in "iu"]
    levels = [level for level in levels if level.name not in list(frame.columns)]
    named = [(level.name, level) for level in levels] + list(frame.items())
    headers = [
        "" if name is None else " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)
        for name, _ in named
    ]
    has_index = len(levels) == 1 and index.name is not None
    return _from_columns(source, headers, [_spell_bins(values) for _, values in named], has_index=has_index)


def _spell_bins(values: Any) -> Any:
    """The intervals of `pandas.cut` as the text that pandas shows."""
    binned = hasattr(values, "cat") and values.cat.categories.dtype.name == "interval"
    return values.cat.rename_categories(str) if binned else values


def from_arrow(source: str, table: pa.Table) -> Grid:
    check_width(source, table.num_columns)
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    saved_index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    leading = [name for name in saved_index if name in table.column_names]
    order = sorted(range(table.num_columns), key=lambda at: table.field(at).name not in leading)
    table = table.select(order)
    headers = ["" if name.startswith("__index_level_") else name for name in table.column_names]
    # The numbers that a filtered frame keeps as its index say nothing about the items.
    kept = [at for at, name in enumerate(headers) if name or not pa.types.is_integer(table.field(at).type)]
    return _from_columns(
        source,
        [headers[at] for at in kept],
        [table.column(at) for at in kept],
        has_index=len(leading) == 1 and bool(headers[0]),
    )


def _from_columns(
    source: str, headers: list[str], values: list[Any], *, has_header: bool = True, has_index: bool = False
) -> Grid:
    converted = [_convert(column) for column in values]
    return Grid(
        source,
        headers,
        [column for column, _ in converted],
        np.arange(len(values[0]) if values else 0),
        typed=frozenset(at for at, (_, typed) in enumerate(converted) if typed),
        has_header=has_header,
        has_index=has_index,
    )


def _convert(values: Any) -> tuple[pa.Array, bool]:
    """The column in one of the few types that later steps know, and whether it had one type throughout."""
    if isinstance(values, np.ndarray) and not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder("="))
    try:
        column = values if isinstance(values, pa.ChunkedArray) else pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return tidy(pa.array([None if v is None else str(v) for v in values], pa.string())), False
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if isinstance(column, pa.ExtensionArray) and is_list(column.storage):
        column = column.storage
    kind = column.type
    if pa.types.is_dictionary(kind):
        labels = tidy(as_text(column.dictionary))
        return pa.DictionaryArray.from_arrays(column.indices, labels, ordered=kind.ordered), True
    if pa.types.is_decimal(kind) or (kind == pa.uint64() and try_cast(column, pa.int64()) is None):
        return tidy(column.cast(pa.string())), False
    if pa.types.is_floating(kind):
        return column if kind == pa.float32() else column.cast(pa.float64()), True
    if is_list(column) and (pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type)):
        return pc.cast(column, pa.large_list(pa.float64()), safe=False), True
    plain = (pa.types.is_integer, pa.types.is_boolean, pa.types.is_date, pa.types.is_timestamp)
    return (column if any(test(kind) for test in plain) else tidy(as_text(column))), True


def is_list(column: pa.Array) -> bool:
    """Whether a column holds lists. Arrow counts a map as one, but a map holds no vector."""
    lists = pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray
    return isinstance(column, lists) and not isinstance(column, pa.MapArray)
